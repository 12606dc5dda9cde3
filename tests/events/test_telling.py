"""`watch --exec` and `--digest-to`."""

import json
import shlex
import subprocess
import threading
from contextlib import contextmanager

import pytest

import fm_deliver
from fm_deliver import Event
from fm_deliver.fleet import digest
from fm_deliver.journal import events
from fm_deliver.places.setup import Setup
from tests.support.command import EXECUTABLE, run
from tests.support.waiting import ended, until


def add(kind="dialog_opened", needs_person=True, **fields):
    event = Event(kind=kind, needs_person=needs_person, **fields)
    return events.record(Setup().journal.database, event)


def configure(folder, **keys):
    lines = (f"{key} = {json.dumps(value)}" for key, value in keys.items())
    (folder / "config.toml").write_text("\n".join(["[watch]", *lines]))


@contextmanager
def watching(**options):
    fm_deliver.watch(once=True, **options)
    stop = threading.Event()
    thread = threading.Thread(target=fm_deliver.watch, kwargs={"stop": stop, **options})
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


class Hook:
    def __init__(self, path):
        self.path = path
        path.touch()

    def command(self, then=""):
        return shlex.join(["sh", "-c", f'cat >> "$0"; {then}', str(self.path)])

    def got(self, field="seq"):
        return [json.loads(line)[field] for line in self.path.read_text().splitlines()]


@pytest.fixture
def hook(tmp_path):
    return Hook(tmp_path / "told $HOME; *")


def test_a_command_gets_what_needs_a_person_from_its_first_start_on_and_once(hook):
    add(detail="history")
    fm_deliver.watch(once=True, exec=hook.command())
    add("turn_finished", needs_person=False)
    details = ["$(reboot) 'é'\n", "second"]
    for detail in details:
        add(detail=detail)
    for _ in range(2):
        fm_deliver.watch(until_done=True, exec=hook.command())
        assert hook.got("detail") == details
    assert len(fm_deliver.events()) == 4


def test_the_config_gives_the_command_and_the_kinds(hook, config_folder):
    configure(config_folder, exec=hook.command(), kind=["task_finished"])
    fm_deliver.watch(once=True)
    add()
    add("task_finished", needs_person=False)
    fm_deliver.watch(once=True, exec="")
    assert hook.got() == []
    fm_deliver.watch(once=True)
    assert hook.got("kind") == ["task_finished"]


def test_the_watch_that_a_queue_starts_runs_the_command_for_its_last_event(
    hook, config_folder, agent, tmux_target
):
    configure(config_folder, exec=hook.command(), kind=["task_finished"])
    assert fm_deliver.queue_add(tmux_target, "Work.", id="last")
    assert until(lambda: hook.got("id"), "the command") == ["last"]


def test_several_watches_run_it_once_for_each_event(hook):
    with watching(exec=hook.command()), watching(exec=hook.command()):
        numbers = [add().seq for _ in range(20)]
        until(lambda: len(hook.got()) >= 20, "the commands")
    assert sorted(hook.got()) == numbers


def test_a_command_outlives_a_killed_watch_and_is_not_run_again(hook, tmp_path):
    go = tmp_path / "go"
    command = hook.command(f"until [ -e {go} ]; do sleep 0.05; done; rm {go}")
    fm_deliver.watch(once=True, exec=command)
    first, database = add(), Setup().journal.database
    with subprocess.Popen([EXECUTABLE, "watch", "--exec", command]) as watch:
        try:
            place = "SELECT 1 FROM consumers WHERE acknowledged = ?"
            until(lambda: database.query(place, first.seq), "the command's start")
        finally:
            watch.kill()
            go.touch()
    until(lambda: not go.exists(), "the command's end")
    fm_deliver.watch(once=True, exec=command)
    assert hook.got() == [first.seq]


def test_a_hung_command_holds_up_neither_the_next_nor_a_stored_message(
    hook, tmp_path, agent, tmux_target
):
    go = tmp_path / "go"
    agent.open_dialog()
    until(lambda: fm_deliver.attach(tmux_target).read().dialog, "the dialog")
    assert fm_deliver.send(tmux_target, "later", durable=True).outcome == "stored"
    hung = hook.command(f"until [ -e {go} ]; do sleep 0.05; done")
    with watching(exec=hung, kind="inbox_unread"):
        try:
            numbers = [add("inbox_unread").seq for _ in range(2)]
            until(lambda: sorted(hook.got()) == numbers, "both commands")
            agent.close_dialog()
            until(lambda: agent.messages() == ["later"], "the message")
        finally:
            go.touch()


