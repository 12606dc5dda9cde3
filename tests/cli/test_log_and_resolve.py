import json

import pytest
from click.testing import CliRunner

from fm_deliver.cli import send
from fm_deliver.journal.outbox import Addressee, Outbox, Stored
from fm_deliver.model.request import Terms
from fm_deliver.places.setup import Setup
from tests.support.command import report, run
from tests.support.limits import timeout_counts_once


@pytest.fixture
def unconfirmed(agent, tmux_target):
    """The id of a message whose submit key was lost."""
    agent.swallow_submit()
    words = ["--json", tmux_target, "hello", "--timeout=2"]
    with timeout_counts_once(agent.keys):
        result = CliRunner().invoke(send.send_command, words, standalone_mode=False)
    assert result.return_value == 3, result
    receipt = json.loads(result.stdout)
    assert (receipt["reason"], agent.keys()) == ("still_in_composer", ["Enter"])
    return receipt["id"]


def test_a_repeated_id_replays_the_receipt(tmux_target, typed):
    first = report("send", tmux_target, "hello", "--id=once")
    again = report("send", tmux_target, "hello", "--id=once")
    assert again == first | {"replayed": True}
    assert typed() == ["hello", "Enter"]


def test_an_id_stands_for_one_text(agent, tmux_target):
    report("send", tmux_target, "hello", "--id=once")
    assert report("send", tmux_target, "other", "--id=once", code=1)["reason"] == "id_conflict"
    assert agent.messages() == ["hello"]


def test_a_deferred_id_is_tried_again(agent, tmux_target, shows):
    agent.type("draft")
    shows("draft")
    report("send", tmux_target, "hello", "--id=again", "--wait=0", code=4)
    agent.clear()
    report("send", tmux_target, "hello", "--id=again")
    assert agent.messages() == ["hello"]


def test_resolve_finishes_a_message_without_typing_it_again(agent, unconfirmed):
    assert report("resolve", unconfirmed)["outcome"] == "delivered"
    assert agent.messages() == ["hello"]
    assert agent.pastes().count("hello") == 1
    assert report("log")["outcome"] == "delivered"


def test_resolve_of_a_durable_message_is_an_event(agent, tmux_target, unconfirmed):
    entry = Setup().journal.get(unconfirmed)
    terms = Terms(wait=10, timeout=15)
    stored = Stored(id=unconfirmed, addressee=Addressee(run=entry.occupant), terms=terms)
    assert Outbox(Setup().journal).add(stored, "hello", entry.receipt.reason)
    report("resolve", unconfirmed)
    event = report("events")
    assert (event["kind"], event["id"]) == ("message_delivered", unconfirmed)


def test_resolve_sees_that_a_person_submitted_it(agent, unconfirmed, shows):
    agent.press("Enter")
    shows("Reply 1.")
    assert report("resolve", unconfirmed)["outcome"] == "delivered"
    assert (agent.messages(), agent.keys()) == (["hello"], ["Enter"])


def test_the_log_has_receipts_and_no_text(tmux_target):
    receipts = [report("send", tmux_target, "hunter2", f"--id={id}") for id in ("one", "[b]two")]
    logged = run("log", "--json").objects
    assert sorted(logged, key=lambda receipt: receipt["time"]) == receipts
    table = run("log").stdout
    assert "[b]two" in table
    assert "hunter2" not in f"{table}{logged}"


def test_an_empty_log_is_no_error():
    result = run("log", "--json")
    assert (result.code, result.objects) == (0, [])
