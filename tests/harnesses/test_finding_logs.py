"""Which logs a reader offers for an agent, and which it ties to the process."""

import json
import os
import sqlite3
from contextlib import closing
from hashlib import sha256

import pytest

from fm_deliver.plugin import Process, RunningAgent
from tests.harnesses.recordings import JSON_LINES, database, reader, recording, write

CWD = "/home/dev/demo"
SINCE = 1000
ID = "01a2b124-4862-7e23-8187-1beb0959f773"
DIGEST = sha256(CWD.encode()).hexdigest()[:12]
PLACES = {
    "claude": ".claude/projects/-home-dev-demo/{}.jsonl",
    "codex": ".codex/sessions/2026/12/26/rollout-2026-12-26T06-57-54-{}.jsonl",
    "pi": ".pi/agent/sessions/--home-dev-demo--/2026_{}.jsonl",
    "grok": ".grok/sessions/%2Fhome%2Fdev%2Fdemo/{}/updates.jsonl",
    "kimi": f".kimi-code/sessions/wd_demo_{DIGEST}/{{}}/agents/main/wire.jsonl",
    "gemini": ".gemini/tmp/demo/chats/session-{}.jsonl",
    "cursor": ".cursor/projects/home-dev-demo/agent-transcripts/{0}/{0}.jsonl",
}


def agent(home, cwd=CWD, since=SINCE, **env):
    processes = (Process(argv=("agent",), pid=os.getpid()),)
    return RunningAgent(processes=processes, cwd=cwd, env={"HOME": str(home), **env}, since=since)


def put(path, value):
    write(path, json.dumps(value).encode())


def conversation(name, home, session=ID, changed=SINCE + 5):
    put(home / ".gemini/projects.json", {"projects": {CWD: "demo"}})
    put(home / ".cursor/projects/home-dev-demo/.workspace-trusted", {"workspacePath": CWD})
    data = recording(name) if name in JSON_LINES else b""
    return write(home / PLACES[name].format(session), data, changed)


def offered(name, running):
    return [log.place for log in reader(name).candidates(running)]


@pytest.mark.parametrize("name", PLACES)
def test_only_this_directorys_newer_logs_are_offered(name, tmp_path):
    assert offered(name, agent(tmp_path)) == []
    conversation(name, tmp_path, "old", changed=SINCE - 60)
    place = conversation(name, tmp_path)
    assert offered(name, agent(tmp_path)) == [place]
    assert reader(name).owned_by(agent(tmp_path)) is None
    for other in ("/home/dev", "/home/dev-demo", "/home/dev/demo/sub"):
        assert offered(name, agent(tmp_path, other)) == []


def test_an_agents_own_variable_moves_its_logs(tmp_path):
    place = conversation("codex", tmp_path)
    assert offered("codex", agent("/nowhere", CODEX_HOME=str(tmp_path / ".codex"))) == [place]


def test_opencode_offers_no_old_foreign_or_subagents_conversation(tmp_path):
    assert offered("opencode", agent(tmp_path)) == []
    path = tmp_path / ".local/share/opencode/opencode.db"
    place = database(path)
    others = [("old", None, CWD, 1), ("sub", "ses", CWD, 2e12), ("far", None, "/home/dev", 2e12)]
    with closing(sqlite3.connect(path)) as db, db:
        db.executemany("INSERT INTO session VALUES (?, ?, ?, ?)", others)
    assert offered("opencode", agent(tmp_path)) == [place]


def test_subagents_logs_are_not_offered(tmp_path):
    place = conversation("codex", tmp_path)
    side = recording("codex").replace(b'"source":"cli"', b'"source":{"subagent":"review"}')
    write(tmp_path / place, side, SINCE + 5)
    put(
        (tmp_path / conversation("grok", tmp_path)).with_name("summary.json"),
        {"session_kind": "subagent"},
    )
    assert offered("codex", agent(tmp_path)) == offered("grok", agent(tmp_path)) == []


@pytest.mark.parametrize("name", ["claude", "grok"])
def test_a_record_of_the_pid_ties_unless_an_earlier_process_left_it(name, tmp_path):
    conversation(name, tmp_path, "neighbour")
    place, pid, started = conversation(name, tmp_path), os.getpid(), SINCE * 1000
    put(tmp_path / f".claude/sessions/{pid}.json", {"sessionId": ID, "startedAt": started})
    entry = {"session_id": ID, "pid": pid, "cwd": CWD, "opened_at": started}
    put(tmp_path / ".grok/active_sessions.json", [entry | {"pid": 1, "session_id": "n"}, entry])
    log = reader(name).owned_by(agent(tmp_path))
    assert (log.place, log.session) == (place, ID)
    assert reader(name).owned_by(agent(tmp_path, since=SINCE + 60)) is None


def test_codex_is_tied_by_its_open_log_until_it_starts_another_conversation(tmp_path):
    owned_by, running = reader("codex").owned_by, agent(tmp_path)
    other = ID.replace("0", "9")
    with open(conversation("codex", tmp_path)):
        assert owned_by(running).session == ID
        with open(write(tmp_path / f".codex/thread-writer-locks/{other}.lock", b"")):
            assert owned_by(running) is None
        with open(conversation("codex", tmp_path, other)):
            assert owned_by(running) is None


def test_grok_is_not_tied_while_it_has_two_conversations_loaded(tmp_path):
    entry = {"session_id": ID, "pid": os.getpid(), "cwd": CWD, "opened_at": SINCE * 1000}
    put(tmp_path / ".grok/active_sessions.json", [entry])
    own, other = (tmp_path / conversation("grok", tmp_path, name) for name in (ID, "other"))
    with own.with_name("events.jsonl").open("w"):
        assert reader("grok").owned_by(agent(tmp_path)).session == ID
        with other.with_name("events.jsonl").open("w"):
            assert reader("grok").owned_by(agent(tmp_path)) is None


def test_gemini_in_the_macos_sandbox_logs_under_the_cache(tmp_path):
    place = conversation("gemini", tmp_path / ".cache")
    assert offered("gemini", agent(tmp_path)) == []
    assert offered("gemini", agent(tmp_path, SANDBOX="sandbox-exec")) == [place]


def test_opencode_from_another_channel_is_found_beside_a_foreign_database(tmp_path):
    place = database(tmp_path / ".local/share/opencode/opencode-stable.db")
    write(tmp_path / ".local/share/opencode/opencode-dev.db", b"")
    assert offered("opencode", agent(tmp_path)) == [place]


def test_cursor_in_a_moved_folder_is_read_without_its_additions(tmp_path):
    said = {
        "user": "<user_query>\nIs </user_query> a tag?\n</user_query>\n<note>later</note>",
        "assistant": "Yes.\n\n[REDACTED]",
    }
    records = (
        {"role": role, "message": {"content": [{"type": "text", "text": text}]}}
        for role, text in said.items()
    )
    data = "".join(f"{json.dumps(record)}\n" for record in records).encode()
    write(tmp_path / conversation("cursor", tmp_path), data, SINCE + 5)
    running = agent("/nowhere", CURSOR_CONFIG_DIR=str(tmp_path / ".cursor"))
    [log] = reader("cursor").candidates(running)
    assert [event.text for event in log.after(0)[0]] == ["Is </user_query> a tag?", "Yes."]
