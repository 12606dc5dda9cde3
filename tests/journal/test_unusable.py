"""Each fault gives one clear error, with nothing typed and the file as it was."""

import json
import os
import random
import resource
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import fm_deliver
from fm_deliver.places.setup import Setup
from tests.journal.filling import PANE, add_launch, add_receipts, column
from tests.support.command import EXECUTABLE, report
from tests.support.needs import ROOT

PAGE = 4096
SECRET = "hunter2"


def execute(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def sql(script):
    return lambda path: execute(path, script)


def cut_to(size):
    return lambda path: path.write_bytes(path.read_bytes()[:size])


def foreign(version):
    def replace(path):
        path.unlink()
        execute(path, f"CREATE TABLE recipes (name); PRAGMA user_version = {version}")

    return replace


def garbage(path):
    path.write_bytes(random.Random(1).randbytes(3 * PAGE))


def spoil_page(path, number):
    with path.open("r+b") as file:
        file.seek(number * PAGE)
        file.write(random.Random(number).randbytes(PAGE))


def newer_and_killed(path):
    script = "import os, sqlite3, sys; c = sqlite3.connect(sys.argv[1]);"
    script += "c.execute('PRAGMA user_version = 99'); os._exit(0)"
    subprocess.run([sys.executable, "-c", script, path], check=True, timeout=60)
    assert os.path.getsize(f"{path}-wal")


FAULTS = {
    "garbage": (garbage, "is damaged"),
    "emptied": (cut_to(0), "is damaged"),
    "cut in the header": (cut_to(50), "is not a journal"),
    "cut between pages": (cut_to(3 * PAGE), "is damaged"),
    "cut in the last page": (cut_to(-10), "is damaged"),
    "foreign": (foreign(0), "is not a journal"),
    "foreign with our version": (foreign(1), "is not a journal"),
    "foreign with a later version": (foreign(99), "is not a journal"),
    "reason": (sql("UPDATE messages SET reason = '?!'"), "has invalid data"),
    "time": (sql("UPDATE messages SET time = 1e300"), "has invalid data"),
    "progress": (sql("UPDATE messages SET progress = '{'"), "has invalid data"),
    "occupant": (sql("UPDATE messages SET occupant = '[1]'"), "has invalid data"),
    "bytes": (sql("UPDATE messages SET detail = CAST(x'ff' AS TEXT)"), "not UTF-8"),
    "newer": (sql("PRAGMA user_version = 99"), "Upgrade fm-deliver"),
    "newer and killed": (newer_and_killed, "Upgrade fm-deliver"),
}


@pytest.fixture
def path():
    add_receipts(map(str, range(60)), days=40)
    return add_receipts(["open"], outcome="unconfirmed", text=SECRET)


def assert_refused(pane, path, words):
    before = path.read_bytes()
    receipt = pane.send(SECRET)
    assert (receipt.outcome, receipt.reason) == ("failed", "journal_unusable")
    for part in (str(path), words, "Nothing was sent"):
        assert part in receipt.detail
    with pytest.raises(fm_deliver.JournalError, match=words):
        fm_deliver.log()
    assert path.read_bytes() == before


def assert_nothing_typed(pane, agent, path):
    """The first input that the agent gets is the message sent after the advice was followed."""
    path.rename(path.with_name("aside"))
    assert pane.send("afterwards").outcome == "delivered"
    assert [event.text for event in agent.events("key", "paste")] == ["afterwards", "Enter"]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_journal_that_cannot_be_trusted(pty_pane, agent, path, fault):
    spoil, words = FAULTS[fault]
    spoil(path)
    assert_refused(pty_pane, path, words)
    assert_nothing_typed(pty_pane, agent, path)


def test_damage_to_any_one_page(pty_pane, agent, path):
    sound = path.read_bytes()
    for number in range(len(sound) // PAGE):
        path.write_bytes(sound)
        spoil_page(path, number)
        assert_refused(pty_pane, path, "is damaged")
    assert_nothing_typed(pty_pane, agent, path)


def test_a_row_is_never_quoted(path):
    execute(path, "UPDATE messages SET text = CAST(text || x'ff' AS TEXT) WHERE id = 'open'")
    failure = report("resolve", "open", code=1)
    assert failure["reason"] == "journal_unusable"
    assert SECRET not in failure["detail"]


def test_log_does_not_prune_a_large_damaged_journal():
    add_receipts(map(str, range(5000)), days=40)
    path = add_receipts(["recent"])
    spoil_page(path, 100)
    before = path.read_bytes()
    assert [receipt.id for receipt in fm_deliver.log(limit=1)] == ["recent"]
    assert path.read_bytes() == before


@pytest.mark.parametrize("room", [0, 32768])
@pytest.mark.parametrize("new", [False, True])
def test_no_room_to_write(tmux_target, agent, room, new):
    path = Setup().journal.database.path if new else add_receipts(["a"])
    before = path.exists() and path.read_bytes()
    done = subprocess.run(
        [EXECUTABLE, "send", "--json", tmux_target, SECRET],
        # Under the limit, Python may cache half a module, which would break every later run.
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        timeout=60,
    )
    receipt = json.loads(done.stdout)
    assert (done.returncode, receipt["reason"]) == (1, "journal_unusable")
    assert "Nothing was sent" in receipt["detail"]
    assert "disk" in receipt["detail"]
    if room and not new:
        # There was room to record the attempt, though not the paste.
        assert [receipt.ok for receipt in fm_deliver.log()] == [True, False]
    else:
        assert (path.exists() and path.read_bytes()) == before
    report("send", tmux_target, "afterwards")
    assert agent.pastes() == ["afterwards"]


ON_A_FULL_DISK = """
mount -t tmpfs -o size=512k none "$XDG_STATE_HOME" && cd "$XDG_STATE_HOME" || exit 99
"$0" send --json "$1" first && cp fm-deliver/journal.sqlite3 "$2/before"
cat /dev/zero > filler
"$0" send --json "$1" second; cp fm-deliver/journal.sqlite3 "$2/after"
rm filler
"$0" send --json "$1" third
"""


@pytest.mark.mounts
def test_a_full_disk(tmux_target, agent, tmp_path):
    command = ["unshare", "-rm", "sh", "-c", ON_A_FULL_DISK, EXECUTABLE, tmux_target, tmp_path]
    done = subprocess.run(command, capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr
    _, refused, _ = map(json.loads, done.stdout.splitlines())
    assert (refused["outcome"], refused["reason"]) == ("failed", "journal_unusable")
    assert "the disk is full" in refused["detail"]
    assert (tmp_path / "after").read_bytes() == (tmp_path / "before").read_bytes()
    assert agent.pastes() == agent.messages() == ["first", "third"]


def test_a_reason_from_a_later_release_is_no_damage(pty_pane, agent, path):
    sent = pty_pane.send("hello", id="a")
    execute(path, "UPDATE messages SET reason = 'added_later'")
    again = pty_pane.send("hello", id="a")
    assert (again.outcome, again.reason, again.detail) == (
        sent.outcome,
        "unknown_reason",
        sent.detail,
    )
    assert {receipt.reason for receipt in fm_deliver.log()} == {"unknown_reason"}
    assert (column("SELECT DISTINCT reason || '' FROM messages"), agent.pastes()) == (
        ["added_later"],
        ["hello"],
    )


@pytest.mark.parametrize(
    "change",
    [
        "profile = json_set(profile, '$.args', 7)",
        """pending = '{"request": {}, "origin": {"env": "hunter2"}}'""",
    ],
)
def test_nonsense_deep_in_a_launch(path, change):
    add_launch("token", PANE, days=0, name="api")
    execute(path, f"UPDATE launches SET {change}")
    receipt = fm_deliver.send("api", "hello")
    assert (receipt.reason, "has invalid data" in receipt.detail) == ("journal_unusable", True)
    assert SECRET not in receipt.detail


WATCHING_A_FULL_DISK = """
import os, pathlib, sys, threading
import fm_deliver
from fm_deliver.fleet import watch as duties
from tests.support.waiting import until

pane, filler = fm_deliver.attach(sys.argv[1]), pathlib.Path(os.environ["XDG_STATE_HOME"], "filler")
assert pane.send("kept", id="a", durable=True).outcome == "stored"
os.system(f"cat /dev/zero > {filler}")
pane.key("Backspace")
starts, begin, stop = [], duties._duties, threading.Event()
duties._duties = lambda *args, **options: starts.append(1) or begin(*args, **options)
threading.Thread(target=fm_deliver.watch, kwargs={"stop": stop}, daemon=True).start()
until(lambda: len(starts) > 1, "the watch to meet the full disk, and go on")
filler.unlink()
until(lambda: fm_deliver.log()[0].outcome == "delivered", "the delivery")
"""


@pytest.mark.mounts
def test_a_watch_outlasts_a_full_disk(tmux_target, agent):
    agent.type("x")
    mount = 'mount -t tmpfs -o size=512k none "$XDG_STATE_HOME" && exec "$@"'
    watch = [sys.executable, "-c", WATCHING_A_FULL_DISK, tmux_target]
    command = ["unshare", "-rm", "sh", "-c", mount, "sh", *watch]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, timeout=120)
    assert done.returncode == 0, done.stderr
    assert agent.messages() == ["kept"]


def test_a_message_whose_harness_was_removed_blocks_no_pane(pty_pane, agent, path):
    agent.swallow_submit()
    assert pty_pane.send("left", id="a", timeout=1).outcome == "unconfirmed"
    agent.clear()
    execute(path, "UPDATE messages SET harness = 'removed'")
    assert pty_pane.send("next").ok
    assert fm_deliver.stored_text("a") == "left"
    assert fm_deliver.cancel("a").outcome == "unconfirmed"
    assert column("SELECT text FROM messages WHERE id = 'a'") == [None]
    assert agent.messages() == ["next"]
