"""The queue, on the practice agent. A message with FAIL in it stands for a failed turn."""

import json
import os
import signal
import threading
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

import fm_deliver
from fm_deliver import queue_add, queue_list
from fm_deliver.cli import list_table
from fm_deliver.control import queue
from fm_deliver.journal import outbox
from fm_deliver.journal.messages import Journal
from fm_deliver.model.config import QueueConfig
from fm_deliver.places.locks import is_watched
from fm_deliver.plugin import LogEvent
from fm_deliver.plugin.files import state_folder
from fm_deliver.sending.holds import retry_time
from fm_deliver.sending.turn_taking import GO_ON
from tests.support.command import run
from tests.support.waiting import until


@pytest.fixture
def api(pupil, monkeypatch, config_folder):
    monkeypatch.setattr(queue, "start_watch", lambda setup: None)
    (config_folder / "config.toml").write_text(
        "[queue]\nbackoff = 0.05\nretries = 2\nrevivals = 2\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))  # For the log's reader.
    pupil.keep_a_log(monkeypatch, pupil.other_log, reader="Failing")
    return fm_deliver.launch("practice", name="api", args=["--loud"])


@contextmanager
def watching(**options):
    stop = threading.Event()
    thread = threading.Thread(target=fm_deliver.watch, kwargs={"stop": stop, **options})
    thread.start()
    try:
        until(lambda: is_watched(state_folder()), "the watch")
        yield
    finally:
        stop.set()
        thread.join()


def add(*texts, target="api"):
    """All are stored before the first goes in."""
    assert fm_deliver.queue_pause(target)
    for text in texts:
        assert queue_add(target, text, id=text).outcome == "stored"
    assert fm_deliver.queue_resume(target)


def drain(**options):
    with watching(**options):
        until(lambda: not queue_list(), "an empty queue", timeout=60)


def states():
    return [(item.id, item.state) for item in queue_list()]


def event(kind):
    return until(lambda: [e for e in fm_deliver.events() if e.kind == kind], kind, timeout=60)[-1]


def secret_is_kept():
    return any(b"s3cret" in file.read_bytes() for file in state_folder().glob("journal*"))


def row():
    (only,) = fm_deliver.overview().rows
    return only


def test_each_task_gets_a_turn_of_its_own_in_the_order_that_was_set(api, pupil):
    assert api.queue_pause()
    for text in ("a SLOW 0.3", "b", "c"):
        assert queue_add("api", text, id=text[0]).outcome == "stored"
    queue_add("api", "d", id="d", first=True)
    api.send("e", id="e", durable=True)
    assert (fm_deliver.queue_move("c", 2), fm_deliver.queue_move("d", 99)) == (2, 5)
    assert fm_deliver.cancel("b")
    fm_deliver.watch(once=True)
    shown = [(i.position, i.text, i.task, i.waits_for) for i in queue_list("api")]
    assert shown == [
        (1, "c", True, "paused"),
        (2, "a SLOW 0.3", True, "behind_stored"),
        (3, "e", False, "behind_stored"),
        (4, "d", True, "behind_stored"),
    ]
    assert (pupil.messages, row().held_up, row().needs_person) == ([], "paused", True)
    assert api.queue_resume()
    drain()
    assert pupil.messages == ["c", "a SLOW 0.3", "e", "d"]
    assert not pupil.was_given_a_message_in_a_turn
    assert fm_deliver.resolve("a").reason == "task_finished"


def test_a_failed_turn_holds_the_queue_until_a_person_resumes_it(api, pupil):
    add("FAIL login", "next")
    with watching():
        held = event("queue_held")
        assert (held.name, held.needs_person, held.data["cause"]) == ("api", True, "login")
        fm_deliver.watch(once=True)
        assert states() == [("FAIL login", "held"), ("next", "waiting")]
        assert fm_deliver.stored_text("FAIL login") == "FAIL login"
        assert (row().held_up, row().reading.last_turn.cause) == ("turn_failed", "login")
        assert "turn failed: login" in run("list").stdout
        assert pupil.messages == ["FAIL login"]
        api.queue_resume()
        until(lambda: not queue_list(), "an empty queue")
    assert pupil.messages == ["FAIL login", GO_ON, "next"]


def test_a_good_turn_lifts_a_hold_and_a_cancelled_task_is_not_taken_up(api, pupil):
    add("FAIL login", "FAIL context_full", "last")
    with watching():
        event("queue_held")
        assert api.send("logged in")
        until(lambda: ("FAIL context_full", "held") in states(), "the second failure")
        fm_deliver.cancel("FAIL context_full")
        fm_deliver.watch(once=True)
        assert states() == [("last", "waiting")]
        api.queue_resume()
        until(lambda: not queue_list(), "an empty queue")
    assert pupil.messages == ["FAIL login", "logged in", "FAIL context_full", "last"]


def test_cancelling_the_failed_task_does_not_let_in_one_that_was_added_since(api, pupil):
    add("FAIL login")
    with watching():
        event("queue_held")
    added = queue_add("api", "next", id="next")
    assert (added.outcome, added.reason) == ("stored", "turn_failed")
    assert "The queue is stopped" in added.detail
    assert fm_deliver.cancel("FAIL login")
    resume = "`fm-deliver queue resume api`"
    with watching():
        until(lambda: [i.waits_for for i in queue_list()] == ["turn_failed"], "the hold")
        assert (row().held_up, pupil.messages) == ("turn_failed", ["FAIL login"])
        assert f"you: log in, then run {resume}" in run("queue", "list").stdout
        for width in (80, 120, 200):
            drawn = list_table.drawn(list_table.table_lines(fm_deliver.overview()), width, Path())
            assert resume in " ".join(" ".join(map(str, drawn)).split())
        api.queue_resume()
        until(lambda: not queue_list(), "an empty queue")
    assert pupil.messages == ["FAIL login", "next"]


def test_a_failed_turn_holds_only_the_durable_messages_from_before_it(api, pupil):
    assert api.queue_pause()
    for text in ("SLOW 0.3 FAIL login", "before"):
        api.send(text, id=text, durable=True)
    api.queue_resume()
    with watching():
        event("queue_held")
    assert (pupil.messages, states()) == (["SLOW 0.3 FAIL login"], [("before", "waiting")])
    fm_deliver.cancel("before")
    assert api.send("after", durable=True).outcome == "delivered"


def test_a_limit_passes_by_itself(api, pupil):
    add("FAIL rate_limit", "next")
    drain()
    assert pupil.messages == ["FAIL rate_limit", GO_ON, "next"]
    assert not event("queue_held").needs_person


def test_the_tries_are_bounded(api, pupil):
    add("FAIL overloaded ALWAYS", "next")
    with watching():
        until(lambda: row().held_up == "turn_failed", "the last try", timeout=60)
    assert pupil.messages == ["FAIL overloaded ALWAYS", GO_ON, GO_ON]
    assert event("queue_held").needs_person


@pytest.mark.parametrize(
    ("cause", "named", "retries", "expected"),
    [
        ("rate_limit", 4000, 0, 4000),
        ("rate_limit", 1001, 3, 1040),
        ("rate_limit", 900, 0, 1005),
        ("overloaded", None, 15, 2800),
        ("overloaded", None, 20, None),
        ("login", 4000, 0, None),
        ("context_full", None, 0, None),
        (None, None, 0, None),
    ],
)
def test_when_a_failed_turn_is_tried_again(cause, named, retries, expected):
    failure = LogEvent(kind="failed", cause=cause, retry_at=named)
    assert retry_time(failure, 1000, retries, QueueConfig()) == expected


def test_an_interrupt_holds_tasks_and_its_message_goes_ahead_of_them(api, pupil):
    add("SLOW 600 one", "SLOW 600 two", "three")
    with watching():
        until(lambda: states()[0][1] == "running", "the first task")
        ended = api.interrupt(message="Not that.", id="stop")
        assert (ended.reason, ended.receipt.outcome) == ("turn_ended", "delivered")
        until(lambda: states()[0] == ("SLOW 600 two", "running"), "the second task")
        assert api.interrupt(message="Not that.", id="stop").receipt.replayed
        assert api.read().activity == "busy"
        assert api.interrupt()
        until(lambda: row().held_up == "turn_interrupted", "the hold")
    assert pupil.messages == ["SLOW 600 one", "Not that.", "SLOW 600 two"]


def crash(pupil):
    until(lambda: states()[0][1] == "running", "a running task", timeout=60)
    os.kill(pupil.running[-1]["pid"], signal.SIGKILL)


def test_tasks_wait_for_a_relaunch_and_list_shows_the_dead_agent(api, pupil):
    add("SLOW 600", "next")
    with watching():
        crash(pupil)
        assert event("queue_held").needs_person
        assert (row().name, row().reading.activity, row().held_up) == ("api", "gone", "agent_gone")
        assert queue_add("api", "last").outcome == "stored"
        assert api.relaunch(resume=True)
        until(lambda: not queue_list(), "an empty queue")
    assert pupil.messages == ["SLOW 600", GO_ON, "next", "last"]


def test_a_crashed_agent_is_revived_as_it_was_started(api, pupil):
    api.exit()
    pane = pupil.start_by_hand("--mode", "careful", before="SECRET=s3cret ")
    add("SLOW 600", "next", target=pane)
    assert not secret_is_kept()
    with watching(revive=True):
        until(lambda: pupil.messages, "the first task")
        until(secret_is_kept, "its start")
        crash(pupil)
        until(lambda: not queue_list(), "an empty queue", timeout=60)
        until(lambda: not secret_is_kept(), "its start to be erased")
    (revived,) = pupil.running
    assert revived["args"][0::2] == ["--resume", "--mode"]
    assert (revived["env"]["SECRET"], pupil.messages) == ("s3cret", ["SLOW 600", GO_ON, "next"])


def test_an_agent_that_was_quit_stays_so(api, pupil):
    add("SLOW 600", "next")
    with watching(revive=True):
        until(lambda: states()[0][1] == "running", "a running task")
        pupil.server.run("send-keys", "-t", api.target.rpartition(":")[2], "/quit", "Enter")
        until(lambda: "has quit" in event("queue_held").detail, "the report")
    assert (len(pupil.starts), pupil.running) == (1, [])


def test_revivals_are_bounded(api, pupil):
    add("SLOW 600", "next")
    with watching(revive=True):
        pupil.program.write_text(pupil.program.read_text().replace('"--fail" in sys.argv', "True"))
        crash(pupil)
        assert "2 times" in event("queue_held").detail
    assert (len(pupil.starts), pupil.messages) == (3, ["SLOW 600"])


def test_list_has_a_named_agent_that_crashed_and_none_that_was_quit(api, pupil):
    os.kill(pupil.running[0]["pid"], signal.SIGKILL)
    until(lambda: [r.reading.activity for r in fm_deliver.overview().rows] == ["gone"], "the row")
    assert (row().name, row().reading.harness, row().needs_person) == ("api", "practice", True)
    assert fm_deliver.panes() == []
    assert api.relaunch() and api.exit()
    assert fm_deliver.overview().rows == []


def test_a_closed_pane_with_many_tasks_calls_a_person_once(api, pupil):
    add("one", "two", "three")
    pupil.server.open(["cat"])
    pupil.server.run("kill-pane", "-t", api.target.rpartition(":")[2])
    fm_deliver.watch(once=True)
    failed = [each for each in fm_deliver.events() if each.kind == "message_failed"]
    assert [each.needs_person for each in failed] == [False, False, True]


def test_the_tasks_of_a_closed_pane_keep_their_texts(api, pupil):
    add("SLOW 600", "next")
    with watching():
        until(lambda: states()[0][1] == "running", "a running task")
        pupil.server.run("kill-pane", "-t", api.target.rpartition(":")[2])
        until(lambda: {state for _, state in states()} == {"failed"}, "their failure")
    assert [item.text for item in queue_list("api")] == ["SLOW 600", "next"]


def test_past_the_limit_nothing_is_stored(api, monkeypatch):
    monkeypatch.setattr(outbox, "MOST_STORED", 1)
    api.queue_pause()
    receipts = [queue_add("api", text, id=text) for text in ("one", "two", "one")]
    assert [each.outcome for each in receipts] == ["stored", "failed", "stored"]
    assert (receipts[1].reason, states()) == ("too_large", [("one", "waiting")])


def test_the_commands_start_one_watch_which_ends_when_nothing_is_left(api, pupil):
    def watches():
        lines = ((p, p.info["cmdline"] or ()) for p in psutil.process_iter(["cmdline"]))
        return [p for p, line in lines if str(state_folder()) in line and "watch" in line]

    assert run("queue", "pause", "api").code == 0
    text = "[bold]two\nlines"
    for words in (["one"], ["--first", "--id", "x", "-"]):
        added = run("queue", "add", "api", *words, stdin=text.encode())
        assert added.stderr.endswith("paused until you run `fm-deliver queue resume api`.\n")
    assert len(watches()) == 1
    waits_for = "you: the queue is paused; run `fm-deliver queue resume api`"
    assert f"\t{waits_for}\t[bold]two lines" in run("queue", "list").stdout
    assert run("queue", "move", "x", "0").code == 1
    assert run("queue", "move", "--json", "x", "2").object["position"] == 2
    assert run("queue", "resume", "api").code == 0
    until(lambda: not watches(), "the end of the watch", timeout=60)
    assert pupil.messages == ["one", text]
    assert str(state_folder() / "watch.log") in json.dumps(run("doctor", "--json").objects)
    assert "id x" in (state_folder() / "watch.log").read_text()


def type_in(pupil, pane, *keys):
    pupil.server.run("send-keys", "-t", pane.rpartition(":")[2], *keys)


def test_a_good_turn_of_a_stranger_does_not_finish_the_task(api, pupil):
    add("SLOW 600", "next")
    with watching():
        crash(pupil)
        event("queue_held")
        pupil.begin_another_conversation()
        type_in(pupil, api.target, f"stty sane; {pupil.program}", "C-j")
        until(lambda: row().reading.activity == "idle", "another agent")
        assert fm_deliver.send(api.target, "hello")
        assert row().held_up == "agent_gone"
        assert fm_deliver.queue_resume(api.target)
        until(lambda: len(pupil.messages) > 1, "the next message")
    assert pupil.messages[1].endswith("\n\nSLOW 600")


def test_a_good_turn_after_a_fresh_relaunch_does_not_finish_the_task(api, pupil):
    add("SLOW 600", "next")
    fm_deliver.watch(once=True)
    crash(pupil)
    until(lambda: row().reading.activity == "gone", "its end")
    pupil.begin_another_conversation()
    assert api.relaunch() and api.send("hello")
    with watching():
        until(lambda: ("next", "waiting") not in states(), "the next task")
    assert states()[:1] == [("SLOW 600", "failed")]


def test_an_agent_that_was_quit_is_not_revived_by_what_its_shell_shows_later(api, pupil):
    add("SLOW 600", "next")
    with watching(revive=True):
        until(lambda: states()[0][1] == "running", "a running task")
        type_in(pupil, api.target, "/quit", "Enter")
        event("queue_held")
    type_in(pupil, api.target, "sh -c 'kill -9 $$'", "Enter")
    pupil.shows(api.target.rpartition(":")[2], "Killed")
    fm_deliver.watch(once=True, revive=True)
    assert len(pupil.starts) == 1


def test_a_revival_takes_nothing_from_where_the_watch_was_started(api, pupil, monkeypatch):
    add("SLOW 600", "next")
    monkeypatch.setenv("TMUX_PANE", api.target.rpartition(":")[2])
    monkeypatch.setenv("KEY_OF_THE_WATCH", "1")
    fm_deliver.watch(once=True, revive=True)
    with watching(revive=True):
        crash(pupil)
        until(lambda: len(pupil.starts) == 2, "the revival", timeout=20)
    assert "KEY_OF_THE_WATCH" not in pupil.starts[-1]["env"]


def test_the_environment_is_forgotten_when_the_last_task_fails(api, pupil):
    api.exit()
    pane = pupil.start_by_hand(before="SECRET=s3cret ")
    add("SLOW 600", "next", target=pane)
    with watching(revive=True):
        until(secret_is_kept, "its start")
        pupil.server.run("kill-pane", "-t", pane)
        until(lambda: {state for _, state in states()} == {"failed"}, "their failure")
        until(lambda: not secret_is_kept(), "its start to be erased")


def test_cancelling_a_task_that_went_in_is_no_failure(api):
    queue_add("api", "SLOW 600", id="x")
    cancelled = fm_deliver.cancel("x")
    assert (cancelled.outcome, states()) == ("done", [])
    assert "never sent" not in cancelled.detail


def test_a_draft_in_the_way_of_going_on_is_reported(api, pupil, config_folder):
    (config_folder / "config.toml").write_text("[queue]\nbackoff = 0.05\n[watch]\nheld = 0.2\n")
    add("SLOW 0.5 FAIL rate_limit")
    until(lambda: fm_deliver.watch(once=True) or pupil.messages, "the task")
    type_in(pupil, api.target, "half a thought")
    with watching():
        until(lambda: event("queue_held").reason == "draft", "the report", timeout=10)
    assert event("queue_held").needs_person


def test_a_task_that_a_killed_watch_had_submitted_keeps_its_turn(api, pupil, monkeypatch):
    def die(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as killed, pytest.raises(KeyboardInterrupt):
        killed.setattr(Journal, "finish", die)
        queue_add("api", "SLOW 600", id="first")
    until(lambda: api.read().activity == "busy", "its turn")
    assert api.interrupt()
    queue_add("api", "urgent", id="urgent")
    fm_deliver.queue_move("urgent", 1)
    fm_deliver.watch(once=True)
    assert states() == [("first", "held"), ("urgent", "waiting")]
    assert pupil.messages == ["SLOW 600"]


def test_two_watches_give_each_task_once(api, pupil):
    add("a", "FAIL rate_limit", "SLOW 600", "b")
    with watching(revive=True), watching(revive=True):
        until(lambda: states()[0][0] == "SLOW 600", "the third task", timeout=60)
        crash(pupil)
        until(lambda: not queue_list(), "an empty queue", timeout=60)
    assert pupil.messages == ["a", "FAIL rate_limit", GO_ON, "SLOW 600", GO_ON, "b"]
    assert len(pupil.starts) == 2
