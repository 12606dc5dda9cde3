"""Keeping a version's journal as SQL, and reading everything in a kept set of files."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec

import fm_deliver
from fm_deliver.fleet.when_claims import Claim
from fm_deliver.journal import launches, queues, sightings, workers
from fm_deliver.journal.inboxes import Bell, inbox_receipt, inboxes_rung
from fm_deliver.journal.outbox import Outbox
from fm_deliver.places.setup import Setup
from fm_deliver.plugin.files import config_folder, state_folder

FOLDER = Path(__file__).parent / "stored"
JOURNAL = "journal.sqlite3"
LEAD = "claude 1 1"


def dump_journal(tour):
    """With made-up folders in place of this machine's."""
    with closing(sqlite3.connect(state_folder() / JOURNAL)) as connection:
        lines = [
            f"PRAGMA {name} = {connection.execute(f'PRAGMA {name}').fetchone()[0]};"
            for name in ("application_id", "user_version")
        ]
        text = "\n".join([*lines, "PRAGMA journal_mode = WAL;", *connection.iterdump(), ""])
    places = {tour.folder: "project", tour.server.home: "tmux", Path.home(): "home"}
    for real, name in places.items():
        text = text.replace(str(real), f"/example/{name}")
    return text


def add_a_worker():
    """Only a real agent can be a lead, and the tour has none."""
    worker = workers.Worker(lead=LEAD, pane="tmux:%0", since=0, owed=1, heard=0)
    workers.add(Setup().journal.database, worker)


def put_in_place(kept):
    shutil.copytree(kept / "config", config_folder())
    state_folder().mkdir(mode=0o700)
    (state_folder() / JOURNAL).touch(mode=0o600)
    with closing(sqlite3.connect(state_folder() / JOURNAL)) as connection:
        connection.executescript((kept / "journal.sql").read_text(encoding="utf-8"))


def row_counts():
    with closing(sqlite3.connect(state_folder() / JOURNAL)) as connection:
        tables = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        return {
            table: connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0]
            for (table,) in tables.fetchall()
        }


def less_additions(today, then):
    if isinstance(today, dict) and isinstance(then, dict):
        return {key: less_additions(today[key], then[key]) for key in then if key in today}
    if isinstance(today, list) and isinstance(then, list) and len(today) == len(then):
        return list(map(less_additions, today, then))
    return today


def contents():
    """What today's code makes of the files in place, through the readers that it uses itself."""
    setup = Setup()
    journal = setup.journal

    def column(query):
        return [row[0] for row in journal.database.query(query)]

    receipts, waiting = fm_deliver.log(), Outbox(journal).everything()
    found = {
        "config": setup.config,
        "harness": setup.registry.harnesses["parrot"],
        "override": setup.registry.harnesses["claude"].composer.placeholders,
        "receipts": receipts,
        "messages": [journal.get(id) for id in column("SELECT id FROM messages ORDER BY seq")],
        "outbox": waiting,
        "texts": [fm_deliver.stored_text(each.id) for each in waiting],
        "events": fm_deliver.events("newcomer"),
        "unacknowledged": [event.seq for event in fm_deliver.events("lead")],
        "launch": launches.latest_named(journal, "api"),
        "sightings": [
            sightings.on_server(journal, server)
            for server in column("SELECT DISTINCT server FROM sightings")
        ],
        "workers": workers.of(journal.database, LEAD),
        "paused": queues.paused(journal),
        "when": Claim(journal, "fired").earlier(),
        "inbox": msgspec.structs.replace(inbox_receipt(journal, "posted"), detail=""),
        "answers": column("SELECT key FROM answers WHERE id = 'posted'"),
        "doorbells": [Bell(journal, inbox).counts for inbox in sorted(inboxes_rung(journal))],
    }
    return msgspec.json.decode(msgspec.json.encode(found, enc_hook=lambda pattern: pattern.source))