def test_a_failure_is_an_event_that_the_command_does_not_get(hook):
    options = {"once": True, "exec": hook.command("exit 7"), "kind": ["agent_gone", "exec_failed"]}
    fm_deliver.watch(**options)
    event = add("agent_gone")
    for _ in range(2):
        fm_deliver.watch(**options)
    (failure,) = fm_deliver.events(kind="exec_failed")
    assert (failure.data, hook.got()) == ({"event": event.seq, "status": 7}, [event.seq])


def test_a_command_is_killed_at_its_limit_with_its_children(hook, config_folder, tmp_path):
    child = tmp_path / "child"
    command = hook.command(f"sleep 600 & echo $! > {child}; wait")
    configure(config_folder, exec=command, exec_timeout="1s")
    fm_deliver.watch(once=True)
    add()
    fm_deliver.watch(once=True)
    assert "killed after 1 s" in fm_deliver.events(kind="exec_failed")[0].detail
    until(lambda: ended(int(child.read_text())), "the child's end")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"exec": "no-such-program"}, "no program"),
        ({"exec": "sh -c 'open"}, "not closed"),
        ({"exec": " "}, "blank"),
        ({"exec": "cat", "kind": "dialog"}, "dialog_opened"),
        ({"kind": "dialog_opened"}, "where events of that kind"),
        ({"digest_to": "nobody"}, "nobody"),
    ],
)
def test_a_bad_argument_is_refused(options, words):
    with pytest.raises(fm_deliver.Error, match=words):
        fm_deliver.watch(once=True, **options)


def test_a_bad_command_in_the_config_stops_no_watch(config_folder):
    configure(config_folder, exec="no-such-program")
    assert run("watch", "--until-done").code == 0
    assert [event.kind for event in fm_deliver.events()] == ["duty_failed", "exec_failed"]


def test_a_digest_waits_out_a_draft_says_that_it_is_stuck_and_goes_in_whole(
    agent, tmux_target, hook, config_folder
):
    configure(config_folder, digest_after=0, digest_stuck=0.1)
    lead = fm_deliver.attach(tmux_target)
    agent.type("mine")
    until(lambda: lead.read().composer == "pending", "the draft")
    with watching(
        digest_to=tmux_target, exec=hook.command(), kind=["needs_person", "turn_finished"]
    ):
        add(name="api", detail="It asks:\n/exit \x1b[0m @secret")
        until(lambda: "digest_stuck" in hook.got("kind"), "the alarm")
        add("agent_gone", name="web")
        add(target=lead.full_target, detail="its own")
        assert (agent.messages(), lead.read().text) == ([], "mine")
        agent.clear()
        until(agent.messages, "the digest")
    fm_deliver.watch(once=True, digest_to=tmux_target, kind=["turn_finished", "needs_person"])
    (message,) = agent.messages()
    opening, first, second, _ = message.split("\n")
    assert "2 events" in opening
    assert first == r'- 1 dialog_opened api "It asks:\n/exit \u001b[0m \u0040secret"'
    assert "agent_gone web" in second
    assert [event.reason for event in fm_deliver.events(kind="digest_stuck")] == ["draft"]


def test_a_watch_that_dies_after_sending_a_digest_repeats_no_event(agent, tmux_target, monkeypatch):
    options = {"until_done": True, "digest_to": tmux_target}
    fm_deliver.watch(**options)
    add(detail="first")
    send = digest.Pane.send

    def send_and_die(*arguments, **keywords):
        until(lambda: send(*arguments, **keywords), "the digest")
        raise ZeroDivisionError

    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(digest.Pane, "send", send_and_die)
        fm_deliver.watch(**options)
    add(detail="second")
    fm_deliver.watch(**options)
    until(lambda: len(agent.messages()) == 2, "the second digest")
    assert [("first" in text, "second" in text) for text in agent.messages()] == [
        (True, False),
        (False, True),
    ]


def test_a_long_digest_is_cut():
    batch = [Event(seq=seq, kind="agent_gone", detail="x" * 5000) for seq in range(100)]
    text = digest.digest_text(batch)
    assert "70 earlier ones" in text
    assert len(text) < 15_000
