"""What is particular to oh-my-pi: its log, its dialog, and text that it would not pass on."""

import pytest

from fm_deliver.composer.read import read
from fm_deliver.delivery.message import payload_for
from fm_deliver.model.errors import InputError
from tests.composer.screens import EDGE_CASES, HARNESSES, load
from tests.harnesses.recordings import recorded_log, told


def test_a_turn_lasts_past_a_refused_tool_and_ends_at_an_interrupt_or_a_failure(tmp_path):
    said = told(recorded_log("omp", tmp_path).after(0)[0])
    assert said[6:9] == ["TOOL no", "Done.", "finished"]
    assert said[10:] == ["interrupted", "FAIL 401", "failed"]


def test_its_dialog_names_the_command():
    capture = load(EDGE_CASES / "strangers/omp/dialog-permission.ansi").capture
    dialog = read(capture, HARNESSES).dialog
    assert (dialog.choices, dialog.subject) == (("Approve", "Deny"), "touch made-by-tool.txt")


def test_text_that_it_would_run_in_a_shell_is_refused():
    with pytest.raises(InputError, match="omp would"):
        payload_for("!ls", HARNESSES["omp"], command=False)


@pytest.mark.parametrize("sent", ["\x85$ make", "\x85c", "done :)\x85", "f(a, 8)\x85 <3\x85 it"])
def test_text_that_it_would_act_on_or_rewrite_gains_white_space(sent):
    assert (
        payload_for(sent.replace("\x85", ""), HARNESSES["omp"], command=False).rstrip(" ") == sent
    )


@pytest.mark.parametrize("text", ["$HOME is unset", "call f(18) now", "see http://a.example now"])
def test_text_that_only_resembles_it_goes_in_as_it_is(text):
    assert payload_for(text, HARNESSES["omp"], command=False) == text
