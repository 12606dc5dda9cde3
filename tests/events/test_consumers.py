import json
import subprocess
import time

import pytest

import fm_deliver
from fm_deliver import Event
from fm_deliver.journal.events import record
from fm_deliver.places.setup import Setup
from tests.support.command import EXECUTABLE, report, run


@pytest.fixture
def journal():
    return Setup().journal


def add(journal, kind="turn_finished", **fields):
    return record(journal.database, Event(kind=kind, **fields))


def test_an_event_that_arrives_during_handling_survives_the_acknowledgement(journal):
    add(journal, "first")
    handled = report("events", "--consumer", "lead")
    assert report("events", "--consumer", "lead") == handled
    add(journal, "second")
    acknowledged = report("events", "--consumer", "lead", "--ack", str(handled["seq"]))
    assert acknowledged == {"outcome": "done", "consumer": "lead", "acknowledged": handled["seq"]}
    assert [event.kind for event in fm_deliver.events("lead")] == ["second"]
    assert [event.kind for event in fm_deliver.events("newcomer")] == ["first", "second"]


def test_a_place_moves_neither_back_nor_past_the_newest_event(journal):
    first, second = add(journal), add(journal)
    for seq in (0, -1, second.seq + 1, 10**30, "2"):
        with pytest.raises(fm_deliver.InputError):
            fm_deliver.acknowledge(seq)
    assert fm_deliver.events() == [first, second]
    assert fm_deliver.acknowledge(second.seq) == fm_deliver.acknowledge(first.seq) == second.seq


def test_an_event_is_undone_with_the_transaction_that_it_joined(journal):
    with pytest.raises(KeyError), journal.database.transaction():
        add(journal)
        raise KeyError
    assert fm_deliver.events() == []


@pytest.mark.parametrize(
    ("words", "code", "reason"),
    [
        (("--consumer", " "), 1, "bad_argument"),
        (("--ack", "7"), 1, "bad_argument"),
        (("--block", "--timeout", "nan"), 1, "bad_argument"),
        (("--block", "--follow"), 2, "bad_argument"),
        (("--block", "--timeout", "0"), 4, "timed_out"),
    ],
)
def test_what_gives_no_event_says_why(words, code, reason):
    assert report("events", *words, code=code)["reason"] == reason


def test_a_refused_command_acknowledges_nothing(journal):
    event = add(journal)
    assert run("events", f"--ack={event.seq}", "--block", "--timeout=-1").code == 1
    assert fm_deliver.events() == [event]


@pytest.mark.parametrize("flag", ["--block", "--follow"])
def test_a_waiting_reader_is_woken_and_ends_with_its_pipe(journal, flag):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([EXECUTABLE, "events", flag, "--json"], **pipes) as reader:
        try:
            assert "No watch is running" in reader.stderr.readline()
            event = add(journal)
            assert json.loads(reader.stdout.readline())["seq"] == event.seq
            reader.stdout.close()
            assert reader.wait(20) == 0
        finally:
            reader.kill()


def test_an_agents_words_stay_on_one_harmless_line(journal):
    add(journal, detail="one\ntwo\t\x1b[2J")
    assert run("events").stdout.split("\t")[-1] == "one\\ntwo\\t\\x1b[2J\n"


def test_old_events_are_pruned_and_their_numbers_not_reused(journal):
    old = add(journal)
    with journal.database.transaction() as connection:
        connection.execute("UPDATE events SET time = ?", (time.time() - 31 * 86400,))
    new = add(journal)
    fm_deliver.watch(once=True)
    assert fm_deliver.events() == [new]
    with journal.database.transaction() as connection:
        connection.execute("DELETE FROM events")
    assert add(journal).seq > new.seq > old.seq


def test_events_are_chosen_by_kind_target_and_time(journal):
    closed = "tmux@/no/such/socket:%7"
    asked = add(journal, "dialog_opened", target=closed, name="api", needs_person=True)
    done = add(journal, target=closed)
    other = add(journal, target="tmux@/no/such/socket:%70")
    assert fm_deliver.events(kind="needs_person") == fm_deliver.events(target="api") == [asked]
    assert fm_deliver.events(kind=["turn_finished", "agent_gone"]) == [done, other]
    assert fm_deliver.events(target="%7") == fm_deliver.events(target=closed) == [asked, done]
    assert fm_deliver.events(since=other.time + 1) == []
    assert fm_deliver.events(kind="agent_gone", block=True, timeout=0) == []
    assert next(fm_deliver.follow_events(kind="turn_finished")) == done
    chosen = report("events", "--kind", "turn_finished", "--target", "%7", "--since", "1h")
    assert chosen["seq"] == done.seq


@pytest.mark.parametrize("option", ["--kind", "--since"])
def test_a_bad_filter_acknowledges_nothing(journal, option):
    event = add(journal)
    assert report("events", "--ack", "1", option, "nonsense", code=1)["reason"] == "bad_argument"
    assert fm_deliver.events() == [event]
