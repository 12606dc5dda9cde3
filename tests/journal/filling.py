"""Journals with rows of a chosen age, written without a pane."""

import os
import time

import msgspec

from fm_deliver.delivery.details import detail_for
from fm_deliver.delivery.progress import Verdict
from fm_deliver.model.reasons import Reason
from fm_deliver.model.request import digest_of, new_id
from fm_deliver.places.setup import Setup

DAY = 86400
PANE = "tmux@/nowhere/socket:%1"


def add_receipts(ids, *, days=0, setup=None, pane=PANE, outcome="delivered", text=None):
    database = (setup or Setup()).journal.database
    detail = detail_for(Verdict("delivered", Reason.IN_HISTORY), new_id())
    with database.transaction() as connection:
        connection.executemany(
            "INSERT INTO messages"
            " (id, pane, target, asked, digest, text, command, outcome, reason, detail, time)"
            " VALUES (?1, ?2, ?2, ?2, ?3, ?4, 0, ?5, 'in_history', ?6, ?7)",
            [
                (id, pane, digest_of(id), text, outcome, detail, time.time() - days * DAY)
                for id in ids
            ],
        )
    database.close()
    return database.path


def add_launch(token, pane, *, days, name=None, pid=None):
    profile = msgspec.json.encode({"harness": "practice", "cwd": os.sep}).decode()
    run = msgspec.json.encode({"pid": pid}).decode()
    with Setup().journal.database.transaction() as connection:
        connection.execute(
            "INSERT INTO launches (token, pane, name, step, profile, run, time)"
            " VALUES (?, ?, ?, 'started', ?, ?, ?)",
            (token, pane, name, profile, run, time.time() - days * DAY),
        )


def column(query):
    return [row[0] for row in Setup().journal.database.query(query)]
