import sys
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

import fm_deliver
from fm_deliver.control.answer import label_for
from fm_deliver.model.errors import InputError
from fm_deliver.places.setup import Setup
from fm_deliver.plugin import LogEvent
from tests.composer.screens import HARNESSES
from tests.support.limits import timeout_counts_from_the_first_key
from tests.support.waiting import until

LABELS = ("Yes", "Yes, and don’t ask again", "No, stop", "No, explain")


@pytest.fixture
def asking(agent, pty_pane):
    agent.open_dialog()
    until(lambda: pty_pane.read().dialog, "the dialog")
    return pty_pane


@pytest.mark.parametrize(
    ("choice", "label"),
    [("Yes", 0), (" YES ", 0), ("yes, and don't", 1), ("No,  s", 2)],
)
def test_a_whole_label_beats_a_start(choice, label):
    assert label_for(choice, LABELS) == LABELS[label]


@pytest.mark.parametrize(
    ("choice", "reason"),
    [
        ("No", "ambiguous_choice"),
        ("", "no_such_choice"),
        ("1", "no_such_choice"),
        (".*", "no_such_choice"),
        ("stop", "no_such_choice"),
    ],
)
def test_a_choice_that_fits_none_or_two_lists_them_all(choice, reason):
    with pytest.raises(InputError) as refusal:
        label_for(choice, LABELS)
    assert refusal.value.reason == reason
    assert all(label in refusal.value.detail for label in LABELS)


def test_the_selection_moves_either_way_before_it_is_confirmed(agent, asking):
    assert asking.answer("no").reason == "answered"
    agent.open_dialog()
    agent.press("Down")
    until(lambda: (seen := asking.read().dialog) and seen.selected == 1, "the second option")
    assert asking.answer("Yes").reason == "answered"
    assert agent.answers() == ["No", "Yes"]
    assert agent.keys() == ["Down", "Down", "Enter", "Up", "Enter"]


def test_a_bad_choice_presses_nothing(agent, asking):
    results = [asking.answer("Y"), asking.answer("Maybe")]
    assert [(each.exit_code, len(each.dialog.choices)) for each in results] == [(1, 3)] * 2
    assert agent.status().dialog
    assert agent.keys() == []


def test_with_no_dialog_a_draft_is_not_submitted(agent, pty_pane):
    agent.type("Yes")
    assert pty_pane.answer("Yes").reason == "no_dialog"
    assert (agent.status().composer, agent.keys()) == ("Yes", [])


@pytest.mark.parametrize(
    "change",
    [
        ("open_dialog", "Allow this command? rm notes"),
        ("open_dialog", "Allow this command? touch tool-ran", ["Yes", "Never"]),
        ("close_dialog",),
    ],
    ids=["question", "choices", "closed"],
)
def test_a_dialog_that_changes_on_the_way_is_not_confirmed(agent, asking, change):
    agent.on("before_key", *change)
    result = asking.answer("No")
    assert (result.outcome, result.reason) == ("deferred", "dialog_changed")
    assert (agent.answers(), agent.keys()) == ([], ["Down"])


def test_the_next_dialog_is_reported_and_left(agent, asking):
    agent.on("after_submit", "open_dialog", "Allow this command? rm notes")
    result = asking.answer("Yes")
    assert (result.reason, result.activity) == ("answered", "blocked")
    assert agent.answers() == ["Yes"]


def test_a_stalled_agent_gets_one_key_and_no_enter(agent, asking):
    agent.stall()
    with timeout_counts_from_the_first_key():
        result = asking.answer("No", timeout=0.3)
    agent.resume()
    assert (result.outcome, result.reason) == ("unconfirmed", "no_effect")
    assert agent.keys() == ["Down"]


def test_a_swallowed_enter_is_not_repeated(agent, asking):
    agent.swallow_submit()
    assert asking.answer("Yes", timeout=0.3).outcome == "unconfirmed"
    assert agent.status().dialog
    assert agent.keys() == ["Enter"]


