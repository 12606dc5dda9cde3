"""Seeing what a dialog asks about, and answering just that one."""

import json

import pytest

import fm_deliver
from tests.live.asking import ASKING_TOOLS, asking, latest_request, question, running
from tests.live.lab import Lab

SECONDS = 60


def dialog_for(lab, *calls):
    lab.model.calls.extend(calls)
    assert lab.send("go on", wait=SECONDS, timeout=SECONDS).ok
    return lab.wait(lambda: (seen := lab.read().dialog) and seen.choices and seen, "a dialog")


def about(lab, command):
    def whole():
        seen = lab.read().dialog
        return seen and (seen.subject, seen.subject_cut) == (command, False) and seen

    return lab.wait(whole, f"a dialog about {command!r}")


def begin(lab):
    pane = fm_deliver.attach(lab.target)
    assert pane.ask("hello", wait=SECONDS, timeout=SECONDS).ok
    return pane


def done(result):
    assert result.reason == "answered", result
    return result


def approves_once_and_refuses(lab, pane):
    long = "\n".join(f"touch part{number}" for number in range(60))
    dialog_for(lab, running(lab, long), running(lab, "touch second"))
    first = about(lab, long)
    done(pane.answer(yes=True, expect=first.id, timeout=SECONDS))
    second = about(lab, "touch second")
    assert pane.answer(yes=True, expect=first.id).reason == "dialog_changed"
    done(pane.answer(no=True, expect=second.id, timeout=SECONDS))
    assert pane.wait(timeout=SECONDS).activity == "idle"
    assert (lab.agent.cwd / "part59").exists()
    assert not (lab.agent.cwd / "second").exists()
    details = [each.detail for each in fm_deliver.log() if each.reason == "answered"]
    assert [first.id in details[0], second.id in details[1]] == [True, True]


def answers_questions(lab, pane):
    def told(*words):
        """Each option is in the request once, as part of the call. An answer adds to that."""
        assert pane.wait(timeout=SECONDS).activity == "idle"
        body = json.dumps(latest_request(lab).body)
        return [body.count(word) - 2 * body.count(f"Take {word}") > 0 for word in words]

    several = lab.name != "codex"
    if not several:
        lab.keys("BTab")
        lab.wait_for("Plan mode")
    series = asking(
        lab,
        question(lab, "Which colour?", "ochre", "mauve"),
        question(lab, "Which trees?", "larch", "rowan", "alder", several=several),
        question(lab, "Which bird?", "egret", "finch"),
    )
    first = dialog_for(lab, series)
    assert (first.question, first.choices[:2]) == ("Which colour?", ("ochre", "mauve"))
    second = done(pane.answer(text="teal, 50% $dark", expect=first.id, timeout=SECONDS)).dialog
    trees = ["larch", "alder"] if several else ["alder"]
    third = done(pane.answer(trees, expect=second.id, timeout=SECONDS)).dialog
    assert done(pane.answer("finch", expect=third.id, timeout=SECONDS)).dialog is None
    assert all(told("teal, 50% $dark", *trees, "finch"))
    assert not any(told("ochre", "rowan", "egret"))

    dialog_for(lab, asking(lab, question(lab, "Which fish?", "bream", "tench", "chub", "dace")))
    assert done(pane.answer(text="a pike " * 40 + "perch", timeout=SECONDS)).dialog is None
    assert told("a pike " * 40 + "perch", "bream") == [True, False]
    if several:
        dialog_for(lab, asking(lab, question(lab, "Which nuts?", "pecan", "hazel", several=True)))
        assert done(pane.answer("hazel", timeout=SECONDS)).dialog is None
        assert told("hazel", "pecan") == [True, False]


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=() if name == "claude" else pytest.mark.soak)
        for name in ASKING_TOOLS
    ],
)
def test_yes_no_words_and_several_choices_reach_the_model(name):
    with Lab(name, size=(100, 30)) as lab, lab.home.as_user():
        pane = begin(lab)
        approves_once_and_refuses(lab, pane)
        answers_questions(lab, pane)


@pytest.mark.soak
@pytest.mark.parametrize(("name", "trials"), [("claude", 20), ("codex", 20), ("opencode", 10)])
def test_expect_never_approves_the_dialog_after_the_one_that_a_person_answered(name, trials):
    with Lab(name) as lab, lab.home.as_user():
        pane = begin(lab)
        commands = [f"touch file{number}" for number in range(trials + 1)]
        dialog_for(lab, *(running(lab, command) for command in commands))
        for number in range(trials):
            seen = about(lab, commands[number])
            lab.settle(quiet=1, limit=1)  # Claude takes no key sooner.
            lab.keys("Enter")
            about(lab, commands[number + 1])
            assert pane.answer(yes=True, expect=seen.id).reason == "dialog_changed"
            assert not (lab.agent.cwd / f"file{number + 1}").exists()
        assert about(lab, commands[-1])
        assert not [each for each in fm_deliver.log() if each.reason == "answered"]


@pytest.mark.soak
@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_short_pane_has_the_whole_command_and_a_no(name):
    with Lab(name) as lab, lab.home.as_user():
        pane = begin(lab)
        lab.server.run("resize-window", "-t", lab.pane, "-x", "60", "-y", "15")
        dialog_for(lab, running(lab, "touch small"))
        done(pane.answer(no=True, expect=about(lab, "touch small").id, timeout=SECONDS))
        assert pane.wait(timeout=SECONDS).activity == "idle"
        assert not (lab.agent.cwd / "small").exists()
