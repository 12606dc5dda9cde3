"""What people read is in their words, and the commands that it advises can be pasted."""

import ast
import re

import pytest

from fm_deliver.delivery.details import detail_for
from fm_deliver.delivery.progress import Verdict
from fm_deliver.model.obstacles import summary
from fm_deliver.model.reading import Dialog, Reading
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import with_target
from fm_deliver.model.result import Result
from tests.support.needs import ROOT
from tests.support.sentences import sentences

PRIVATE = re.compile(
    r"(?i)(?<![\w`.])(?:mend(?:s|ed|ing)?|composers?|anew|ties?|couriers?|sights?)(?![\w`=]|\.\w)"
)
"""Users say "fix", "input box" and "again". A field, a code or a key may still have such a name."""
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


def private_words_in(path):
    source = path.read_text(encoding="utf-8")
    found = sentences(ast.parse(source)) if PRIVATE.search(source) else ()
    return [(path.name, text) for text in found if PRIVATE.search(text)]


def test_no_message_uses_a_word_that_only_the_source_knows():
    folders = (ROOT / name for name in ("core", "backends", "harnesses"))
    paths = [path for folder in folders for path in folder.rglob("*.py")]
    assert paths
    assert [found for path in paths for found in private_words_in(path)] == []


def test_no_reason_is_explained_in_such_a_word():
    assert PRIVATE.findall((ROOT / "docs/reference/codes.md").read_text(encoding="utf-8")) == []


def test_the_search_finds_a_private_word_only_in_a_message(tmp_path):
    path = tmp_path / "sample.py"
    path.write_text('"""The composer."""\nx = f"{a} Mend that."\ny = "Set `composer.frames` now."')
    assert private_words_in(path) == [("sample.py", "X Mend that.")]
