"""What each reader makes of a conversation."""

import json
import time

import pytest

from fm_deliver.plugin import json_lines
from tests.harnesses.recordings import (
    RECORDED,
    log_of,
    reader,
    recorded_log,
    recording,
    told,
    write,
)

PASTE = "\n".join(f"line {n} of a paste that is long enough" for n in range(40))
DONE = ["Done.", "finished"]
STOP = "interrupted"
TOOL, BESIDE = "SLOW 60 TOOL one", "queued beside tool"
EARLY, LATE = "SLOW 60 early", "STALL 60 late"
START = ["hello", *DONE, "SLOW 60 two", *DONE, "queued at end", *DONE, PASTE, *DONE]
STEERED = [TOOL, BESIDE, *DONE]
QUEUED = [TOOL, *DONE, BESIDE, *DONE]
# Each recording ends with a shell command and with compacting, which are no messages.
TURNS = {
    "claude": [*START, EARLY, LATE, "Done.", STOP, *STEERED, "TOOL no", STOP, *DONE],
    "codex": [
        *("hello", *DONE, "SLOW 60 two", "queued at end", *DONE, PASTE, *DONE),
        *(EARLY, STOP, LATE, STOP, *STEERED, "TOOL no", STOP, "finished", "finished"),
    ],
    "pi": [*START, EARLY, STOP, LATE, "Done.", STOP, *STEERED],
    "grok": [*START, EARLY, LATE, "Done.", STOP, *QUEUED, "TOOL no", *DONE, "finished"],
    "kimi": [*START, EARLY, STOP, LATE, "Done.", STOP, *QUEUED, "TOOL no", *DONE],
    "gemini": [*START, EARLY, STOP, LATE, STOP, *QUEUED, "TOOL no", STOP],
    "opencode": [
        *START[:-3],
        f"{PASTE} ",
        *DONE,
        *(EARLY, STOP, LATE, "Done.", STOP, *STEERED, "TOOL no", STOP),
    ],
}


def lines(*records):
    return b"".join(json.dumps(r, separators=(",", ":")).encode() + b"\n" for r in records)


def up_to(name, text, kind="turns"):
    data = recording(name, kind)
    return data[: data.index(b"\n", data.index(text)) + 1]


@pytest.mark.parametrize("name", RECORDED)
def test_a_recorded_conversation(name, tmp_path):
    log = recorded_log(name, tmp_path)
    events, position = log.after(0)
    assert told(events) == TURNS[name]
    assert all(event.time > 1.7e9 for event in events)
    assert (position, log.last()) == (log.end(), events[-1])
    assert log.after(position) == ([], position)


def test_copilots_turn_lasts_past_a_tool_and_ends_at_a_refusal_or_a_failure(tmp_path):
    assert told(recorded_log("copilot", tmp_path).after(0)[0]) == [
        *("hello", *DONE, "TOOL yes", *DONE),
        *("TOOL no", STOP, "FAIL 401", "failed"),
    ]


def test_a_refused_tool_ends_kilos_turn(tmp_path):
    assert told(recorded_log("kilo", tmp_path).after(0)[0]) == ["TOOL a", STOP]


@pytest.mark.parametrize("name", RECORDED)
def test_an_expired_login_is_named(name, tmp_path):
    events, _ = recorded_log(name, tmp_path, "failures").after(0)
    assert told(events[:5]) == ["anew", *DONE, "FAIL 401", "failed"]
    assert "The login has expired." in events[4].text


@pytest.mark.parametrize("name", ["claude", "codex", "grok"])
def test_a_rate_limit_is_named(name, tmp_path):
    last = recorded_log(name, tmp_path, "failures").last()
    assert last.kind == "failed"
    assert "429" in last.text


@pytest.mark.parametrize("name", ["pi", "gemini", "opencode"])
def test_a_turn_runs_while_the_agent_retries(name, tmp_path, monkeypatch):
    monkeypatch.setattr("fm_deliver_harnesses.logs.pi.LONGEST_PAUSE", float("inf"))
    assert told([recorded_log(name, tmp_path, "failures").last()]) == ["FAIL 429"]


@pytest.mark.parametrize(
    ("name", "kind", "text", "end"),
    [("gemini", "turns", b'"Done."', "finished"), ("pi", "failures", b'"error"', "failed")],
)
def test_an_end_waits_for_a_record_that_may_undo_it(name, kind, text, end, tmp_path, monkeypatch):
    monkeypatch.setattr(json_lines, "SETTLING_TIME", 3600)
    data, path = up_to(name, text, kind), tmp_path / "log.jsonl"
    log = reader(name)(write(path, data, changed=None))
    events, position = log.after(0)
    assert events[-1].kind == log.last().kind == "message"
    write(path, data)
    assert log.after(position)[0][-1].kind == log.last().kind == end


