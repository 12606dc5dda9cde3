import signal
import sqlite3
import stat
import subprocess
import sys

import pytest

import fm_deliver
from fm_deliver.journal.database import Database
from fm_deliver.journal.schema import MIGRATIONS
from tests.journal.filling import add_receipts, column

NEXT = (*MIGRATIONS, ("ALTER TABLE messages ADD COLUMN extra", "UPDATE messages SET extra = 'x'"))

KILLED = """
import os, pathlib, sqlite3, sys
from fm_deliver.journal.database import Database
from fm_deliver.journal.schema import MIGRATIONS

def connect(*args, plain=sqlite3.connect, **options):
    connection = plain(*args, **options)
    connection.create_function("die", 0, lambda: os.kill(os.getpid(), 9))
    return connection

sqlite3.connect = connect
spill = "CREATE TABLE half AS SELECT zeroblob(8000000)"
steps = ("ALTER TABLE messages ADD COLUMN extra", spill, "SELECT die()")
with Database(pathlib.Path(sys.argv[1]), (*MIGRATIONS, steps)).transaction():
    pass
"""


def kill_a_migration(state):
    done = subprocess.run([sys.executable, "-c", KILLED, state], timeout=60)
    assert done.returncode == -signal.SIGKILL


def test_a_new_journal_is_private_and_has_the_newest_format():
    path = add_receipts(["a"])
    assert column("PRAGMA user_version") == [len(MIGRATIONS)]
    assert column("PRAGMA journal_mode") == ["wal"]
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_migration_runs_once_and_keeps_the_rows():
    state = add_receipts(["a", "b"]).parent
    for _ in range(2):
        rows = Database(state, NEXT).query("SELECT id, extra FROM messages ORDER BY seq")
        assert list(map(tuple, rows)) == [("a", "x"), ("b", "x")]


def test_a_migration_that_fails_changes_nothing():
    path = add_receipts(["a"])
    before = path.read_bytes()
    with pytest.raises(fm_deliver.JournalError, match="no such table"):
        Database(path.parent, (*NEXT, ("DROP TABLE absent",))).query("SELECT 1")
    assert path.read_bytes() == before


def test_a_migration_killed_midway_leaves_the_old_format_and_can_be_run_again():
    path = add_receipts(["a"])
    kill_a_migration(path.parent)
    assert path.with_name(f"{path.name}-wal").stat().st_size > 1_000_000
    assert [receipt.id for receipt in fm_deliver.log()] == ["a"]
    assert "half" not in column("SELECT name FROM sqlite_schema")
    assert Database(path.parent, NEXT).query("SELECT extra FROM messages")[0][0] == "x"


def test_a_journal_killed_as_it_is_made_is_made_again(tmp_path):
    kill_a_migration(tmp_path)
    with Database(tmp_path).transaction() as connection:
        assert connection.execute("SELECT count(*) FROM messages").fetchone()[0] == 0
    assert not list(tmp_path.glob("*.new*"))


def test_a_running_process_notices_a_newer_format(pty_pane, agent):
    assert pty_pane.send("first").ok
    newer = Database(add_receipts([]).parent, NEXT)
    newer.query("SELECT 1")
    receipt = pty_pane.send("second")
    assert (receipt.outcome, receipt.reason) == ("failed", "journal_unusable")
    assert "Upgrade fm-deliver" in receipt.detail
    assert agent.pastes() == ["first"]
    assert len(newer.query("SELECT id FROM messages")) == 1


def test_a_running_process_follows_a_journal_that_was_moved_away(pty_pane):
    assert pty_pane.send("first", id="old").ok
    path = add_receipts([])
    aside = path.rename(path.with_name("aside"))
    add_receipts(["other"])
    assert pty_pane.send("second", id="new").ok
    assert [receipt.id for receipt in fm_deliver.log()] == ["other", "new"]
    assert sqlite3.connect(aside).execute("SELECT id FROM messages").fetchall() == [("old",)]


OPENER = """
import pathlib, sys
from fm_deliver.journal.database import Database
from fm_deliver.journal.schema import MIGRATIONS

print(flush=True)
sys.stdin.read()
for _ in range(20):
    database = Database(pathlib.Path(sys.argv[1]), (*MIGRATIONS, ("CREATE TABLE tally (one)",)))
    with database.transaction() as connection:
        connection.execute("INSERT INTO tally VALUES (1)")
    database.scrub()
    database.close()
"""


@pytest.mark.parametrize("new", [True, False])
def test_several_processes_make_or_migrate_one_journal_at_once(tmp_path, new):
    state = tmp_path if new else add_receipts(["a"]).parent
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    openers = [subprocess.Popen([sys.executable, "-c", OPENER, state], **pipes) for _ in range(5)]
    for opener in openers:
        with opener.stdout:
            opener.stdout.readline()
    for opener in openers:
        opener.stdin.close()
    assert [opener.wait(60) for opener in openers] == [0] * 5
    assert len(Database(state, NEXT).query("SELECT * FROM tally")) == 100


def test_events_of_format_1_say_whether_they_need_a_person():
    wanted = [
        ("dialog_opened", None, "{}", True),
        ("turn_finished", None, "{}", False),
        ("quiet_too_long", None, '{"activity":"idle"}', False),
        ("quiet_too_long", None, '{"activity":"blocked"}', True),
        ("when_ended", "fired", "{}", False),
        ("when_ended", "action_failed", "{}", True),
        ("message_held", "busy", "{}", False),
        ("message_held", "draft", "{}", True),
    ]
    with Database(fm_deliver.Setup().state, MIGRATIONS[:1]).transaction() as connection:
        connection.executemany(
            "INSERT INTO events (time, detail, kind, reason, data) VALUES (1, '', ?, ?, ?)",
            [row[:3] for row in wanted],
        )
    assert [event.needs_person for event in fm_deliver.events()] == [row[3] for row in wanted]
