"""Cline's log, which is one JSON document with a status beside it."""

import json
import os
import sqlite3
from contextlib import closing

import pytest

from fm_deliver.composer.read import read
from fm_deliver.delivery.echo import Echo, Pasted
from fm_deliver.plugin import Capture, Process, RunningAgent
from tests.composer.screens import HARNESSES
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


@pytest.mark.parametrize(
    ("client", "registered", "owned", "busy"),
    [
        (os.getpid(), 2000, True, True),
        (os.getpid(), 5, False, False),
        (1, 2000, False, False),
        (None, 2000, False, True),
    ],
    ids=["its own", "an earlier process's", "a neighbour's", "forgotten"],
)
def test_a_turn_in_the_shared_daemon(tmp_path, client, registered, owned, busy):
    data, daemon = tmp_path / ".cline/data", os.getppid()
    manifest = {"session_id": "id", "pid": daemon, "status": "running", "interactive": True}
    write(data / "sessions/id/id.json", json.dumps(manifest | {"cwd": "/demo"}).encode(), 3000)
    events = [("run.started", "id", {"clientId": "c"})]
    if client:
        events += [("hub.client.registered", None, {"clientId": "c", "metadata": {"pid": client}})]
    with closing(sqlite3.connect(write(data / "db/hub-events-hub.db", b""))) as hub, hub:
        hub.execute(
            "CREATE TABLE hub_events (sequence, event, session_id, envelope_json, created_at)"
        )
        for number, (event, session, payload) in enumerate(events):
            row = (number, event, session, json.dumps({"payload": payload}), registered * 1000)
            hub.execute("INSERT INTO hub_events VALUES (?, ?, ?, ?, ?)", row)
    processes = (Process(argv=("cline",), pid=os.getpid()),)
    agent = RunningAgent(processes=processes, cwd="/demo", env={"HOME": str(tmp_path)}, since=1000)
    status = reader("cline").status_of(agent)
    assert (bool(reader("cline").owned_by(agent)), bool(status and status.activity == "busy")) == (
        owned,
        busy,
    )


@pytest.mark.parametrize(
    ("start", "typed", "echo"),
    [
        ("x = [", "", Echo.WHOLE),
        ("a[0] ] [[", "", Echo.WHOLE),
        ("x", "[", Echo.AFTER_FOREIGN),
        ("x = [", "[", Echo.AFTER_FOREIGN),
        ("x = [", "hi ", Echo.AFTER_FOREIGN),
    ],
)
def test_a_chip_is_known_by_the_start_that_it_quotes(start, typed, echo):
    pasted = Pasted(f"{start}\n1\n2\n3\n4", HARNESSES["cline"].paste)
    assert pasted.compare(f"{typed}[{start} 1 2 3 4... Pasted +5 lines]", clipped=False) is echo


@pytest.mark.parametrize("column", [1, 26, 300])
def test_its_first_input_box_is_found_in_a_pane_of_any_width(column):
    rows = (" " * column + row for row in ("─" * 68, "❯ a draft", "─" * 68))
    capture = Capture(screen="\n".join(rows), cursor=(column + 9, 1), cursor_visible=True)
    assert read(capture, HARNESSES, "cline").text == "a draft"
