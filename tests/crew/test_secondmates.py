"""Marked messages, their pending replies, and fire-and-forget. The secondmate is t1."""

import itertools
import os
import re
import signal
import sys
import time

import pytest

import fm_deliver
from fm_deliver.cli import fm_send as cli
from fm_deliver.crew import pending_replies, send, sending
from fm_deliver.crew.doorbell import Door
from fm_deliver.crew.inbox import post, unread
from fm_deliver.crew.records import read_fields, write_fields
from fm_deliver.model.errors import BackendError, InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.places.setup import Setup
from fm_deliver.serving.acting import Ask, Send
from tests.crew.test_sending import bodies, fm_send
from tests.support.command import report
from tests.support.waiting import until

MARKER = "[fm-from-firstmate]\u2063"
DELIVERY = "00ff00ff00ff00ff"


def pending(home):
    """Side files too."""
    return {path.name: read_fields(path) for path in home.state.glob("pending-replies/*")}


def in_process(*words):
    return cli.command.main(words, standalone_mode=False)


@pytest.fixture
def paneless(write_task):
    write_task("t1", kind="secondmate")


@pytest.fixture
def mate(crewmate, write_task, tmux_pane_id):
    write_task("t1", window=tmux_pane_id, harness="practice", kind="secondmate")
    return fm_deliver.attach("t1")


def test_a_request_is_marked_and_its_doorbell_is_not(home, mate, agent):
    text, began = "Prüfe\tdies\n" + "x" * 200, int(time.time())
    assert send("fm-t1", text, inbox=True, wait=30).ok
    ((corr, record),) = pending(home).items()
    assert bodies(home) == [f"{MARKER}corr={corr} {text}\n"]
    assert [message[:2] for message in agent.messages()] == [": "]
    assert began <= int(record.pop("created_epoch")) <= int(record.pop("delivered_epoch"))
    assert {key: value for key, value in record.items() if value not in ("", "0")} == {
        "schema": "fm-pending-reply.v1",
        "corr_id": corr,
        "task_id": "t1",
        "parent_home": str(home.root),
        "parent_status": str(home.state / "t1.status"),
        "request_summary": "Prfe dies " + "x" * 107 + "...",
        "phase": "awaiting_report",
        "grace_secs": "120",
    }
    assert (home.state / "pending-replies").stat().st_mode & 0o777 == 0o700


def test_every_way_to_send_marks_it_but_an_address(home, mate, agent, tmux_target):
    assert report("send", "t1", "0")["outcome"] == "delivered"
    assert mate.send("1")
    assert fm_deliver.broadcast("2", to="t1")[0]
    assert fm_deliver.broadcast("3", all=True)[0]
    assert Send(target="t1", text="4").run(Setup())["outcome"] == "delivered"
    assert fm_deliver.send(tmux_target, "direct")
    records = sorted(pending(home).values(), key=lambda record: record["request_summary"])
    marked = [f"{MARKER}corr={each['corr_id']} {n}" for n, each in enumerate(records)]
    assert (agent.messages(), len(records)) == ([*marked, "direct"], 5)
    assert all(record["delivered_epoch"] for record in records)


def test_a_repeated_id_has_one_reply_and_the_marker_precedes_the_sender(home, mate, agent):
    receipts = [fm_deliver.send("t1", "hi", id="a", sender="lead") for _ in range(2)]
    assert [each.replayed for each in receipts] == [False, True]
    (corr,), (message,) = pending(home), agent.messages()
    assert message.startswith(f"{MARKER}corr={corr} From lead")
    (home.state / "pending-replies" / corr).unlink()
    assert fm_deliver.send("t1", "hi", id="a", sender="lead").replayed
    assert pending(home) == {}


def test_what_is_more_than_a_plain_message_is_refused(home, mate, agent):
    refusals = [
        mate.ask("hi"),
        mate.send("hi", durable=True),
        mate.send("/help", command=True),
        mate.interrupt(message="hi"),
    ]
    assert {(each.reason, "fm-send t1" in each.detail) for each in refusals} == {
        ("unsupported", True)
    }
    assert Ask(target="t1", text="hi").run(Setup())["reason"] == "unsupported"
    assert (agent.pastes(), pending(home)) == ([], {})