def test_yes_is_this_once_and_both_answers_are_logged(agent, asking):
    first = asking.read().dialog
    assert first.subject == "touch tool-ran"
    assert asking.answer(yes=True, expect=first.id).ok
    agent.order("open_dialog", "Allow this command? rm notes")
    assert asking.answer(no=True).ok
    assert agent.answers() == ["Yes", "No"]
    yes, no = fm_deliver.log(target=asking.target)
    assert (yes.reason, no.reason) == ("answered", "answered")
    assert first.id in yes.detail
    assert all(part in no.detail for part in ('"No"', "rm notes"))


@pytest.mark.parametrize("other", ["touch tool-ran /", "touch /tool-ran", "touch tool- ran", None])
def test_expect_presses_nothing_once_that_dialog_has_gone(agent, asking, other):
    seen = asking.read().dialog
    agent.order("open_dialog", f"Allow this command? {other}") if other else agent.close_dialog()
    until(lambda: asking.read().dialog != seen, "the change")
    result = asking.answer(yes=True, expect=seen.id)
    assert (result.exit_code, result.reason, agent.keys()) == (4, "dialog_changed", [])


@pytest.mark.parametrize(
    ("question", "choices"),
    [
        ("Allow this command? ls", ["Yes, always", "No, never"]),
        ("Pay for more?", ["Yes", "No"]),
    ],
)
def test_yes_and_no_take_nothing_lasting_and_no_other_kind(agent, pty_pane, question, choices):
    agent.order("open_dialog", question, choices)
    until(lambda: pty_pane.read().dialog, "the dialog")
    for way in ({"yes": True}, {"no": True}, {"text": "Yes"}):
        assert pty_pane.answer(**way).reason == "no_such_choice"
    assert agent.keys() == []


def test_after_a_failed_turn_only_a_label_answers(agent, asking, monkeypatch):
    log = SimpleNamespace(last=lambda: LogEvent(kind="failed"), pending_calls=tuple)
    monkeypatch.setattr(sys.modules[label_for.__module__], "bound_log", lambda *_: log)
    for way in ({"yes": True}, {"no": True}):
        assert asking.answer(**way).reason == "no_such_choice"
    assert agent.keys() == []
    assert asking.answer("No").ok


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("You have hit your session limit.", "no_such_choice"),
        ("This turns on extra usage.", "no_such_choice"),
        ("This reads your notes.", "answered"),
    ],
)
@pytest.mark.parametrize("way", ["yes", "no"])
def test_words_about_a_limit_rule_out_yes_and_no(agent, asking, monkeypatch, words, reason, way):
    rules = asking._place.registry.harnesses["practice"].dialogs
    limit = HARNESSES["claude"].dialogs["permission"].by_label_only
    monkeypatch.setitem(rules, "permission", replace(rules["permission"], by_label_only=limit))
    agent.order("open_dialog", f"Allow this command? {words}")
    until(lambda: (seen := asking.read().dialog) and seen.subject == words, "the dialog")
    assert asking.answer(**{way: True}).reason == reason
    assert bool(agent.keys()) == (reason == "answered")


def test_several_words_are_one_label(agent, asking):
    assert asking.answer(["Yes,", "and"]).ok
    assert agent.answers()[0].startswith("Yes, and")


def test_anything_but_one_usable_answer_is_refused(agent, asking):
    for way in (
        {},
        {"yes": True, "no": True},
        {"choice": "No", "yes": True},
        {"yes": "no"},
        {"yes": True, "expect": ""},
        *({"text": text} for text in ("a\nb", "x" * 501)),
    ):
        assert asking.answer(**way).reason == "bad_argument"
    assert agent.keys() == []


def test_an_answer_is_not_the_panes_latest_message(agent, pty_pane):
    sent = pty_pane.send("hello")
    agent.open_dialog()
    until(lambda: pty_pane.read().dialog, "the dialog")
    assert pty_pane.answer(yes=True).ok
    journal = Setup().journal
    assert journal.latest_in(journal.get(sent.id).pane).receipt.id == sent.id
