import pytest

from fm_deliver.delivery.machine import Machine
from fm_deliver.model.delivery_rules import CommandRules, ProofRules
from fm_deliver.model.harness import Harness
from fm_deliver.model.reading import Layout, Reading
from fm_deliver.model.reasons import Reason
from fm_deliver.model.request import Terms
from fm_deliver.model.rules import Pattern

OLD = ("Unknown command: /old", "one", "two")


def screen(*rows, text=None):
    return Reading(
        harness="model",
        composer="pending" if text else "empty",
        text=text,
        activity="busy" if "Working" in rows else "idle",
        reason=Reason.DRAFT if text else Reason.READY,
        layout=Layout(history=rows, cursor_at_end=True),
    )


def reasons(command, unknown, *looks, before=OLD):
    """What is decided at each look after the submit key."""
    harness = Harness(
        name="model",
        proof=ProofRules(sent=Pattern("> "), rejected=Pattern("Unknown command")),
        commands=CommandRules(names=("new",), unknown=unknown),
    )
    machine = Machine(command, Terms(wait=3, timeout=9, command=True), {"model": harness}, 0)
    for reading in (screen(*before), screen(*before, text=command)):
        machine.wrote(machine.decide(reading, 0), 0)
    verdicts = (machine.decide(screen(*rows), now) for now, rows in looks)
    return [verdict and verdict.reason for verdict in verdicts]


@pytest.mark.parametrize("command", ["/nwe", "/new"])
def test_a_change_that_comes_before_the_rejection_proves_nothing(command):
    looks = (0.1, (*OLD, "a hint")), (0.2, (*OLD, f"Unknown command: {command}"))
    assert reasons(command, "dropped", *looks) == [None, "command_rejected"]


@pytest.mark.parametrize("command", ["/nwe", "/old"])
def test_a_rejection_counts_although_another_scrolls_off(command):
    look = (0.1, (*OLD[1:], f"Unknown command: {command}"))
    assert reasons(command, "dropped", look) == ["command_rejected"]


@pytest.mark.parametrize(
    ("command", "unknown", "reason"),
    [
        ("/ship", "dropped", "command_ran"),
        ("/etc/hosts", "dropped", "in_history"),
        ("/nwe", "message", "in_history"),
        ("/new", "message", "command_ran"),
        ("!ls", "message", "command_ran"),
    ],
)
def test_a_row_in_the_conversation_settles_it_at_once(command, unknown, reason):
    assert reasons(command, unknown, (0.1, (*OLD, f"> {command}"))) == [reason]


def test_a_command_that_is_never_shown_ran_once_the_screen_has_stood():
    rows = (*OLD, "> the prompt that it stands for")
    assert reasons("/ship", "message", (0.1, rows), (1.2, rows)) == [None, "command_ran"]


def test_a_blank_screen_is_no_answer_to_a_command_that_may_be_unknown():
    looks = (0.1, ()), (2, ()), (2.5, ("> /nwe",))
    assert reasons("/nwe", "message", *looks) == [None, None, "in_history"]


def test_a_command_that_shows_under_a_busy_mark_may_yet_be_dropped():
    looks = (0.1, (*OLD, "> /nwe", "Working")), (0.2, (*OLD, "Unknown command: /nwe"))
    assert reasons("/nwe", "dropped", *looks) == [None, "command_rejected"]


def test_a_listed_command_that_wipes_the_conversation_ran():
    assert reasons("/new", "dropped", (0.1, ())) == ["command_ran"]
