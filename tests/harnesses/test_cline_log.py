"""Cline's log, which is one JSON document with a status beside it."""

import json

import pytest

from tests.harnesses.recordings import FOLDER, reader, told, write

MESSAGES = json.loads((FOLDER / "cline-turns.json").read_bytes())["messages"]
DONE = ("Done.", "finished")


def log_of(folder, count=None, status="idle"):
    write(folder / "id/id.json", json.dumps({"status": status}).encode())
    messages = json.dumps({"messages": MESSAGES[:count]}).encode()
    return reader("cline")(write(folder / "id/id.messages.json", messages))


def test_a_recorded_conversation(tmp_path):
    log = log_of(tmp_path)
    events, position = log.after(0)
    assert told(events) == [
        *("hello", *DONE, "TOOL yes", *DONE, "TOOL no", *DONE),
        *("SLOW 60 a", "interrupted", "STALL 60 a", "interrupted"),
        *("FAIL 401", "failed", "TOOL x", *DONE),
    ]
    assert log.after(position) == ([], position)


def test_a_turn_runs_before_its_message_is_written(tmp_path):
    assert log_of(tmp_path, 2).last().kind == "finished"
    assert log_of(tmp_path, 2, "running").last().kind == "reply"


def test_a_call_is_pending_while_its_dialog_waits(tmp_path):
    log = log_of(tmp_path, 4, "pending")
    assert [call.text for call in log.pending_calls()] == ["touch made-by-tool.txt"]
    assert log.last().kind == "message"
    assert not log_of(tmp_path, 5, "running").pending_calls()


def test_an_interrupt_is_told_once(tmp_path):
    events, position = log_of(tmp_path, 11).after(0)
    assert events[-1].kind == "interrupted"
    assert log_of(tmp_path, 11, "running").after(position) == ([], position)
    assert told(log_of(tmp_path, 12).after(position)[0]) == ["STALL 60 a", "interrupted"]


def test_a_half_written_log_is_not_an_empty_one(tmp_path):
    with pytest.raises(OSError, match="half-written"):
        reader("cline")(write(tmp_path / "id/id.messages.json", b'{"messages": [{')).end()