def test_a_message_that_a_draft_keeps_out_leaves_no_pending_reply(home, mate, agent):
    agent.type("mine")
    until(lambda: mate.read().text == "mine", "the draft")
    assert (mate.send("hi", wait=0).outcome, pending(home)) == ("deferred", {})


def test_a_slash_command_goes_as_chat(home, paneless):
    assert in_process("t1", "/compact") == 0
    (corr,) = pending(home)
    assert bodies(home) == [f"{MARKER}corr={corr} /compact\n"]


def test_fire_and_forget_is_typed_once_where_there_is_no_inbox(home, mate, agent):
    (home.root / "bin").mkdir()
    (home.root / "bin/fm-spawn.sh").touch()
    assert [in_process("t1", "--fire-and-forget", DELIVERY, "hi") for _ in range(2)] == [0, 0]
    assert agent.messages() == [f"{MARKER}delivery={DELIVERY} hi"]
    assert (bodies(home), pending(home)) == ([], {})


def test_a_repost_keeps_its_record_and_is_marked_once(home, paneless, monkeypatch):
    send("t1", "hi", inbox=True)
    (corr,) = pending(home)
    record = home.state / "pending-replies" / corr
    write_fields(record, {"phase": "recovery_sending", "delivered_epoch": "1"})
    before, repost = pending(home), f"{MARKER}corr={corr} again"
    assert send("t1", repost, inbox=True)
    monkeypatch.setenv("FM_PENDING_REPLY_EXISTING_CORR", corr)
    assert send("t1", "again", inbox=True)
    assert (pending(home), bodies(home)[1:]) == (before, [f"{repost}\n"] * 2)

    write_fields(record, {"phase": "resolved"})
    assert (send("t1", repost, inbox=True).reason, len(bodies(home))) == ("bad_argument", 3)
    monkeypatch.delenv("FM_PENDING_REPLY_EXISTING_CORR")
    assert send("t1", repost, inbox=True)
    (new,) = pending(home).keys() - {corr}
    assert bodies(home)[3] == f"{MARKER}corr={new} again\n"


def test_another_mates_token_is_not_reused(home, paneless, write_task):
    write_task("t2", kind="secondmate")
    send("t2", "hi", inbox=True)
    (corr,) = pending(home)
    send("t1", f"see corr={corr}", inbox=True)
    assert sorted(record["task_id"] for record in pending(home).values()) == ["t1", "t2"]


def test_nothing_is_sent_without_a_record_and_no_record_stays_unsent(home, paneless):
    for blocked in ("pending-replies", "t1.inbox"):
        (home.state / blocked).touch()
        assert (send("t1", "hi", inbox=True).outcome, pending(home)) == ("failed", {})
        (home.state / blocked).unlink()
        assert bodies(home) == []


def test_a_confirmation_that_fails_only_warns(home, paneless, monkeypatch, capsys):
    def full(path, changes, **how):
        if changes.keys() == {"delivered_epoch"}:
            raise InputError(Reason.BAD_FILE, "The disk is full.")
        write_fields(path, changes, **how)

    monkeypatch.setattr(pending_replies, "write_fields", full)
    assert in_process("t1", "hi") == 0
    assert "not up to date" in capsys.readouterr().err
    (side,) = home.state.glob("pending-replies/.delivery-confirmed-*")
    assert re.fullmatch(r"confirmed=\d+\n", side.read_text())


def test_a_lost_host_leaves_doubt_that_the_same_id_clears(home, write_task, monkeypatch):
    far = {"remote_host": "far", "remote_target": "%1", "home": str(home.root)}
    write_task("t1", kind="secondmate", window="remote:t1", **far)
    answers = iter([False, True])

    def drops_once(door, request, repeatable):
        posted = post(Setup(), str(home.path("t1", ".inbox")), request.text, "there")
        if not next(answers):
            raise BackendError(Reason.HOST_UNREACHABLE, "Lost.", maybe_written=True)
        return posted

    monkeypatch.setattr(Door, "post", drops_once)
    monkeypatch.setattr(sending, "_ring", lambda *_: None)
    lost = send("t1", "hi", inbox=True)
    side, corr = sorted(pending(home))
    assert (lost.exit_code, list(pending(home)[side])) == (3, ["attempted"])
    assert pending(home)[corr]["phase"] == "delivery_unknown"
    assert send("t1", "hi", inbox=True, id=lost.id)
    assert {name: each["phase"] for name, each in pending(home).items()} == {
        corr: "awaiting_report"
    }
    assert len(bodies(home)) == 1


