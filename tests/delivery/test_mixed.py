"""What a person has in the composer, and where their cursor is, once ours has been taken out."""

import pytest

from fm_deliver.delivery.machine import STEADY_SECONDS, Machine
from fm_deliver.delivery.progress import Verdict
from fm_deliver.model.delivery_rules import SubmitRules
from fm_deliver.model.harness import Harness
from fm_deliver.model.request import Terms
from fm_deliver.model.screen_rules import ComposerRules
from tests.delivery.world import empty, pending

TEXT = "Run the tests."


class Editor:
    """A composer that draws a tab as a space, and a send that has just pasted into it."""

    def __init__(self, *, late_right=False, **submit):
        composer = ComposerRules(arrows=True, late_right=late_right)
        harness = Harness(name="model", composer=composer, submit=SubmitRules(**submit))
        self.machine = Machine(TEXT, Terms(wait=0, timeout=30), {"model": harness}, 0)
        self.before = self.after = ""
        self.late_right, self.now = late_right, 0
        self.look()

    def look(self):
        self.now += STEADY_SECONDS / 4
        shown = (self.before + self.after).replace("\t", " ")
        reading = pending(shown, cursor_at_end=not self.after) if shown else empty()
        action = self.machine.decide(reading, self.now)
        if action and not isinstance(action, Verdict):
            self.before += "".join(action.pieces)
            self.press(action.keys)
            self.machine.wrote(action, self.now)
        return action

    def press(self, keys):
        ignores_right = self.late_right and not self.after
        for key in keys:
            if key == "Left":
                self.before, self.after = self.before[:-1], self.before[-1:] + self.after
            elif key == "Right" and not ignores_right:
                self.before, self.after = self.before + self.after[:1], self.after[1:]
            elif key == "Backspace":
                self.before = self.before[:-1]

    def finish(self):
        while not isinstance(verdict := self.look(), Verdict):
            pass
        assert (verdict.outcome, verdict.reason) == ("deferred", "foreign_text")
        return self.before, self.after


@pytest.mark.parametrize("late_right", [False, True])
@pytest.mark.parametrize(("head", "tail"), [("", "QWX"), ("Q", "WX"), ("QWX", "")])
def test_the_cursor_is_back_at_the_end(late_right, head, tail):
    editor = Editor(late_right=late_right)
    editor.before = head + editor.before + tail
    assert editor.finish() == ("QWX", "")


def test_the_cursor_is_sent_back_only_once():
    editor = Editor(late_right=True)
    editor.before += "QWX"
    while not editor.after:
        editor.look()
    ignored = []
    editor.press = ignored.extend
    assert (editor.finish(), ignored) == (("", "QWX"), ["Right"] * 3)


def typed_with_the_submit_key(frames, **rules):
    editor = Editor(**rules)
    assert editor.look().keys == (rules["key"],)
    for frame in frames:
        editor.before += frame
        editor.look()
    return editor.finish()


@pytest.mark.parametrize("late_right", [False, True])
@pytest.mark.parametrize(("key", "blank"), [("Tab", "\t"), ("Enter", "\n")])
@pytest.mark.parametrize(
    ("frames", "draft"),
    [
        (["Q{}WX"], "QWX"),
        (["QWX{}"], "QWX"),
        (["{}Q", "WX"], "QWX"),
        (["s", "{}", "o and then "], "so and then "),
    ],
)
def test_a_submit_key_that_became_text_goes_too(late_right, key, blank, frames, draft):
    frames = [frame.format(blank) for frame in frames]
    rules = {"key": key, "typed_after_a_key": True, "late_right": late_right}
    assert typed_with_the_submit_key(frames, **rules) == (draft, "")


@pytest.mark.parametrize(
    ("key", "typed", "frames"),
    [
        ("Tab", True, ["a b\tc"]),
        ("Tab", True, ["a\tb", "\nc"]),
        ("Enter", True, ["a b"]),
        ("Enter", True, ["\na", "\nb"]),
        ("Tab", False, ["a b"]),
        ("Enter", False, ["a\nb"]),
    ],
)
def test_a_blank_that_may_be_the_persons_stays(key, typed, frames):
    left = typed_with_the_submit_key(frames, key=key, typed_after_a_key=typed)
    assert left == ("".join(frames), "")