def test_geminis_text_before_a_tool_call_ends_nothing(tmp_path):
    data = up_to("gemini", b'"success"').replace(b'"content":""', b'"content":"First."')
    assert told(log_of("gemini", tmp_path, data).after(0)[0])[-2:] == [TOOL, "First."]


def test_groks_pieces_make_one_reply(tmp_path):
    message, piece, end = recording("grok").splitlines(keepends=True)[:3]
    data = message + piece.replace(b"Done.", b"All ") + piece + end
    assert told(log_of("grok", tmp_path, data).after(0)[0]) == ["hello", "All Done.", "finished"]


def test_claudes_wrapping_of_a_paste_is_undone(tmp_path):
    wrapped = (
        'see \n\n<pasted_content id="8d">\n<\\/pasted_content>\n</pasted_content id="8d">\n\n ok'
    )
    log = log_of("claude", tmp_path, lines({"type": "user", "message": {"content": wrapped}}))
    assert log.last().text == "see </pasted_content> ok"


def claude_status(folder, status, at):
    run = {"sessionId": "log", "status": status, "statusUpdatedAt": at * 1000}
    write(folder / "home/sessions/sessions/1.json", lines(run))


def withdraw(name, folder, at):
    if name == "claude":
        return claude_status(folder, "idle", at)
    record = {"ts": at * 1000, "sid": "id", "ctx": {"rewind_disposition": "rewound"}}
    return write(folder / "home/logs/unified.jsonl", lines(record))


@pytest.mark.parametrize("name", ["claude", "grok"])
def test_a_message_that_was_taken_back_ends_once(name, tmp_path, monkeypatch):
    log = log_of(name, tmp_path, up_to(name, EARLY.encode()))
    position, sent = log.end(), log.last().time
    monkeypatch.setattr(time, "time", lambda: sent + 60)
    withdraw(name, tmp_path, sent - 1)
    assert log.last().kind == "message"
    withdraw(name, tmp_path, sent + 1)
    events, position = log.after(position)
    assert told(events) == told([log.last()]) == [STOP]
    assert log.after(position) == ([], log.end())
    write(log.path, up_to(name, LATE.encode()))
    assert told(log.after(position)[0]) == [LATE]


@pytest.mark.parametrize(("status", "later"), [("busy", 60), ("waiting", 60), ("idle", 1.2)])
def test_claude_is_given_time_to_log_its_reply(status, later, tmp_path, monkeypatch):
    log = log_of("claude", tmp_path, up_to("claude", EARLY.encode()))
    sent = log.last().time
    monkeypatch.setattr(time, "time", lambda: sent + later)
    claude_status(tmp_path, status, sent + 1)
    assert log.last().kind == "message"


def test_cursor_as_others_describe_it(tmp_path):
    def turn(text):
        query = [{"type": "text", "text": f"<user_query>\n{text}\n</user_query>"}]
        return lines(
            {"role": "user", "message": {"content": query}},
            {"role": "assistant", "message": {"content": [{"type": "text", "text": "Done."}]}},
        )

    log = log_of(
        "cursor", tmp_path, turn("one") + lines({"type": "turn_ended", "status": "success"})
    )
    events, position = log.after(0)
    assert told(events) == ["one", *DONE]
    write(log.path, turn("one") + turn("two") + lines({"type": "turn_ended", "status": "aborted"}))
    assert told(log.after(position)[0]) == ["two", "Done.", STOP]


def test_the_turn_that_a_resumed_grok_closes_has_not_finished(tmp_path):
    updates = (
        {"sessionUpdate": "user_message_chunk", "content": {"text": "hello"}},
        {"sessionUpdate": "agent_message_chunk", "content": {"text": "I will"}},
        {"sessionUpdate": "turn_completed", "stop_reason": "interrupted"},
    )
    path = tmp_path / "updates.jsonl"
    path.write_bytes(lines(*({"params": {"update": update}} for update in updates)))
    assert reader("grok")(str(path)).last().kind == "message"


def test_gemini_withdraws_a_message_that_fails_unanswered(tmp_path):
    message = {"id": "1", "type": "user", "content": "hello"}
    call = {"id": "2", "type": "gemini", "content": "", "toolCalls": [{}]}
    error = {"id": "3", "type": "error", "content": "[API Error: 500]"}
    assert log_of("gemini", tmp_path, lines(message, error)).last().withdrawn == "hello"
    assert log_of("gemini", tmp_path, lines(message, call, error)).last().withdrawn == ""
