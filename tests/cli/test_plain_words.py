"""What people read is in their words, and the commands that it advises can be pasted."""

import pytest

from fm_deliver.delivery.details import detail_for
from fm_deliver.delivery.progress import Verdict
from fm_deliver.model.obstacles import summary
from fm_deliver.model.reading import Dialog, Reading
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import with_target
from fm_deliver.model.result import Result

TRUST = Dialog(kind="trust")


def reading(activity="idle", reason=Reason.EMPTY, harness="claude", **more):
    return Reading(harness=harness, composer="unknown", activity=activity, reason=reason, **more)


@pytest.mark.parametrize(
    ("seen", "said"),
    [
        (reading(), "claude is idle. The input box is empty."),
        (reading("busy", Reason.DRAFT), "claude is busy. There is a draft in the input box."),
        (
            reading("blocked", Reason.DIALOG, dialog=TRUST),
            "claude is blocked. A trust dialog is open.",
        ),
        (reading("unknown"), "claude may be idle or busy. The input box is empty."),
        (reading("unknown", Reason.NO_AGENT, None), "No known agent runs there."),
    ],
)
def test_a_reading_is_told_in_sentences(seen, said):
    assert summary(seen) == said


def test_a_refusal_says_what_happened_that_nothing_was_sent_and_what_to_run():
    seen = reading("blocked", Reason.DIALOG, dialog=TRUST, target="tmux:%3")
    assert detail_for(Verdict("deferred", Reason.DIALOG), "id", seen) == (
        "A trust dialog is open. Nothing was sent. "
        "Read it with `fm-deliver state tmux:%3`, answer it, then try again."
    )


def test_a_result_names_its_own_pane_in_the_command_that_it_advises():
    detail = "Run `fm-deliver queue resume TARGET`."
    result = Result(outcome="failed", reason=Reason.PAUSED, target="tmux:%3", detail=detail)
    assert result.detail == "Run `fm-deliver queue resume tmux:%3`."


def test_the_target_is_quoted_and_fills_in_nothing_but_commands():
    detail = "Chose 'Set TARGET'. See `fm-deliver peek TARGET`."
    filled = with_target(detail, r"zellij:a b\1:2")
    assert filled == r"Chose 'Set TARGET'. See `fm-deliver peek 'zellij:a b\1:2'`."
