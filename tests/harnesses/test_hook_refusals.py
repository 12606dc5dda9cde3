"""What the readers make of a prompt hook's refusal."""

import pytest

from fm_deliver.plugin import json_lines
from tests.harnesses.recordings import log_of, reader, recorded_log, recording, told, write
from tests.harnesses.test_log_events import DONE, lines, up_to

NO, WORDS = "refused", "Not on my watch"
TURNS = {
    "claude": [
        *(NO, "HOLD hello", *DONE, NO, NO, NO, "SLOW 60", *DONE),
        *("HOLD queued ok", *DONE, "last one", *DONE),
    ],
    "codex": ["hello", *DONE, "SLOW 60", *DONE, NO, "queued ok", *DONE],
    "gemini": [NO, "HOLD hello", *DONE, NO, NO, NO, "SLOW 60", *DONE, NO, "last one", *DONE],
    "grok": [
        *(NO, "HOLD hello", *DONE, "HALT c", *DONE, NO),
        *("SLOW 60", *DONE, NO, "last one", *DONE),
    ],
    "kimi": [
        *("hello", *DONE, "HALT c", *DONE, "SLOW 60", *DONE, NO, "queued ok\n\nafter", *DONE),
        *("next", *DONE, "BLOCK b", *DONE, "typedlast one", *DONE),
    ],
}


@pytest.mark.parametrize("name", TURNS)
def test_a_refusal_is_neither_a_message_nor_a_turn(name, tmp_path):
    events, _ = recorded_log(name, tmp_path, "hooks").after(0)
    assert told(events) == TURNS[name]
    assert {e.text for e in events if e.kind == NO} == {"" if name == "codex" else WORDS}
    assert all(event.time > 1.7e9 for event in events)


@pytest.mark.parametrize("name", ["codex", "grok", "kimi"])
def test_a_refusal_is_the_last_event_until_the_next_message(name, tmp_path):
    seen, data = [], b""
    for line in recording(name, "hooks").splitlines(keepends=True):
        data += line
        last = log_of(name, tmp_path, data).last()
        if last and last not in seen:
            seen.append(last)
    assert told(e for e in seen if e.kind != "reply") == [t for t in TURNS[name] if t != "Done."]


def test_gemini_is_given_time_to_say_that_a_message_was_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr("fm_deliver_harnesses.logs.gemini.STOP_TIME", 3600)
    path = tmp_path / "log.jsonl"
    log = reader("gemini")(write(path, up_to("gemini", b"HALT this", "hooks"), changed=None))
    events, position = log.after(0)
    assert "HALT this" not in told(events)
    write(path, up_to("gemini", b"execution stopped", "hooks"), changed=None)
    assert told(log.after(position)[0]) == told([log.last()]) == [NO]


def test_claudes_message_is_not_held_back(tmp_path, monkeypatch):
    monkeypatch.setattr(json_lines, "SETTLING_TIME", 3600)
    path = write(tmp_path / "log.jsonl", up_to("claude", b"HOLD hello", "hooks"), changed=None)
    assert told(reader("claude")(path).after(0)[0]) == [NO, "HOLD hello"]


def test_claudes_notice_alone_gives_the_words_without_the_prompt(tmp_path):
    notice = "UserPromptSubmit operation blocked by hook:\nNo.\nNever.\n\nOriginal prompt: secret"
    data = lines({"type": "system", "subtype": "informational", "content": notice})
    last = log_of("claude", tmp_path, data).last()
    assert (last.kind, last.text) == (NO, "No.\nNever.")


@pytest.mark.parametrize(
    ("note", "then"),
    [
        ({"type": "info", "content": "Agent execution stopped: Again"}, []),
        ({"type": "warning", "content": "Agent execution blocked: Again"}, ["Again"]),
    ],
)
def test_geminis_hook_on_a_reply_refuses_no_message(note, then, tmp_path):
    sent_on = ({"type": "user", "content": [{"text": text}]} for text in then)
    data = up_to("gemini", b'"Done."') + lines(note, *sent_on)
    assert told(log_of("gemini", tmp_path, data).after(0)[0]) == ["hello", *DONE, *then]


def test_groks_hook_on_a_tool_refuses_no_message(tmp_path):
    data = up_to("grok", b"HookDenied", "hooks").replace(b"user_prompt_submit", b"pre_tool_use")
    assert told(log_of("grok", tmp_path, data).after(0)[0]) == ["interrupted"]
