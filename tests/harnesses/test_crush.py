"""What is particular to Crush: its log, its attachments, and dialogs drawn over other text."""

import sqlite3
from contextlib import closing

import pytest

from fm_deliver.composer.read import read
from fm_deliver.delivery.echo import Echo, Pasted
from fm_deliver.delivery.message import payload_for, pieces_of
from fm_deliver.model.errors import InputError
from tests.composer.screens import EDGE_CASES, HARNESSES, load
from tests.harnesses.recordings import recorded_log, told

CRUSH = HARNESSES["crush"]


def reading_of(name):
    return read(load(EDGE_CASES / f"strangers/crush/{name}.ansi").capture, HARNESSES)


def test_a_turn_lasts_past_a_tool_and_ends_at_a_refusal_or_a_failure(tmp_path):
    log = recorded_log("crush", tmp_path)
    events, position = log.after(0)
    assert told(events) == [
        *("hello", "Done.", "finished", "TOOL yes", "Done.", "finished"),
        *("TOOL no", "interrupted", "FAIL 401", "failed"),
    ]
    assert (position, log.last(), events[-1].cause) == (log.end(), events[-1], "login")
    assert log.after(position) == ([], position)


def test_an_answer_that_can_still_change_is_left_for_later(tmp_path):
    log = recorded_log("crush", tmp_path)
    with closing(sqlite3.connect(log.place.rpartition("#")[0])) as database, database:
        database.execute("DELETE FROM messages WHERE rowid > 4")
    assert (log.end(), log.last().text) == (4, "TOOL yes")
    assert [call.text for call in log.pending_calls()] == ["touch made-by-tool.txt"]


def test_a_dialog_is_read_without_what_shows_beside_it():
    dialog = reading_of("dialog-permission").dialog
    assert (dialog.choices, dialog.selected) == (("Allow", "Allow for Session", "Deny"), 0)
    assert dialog.subject == "touch made-by-tool.txt"


def test_a_stale_letter_is_not_past_the_end_of_a_draft():
    assert reading_of("draft-stale-cell").layout.cursor_at_end


def test_a_stale_letter_is_told_from_a_persons_key():
    pasted = Pasted("two\nlines", CRUSH.paste)
    pasted.debris = reading_of("idle-stale-cell").layout.debris
    assert pasted.compare(f"two    {pasted.debris}\nlines", clipped=False) is Echo.WHOLE
    assert pasted.compare(f"two\nlines{pasted.debris}", clipped=False) is Echo.FOREIGN


@pytest.mark.parametrize("idle", [True, False])
def test_no_paste_is_long_enough_to_become_an_attachment(idle):
    text = "\n".join(map(str, range(500)))
    pieces = pieces_of(payload_for(text, CRUSH, command=False), CRUSH, idle=idle)
    assert ("".join(pieces), max(piece.count("\n") for piece in pieces)) == (text, 10)


def test_a_message_of_too_many_pieces_is_refused():
    with pytest.raises(InputError, match="at most 256 pastes"):
        payload_for("line\n" * 3000 + "end", CRUSH, command=False)
