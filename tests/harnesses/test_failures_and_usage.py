"""Why a turn failed, which model is in use, and where a conversation has gone."""

import json
import os
from datetime import datetime

import pytest

from fm_deliver.plugin import Usage
from fm_deliver_harnesses.logs._failures import failed
from tests.harnesses.recordings import RECORDED, log_of, reader, recorded_log, told, write
from tests.harnesses.test_finding_logs import CWD, ID, SINCE, agent, conversation, offered, put
from tests.harnesses.test_log_events import lines

STAMP = "2026-12-29T10:00:00+00:00"
NOW = datetime.fromisoformat(STAMP).timestamp()


@pytest.mark.parametrize(
    ("text", "cause", "wait"),
    [
        ("You've hit your limit · resets 3pm (UTC)", "rate_limit", 5 * 3600 + 60),
        ("You've hit your 5-hour limit · resets 9:30am (Europe/Paris)", "rate_limit", 81060),
        ("You've hit your weekly limit · resets Jan 2, 10am (UTC)", "rate_limit", 4 * 86400 + 60),
        ("You've hit your limit · resets 3pm (No/Where)", "rate_limit", None),
        ('429: {"message":"Please try again in 1m30.5s."}', "rate_limit", 90.5),
        ("Usage limit reached. Try again in ~42 min.", "rate_limit", 42 * 60),
        ('429: {"code":"insufficient_quota"}', "other", None),
        ("API error (status 503 Service Unavailable): Overloaded", "overloaded", None),
        ("Unauthorized (401) from http://127.0.0.1:429/v1", "login", None),
        ("400: This model's maximum context length is 200000 tokens.", "context_full", None),
        ("No such tool after 500 ms", "other", None),
        ("Connection error.", "overloaded", None),
        ("[API Error: exception TypeError: fetch failed sending request]", "overloaded", None),
        ("API Error: Unable to connect to API (ECONNRESET)", "overloaded", None),
        ("stream disconnected before completion: error sending request", "overloaded", None),
        ("terminated", "overloaded", None),
        ("Unable to connect to API: Self-signed certificate detected", "other", None),
        ("400 The tool's connection failed", "other", None),
    ],
)
def test_a_failure_in_words(text, cause, wait):
    event = failed(text, NOW)
    assert (event.cause, event.retry_at) == (cause, wait and NOW + wait)


@pytest.mark.parametrize("name", RECORDED)
def test_a_recorded_expired_login(name, tmp_path):
    events, _ = recorded_log(name, tmp_path, "failures").after(0)
    assert "login" in [event.cause for event in events]


def test_pi_has_failed_once_no_further_attempt_follows(tmp_path):
    last = recorded_log("pi", tmp_path, "failures").last()
    assert (last.kind, last.cause) == ("failed", "rate_limit")


def claude_answer(model, **more):
    usage = {"input_tokens": 3, "cache_read_input_tokens": 900, "cache_creation_input_tokens": 97}
    message = {"model": model, "usage": usage, "content": []}
    return {"type": "assistant", "timestamp": STAMP, "message": message, **more}


def test_claudes_context_has_its_cached_part_and_no_subagents(tmp_path):
    others = claude_answer("small", isSidechain=True), claude_answer("<synthetic>")
    log = log_of("claude", tmp_path, lines(claude_answer("large"), *others))
    assert log.usage() == Usage(model="large", context_tokens=1000)
    assert log.chosen_model(0, "opusplan") is None


@pytest.mark.parametrize(
    ("used", "given", "chosen"),
    [("aa", None, None), ("ab", None, "lab/b"), ("bb", "x", "lab/b"), ("bb", "b:high", None)],
)
def test_a_model_counts_as_chosen_only_if_the_run_began_with_another(used, given, chosen, tmp_path):
    change = {"type": "model_change", "timestamp": STAMP, "provider": "lab"}
    log = log_of("pi", tmp_path, lines(*(change | {"modelId": model} for model in used)))
    assert log.chosen_model(NOW, given) == chosen
    assert log.chosen_model(NOW + 1, given) is None


def test_claudes_queue(tmp_path):
    assert recorded_log("claude", tmp_path).queued(0) == ["queued at end"]


def test_claude_is_followed_to_its_background_job(tmp_path):
    conversation("claude", tmp_path, "before")
    place, run = conversation("claude", tmp_path), {"startedAt": SINCE * 1000, "statusUpdatedAt": 1}
    parked = run | {"sessionId": "before", "status": "idle", "parkedJobId": "job"}
    put(tmp_path / f".claude/sessions/{os.getpid()}.json", parked)
    assert reader("claude").owned_by(agent(tmp_path)) is None
    job = run | {"sessionId": ID, "status": "waiting", "jobId": "job", "kind": "bg"}
    put(tmp_path / ".claude/sessions/1.json", job)
    assert reader("claude").owned_by(agent(tmp_path)).place == place
    status = reader("claude").status_of(agent(tmp_path))
    assert (status.activity, status.detached) == ("blocked", True)


def test_codex_keeps_its_thread_in_a_renamed_log(tmp_path):
    place = conversation("codex", tmp_path, f"{ID}_{ID.replace('0', '9')}")
    assert reader("codex")(place).session == ID


def test_an_older_codex_thread(tmp_path):
    said = [{"type": "user_message", "message": "hi"}, {"type": "agent_message", "message": "Yes."}]
    log = log_of("codex", tmp_path, lines(*({"type": "event_msg", "payload": p} for p in said)))
    assert told(log.after(0)[0]) == ["hi", "Yes."]


def test_pis_setting_moves_its_logs(tmp_path):
    put(tmp_path / ".pi/agent/settings.json", {"sessionDir": "~/talks"})
    place = write(tmp_path / "talks/a.jsonl", f"{json.dumps({'cwd': CWD})}\n".encode(), SINCE + 5)
    assert offered("pi", agent(tmp_path)) == [place]
