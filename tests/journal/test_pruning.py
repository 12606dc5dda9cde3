import os
import subprocess
import time

import fm_deliver
from fm_deliver.journal.marks import Mark, Pin, Pins, Records, RunRecord
from fm_deliver.model.capture import AgentRun
from fm_deliver.places.setup import Setup
from tests.journal.filling import DAY, add_launch, add_receipts, column

IDS = "SELECT id FROM messages ORDER BY seq"


def ended_pid():
    with subprocess.Popen(["true"]) as process:
        return process.pid


def test_a_send_prunes_only_what_is_settled_and_old(pty_pane):
    add_receipts(["old"], days=31)
    add_receipts(["old refusal"], days=31, outcome="failed")
    add_receipts(["doubt"], days=400, outcome="unconfirmed", text="kept")
    add_receipts(["expired"], days=400, outcome="failed", text="kept")
    add_receipts(["recent"], days=29)
    assert pty_pane.send("hello", id="new").ok
    assert column(IDS) == ["doubt", "expired", "recent", "new"]


def test_a_send_prunes_a_few_and_log_prunes_the_rest(pty_pane):
    add_receipts(map(str, range(2500)), days=31)
    assert pty_pane.send("hello", id="new").ok
    assert 2400 < len(column(IDS)) < 2500
    assert [receipt.id for receipt in fm_deliver.log()] == column(IDS) == ["new"]


def test_the_config_says_how_long(config_folder):
    (config_folder / "config.toml").write_text("[journal]\nkeep_days = 2\n")
    add_receipts(["old"], days=3)
    add_receipts(["recent"], days=1)
    assert [receipt.id for receipt in fm_deliver.log()] == ["recent"]


def test_age_counts_from_when_a_message_was_settled():
    add_receipts(["late"], days=40, outcome="unconfirmed", text="late")
    journal = Setup().journal
    entry = journal.get("late")
    settled = fm_deliver.Receipt(
        id="late", outcome="delivered", reason=fm_deliver.Reason.IN_LOG, target=entry.pane
    )
    journal.finish(settled, entry.progress)
    assert [(receipt.id, receipt.outcome) for receipt in fm_deliver.log()] == [
        ("late", "delivered")
    ]


def test_an_id_that_is_still_repeated_still_guards(pty_pane, agent):
    pty_pane.send("hello", id="nightly")
    with Setup().journal.database.transaction() as connection:
        connection.execute("UPDATE messages SET time = 1, used = 1")
    assert pty_pane.send("hello", id="nightly").replayed
    fm_deliver.log()
    assert pty_pane.send("hello", id="nightly").replayed
    assert agent.messages() == ["hello"]


def test_launches_stay_while_anything_needs_them(pty_pane):
    ended = ended_pid()
    add_launch("ended", "a", days=40, pid=ended, name="a")
    add_launch("replaced", "b", days=50, pid=ended)
    add_launch("running", "b", days=40, pid=os.getpid())
    add_launch("followed", "c", days=50, pid=ended)
    add_launch("awaited", "c", days=40, pid=ended)
    add_receipts(["waiting"], pane="c", days=60, outcome="unconfirmed", text="kept")
    add_launch("lately used", "d", days=40, pid=ended)
    add_receipts(["recent"], pane="d", days=1)
    add_launch("recent", "e", days=1, pid=ended)
    add_launch("named", "f", days=40, name="f")
    assert pty_pane.send("hello").ok
    kept = ["running", "followed", "awaited", "lately used", "recent", "named"]
    assert column("SELECT token FROM launches ORDER BY seq") == kept


def test_files_stay_while_anything_needs_them(pty_pane):
    state = add_receipts(["doubt"], days=40, outcome="unconfirmed", text="kept").parent
    pins, records = Pins(state), Records(state, "practice", "/")
    running, ended = AgentRun(pid=os.getpid()), AgentRun(pid=ended_pid())

    def pin(id):
        mark = Mark(id=id, digest="", time=0, positions={})
        pins.save(Pin(harness="practice", cwd="/", run=ended, mark=mark))

    pin("doubt")
    pin("pruned")
    for run in (running, ended):
        records.save(RunRecord(run=run, processes=()))
    script = state / "starts" / "forgotten"
    script.parent.mkdir()
    script.touch()
    for path in (script, *state.glob("logs/**/*.json")):
        os.utime(path, (time.time() - 40 * DAY,) * 2)
    pin("recent")
    assert pty_pane.send("hello").ok
    assert [id for id in ("doubt", "pruned", "recent") if pins.get(id)] == ["doubt", "recent"]
    assert [run for run in (running, ended) if records.get(run)] == [running]
    assert not script.exists()


def test_a_log_under_a_clock_that_is_ahead_forgets_nothing(pty_pane, monkeypatch):
    assert pty_pane.send("hello", id="a").ok
    ahead = time.time() + 40 * DAY
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: ahead)
        assert [receipt.id for receipt in fm_deliver.log()] == ["a"]
    assert pty_pane.send("hello", id="a").replayed