def test_fire_and_forget_rings_and_owes_no_reply(home, mate, agent):
    assert fm_send("t1", "--fire-and-forget", DELIVERY, "hi").returncode == 0
    (record,) = unread(home.path("t1", ".inbox"))
    assert (record.fire_and_forget, len(agent.messages()), pending(home)) == (True, 1, {})
    record.path.rename(record.path.parent / "handled" / record.path.name)
    assert in_process("t1", f"--fire-and-forget={DELIVERY}", "hi") == 0
    assert in_process("t1", f"--fire-and-forget={DELIVERY}", "other") == 1
    assert (bodies(home), len(agent.messages())) == ([f"{MARKER}delivery={DELIVERY} hi\n"], 1)


def test_a_missed_ring_is_left_for_the_watcher_if_the_home_asks(home, paneless):
    retry = home.path("t1", ".inbox") / ".retry-ring"
    in_process("t1", "--fire-and-forget", DELIVERY, "hi")
    assert not retry.exists()
    (home.root / "config").mkdir()
    (home.root / "config/wait-no-turns").touch()
    in_process("t1", "--fire-and-forget", "1" * 16, "hi")
    assert retry.read_text() == "002.msg\n"


@pytest.mark.parametrize(
    ("words", "code"),
    [
        (["t1", "--fire-and-forget", DELIVERY.upper(), "hi"], 1),
        (["t1", "--fire-and-forget=", "hi"], 1),
        (["t1", "--fire-and-forget", DELIVERY, " "], 1),
        (["t1", MARKER], 1),
        (["worker", "--fire-and-forget", DELIVERY, "hi"], 1),
        (["t1", "--fire-and-forget", DELIVERY, "--key", "Enter"], 2),
        (["t1", "--fire-and-forget", DELIVERY, "--resolve-key", "api", "hi"], 2),
        (["t1", *["--fire-and-forget", DELIVERY] * 2, "hi"], 2),
    ],
)
def test_bad_input_writes_nothing(home, paneless, write_task, monkeypatch, words, code):
    write_task("worker")
    monkeypatch.setattr(sys, "argv", ["fm-send", *words])
    with pytest.raises(SystemExit) as ended:
        cli.main()
    assert (ended.value.code, pending(home), list(home.state.rglob("*.msg"))) == (code, {}, [])


def killed_at(step, home, work):
    """Runs `work` in a child, which is killed just before that change to a file of the home."""
    changes = {"open", "os.mkdir", "os.link", "os.symlink", "os.rename", "os.remove", "os.rmdir"}
    steps = itertools.count()

    def count(event, arguments):
        reads = event == "open" and not arguments[2] & (os.O_WRONLY | os.O_RDWR)
        ours = event in changes and not reads and str(home.state) in str(arguments)
        if ours and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    if not (child := os.fork()):
        try:
            sys.addaudithook(count)
            work()
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("forget", [True, False], ids=["fire-and-forget", "idempotent"])
def test_one_id_is_one_record_wherever_its_sender_is_killed(home, paneless, monkeypatch, forget):
    monkeypatch.setattr(sending, "_ring", lambda *_: None)
    monkeypatch.setenv("FM_SEND_IDEMPOTENT", "" if forget else "1")
    left = set()
    for step in itertools.count():
        words = ["t1", *["--fire-and-forget", f"{step:016x}"] * forget, f"step {step}"]
        killed = killed_at(step, home, lambda words=words: in_process(*words))
        left.add(len(bodies(home)) - step)
        assert not killed_at(None, home, lambda words=words: in_process(*words))
        assert [body.split()[-1] for body in bodies(home)] == [str(n) for n in range(step + 1)]
        replies = [each for name, each in pending(home).items() if not name.startswith(".")]
        assert [bool(each["delivered_epoch"]) for each in replies] == [True] * (
            0 if forget else step + 1
        )
        if not killed:
            break
    assert (left, step > 10) == ({0, 1}, True)
