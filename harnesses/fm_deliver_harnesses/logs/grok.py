"""Grok Build: `sessions/DIRECTORY/ID/updates.jsonl`, and `active_sessions.json` for processes."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Self
from urllib.parse import quote

from fm_deliver.plugin import JsonLinesLog, LogEvent, Neighbours, Record, RunningAgent
from fm_deliver_harnesses.logs import _shared as shared

LOG = "updates.jsonl"


def _home(agent: RunningAgent) -> Path:
    return shared.folder(agent, "GROK_HOME", ".grok")


def _project(agent: RunningAgent, directory: str) -> Path:
    return _home(agent) / "sessions" / quote(directory, safe="")


def _is_reply(record: Record) -> bool:
    return bool(record["params"]["update"]["sessionUpdate"] == "agent_message_chunk")


def _is_main(log: str) -> bool:
    summary = shared.read_object(Path(log).with_name("summary.json"))
    return not str(summary.get("session_kind")).startswith("subagent")


class Log(JsonLinesLog):
    @classmethod
    def owned_by(cls, agent: RunningAgent) -> Self | None:
        active = shared.read_json(_home(agent) / "active_sessions.json")
        own = []
        for entry in active if isinstance(active, list) else ():
            match entry:
                case {"pid": pid, "session_id": str(session), "cwd": str(cwd), "opened_at": opened}:
                    fresh = shared.during(agent, shared.seconds(opened) or 0)
                    if fresh and pid in shared.pids(agent):
                        own.append(_project(agent, cwd) / session / LOG)
        return cls(str(own[0])) if len(own) == 1 and own[0].parent.is_dir() else None

    @classmethod
    def candidates(cls, agent: RunningAgent) -> Sequence[Self]:
        files = (session / LOG for session in _project(agent, agent.cwd).glob("*"))
        return [cls(log) for log in shared.changed(agent, files) if _is_main(log)]

    @property
    def session(self) -> str:
        return self.path.parent.name

    def events(self, record: Record, around: Neighbours) -> Iterator[LogEvent]:
        if _is_reply(record):
            return
        time = shared.seconds(record["params"].get("_meta", {}).get("agentTimestampMs"))
        # A reply comes in pieces, and is whole when something else follows.
        pieces = [r["params"]["update"]["content"] for r in takewhile(_is_reply, around.earlier())]
        yield from shared.reply("".join(piece.get("text", "") for piece in pieces[::-1]), time)
        match record["params"]["update"]:
            case {"sessionUpdate": "user_message_chunk", "_meta": {"hideFromScrollback": True}}:
                pass
            case {"sessionUpdate": "user_message_chunk", "content": {"text": text}}:
                yield LogEvent(kind="message", text=text, time=time)
            case {"sessionUpdate": "turn_completed", "stop_reason": "cancelled"}:
                yield LogEvent(kind="interrupted", time=time)
            case {"sessionUpdate": "turn_completed", "stop_reason": "error" | "rate_limit"} as end:
                text = end.get("agent_result") or end["stop_reason"]
                yield LogEvent(kind="failed", text=text, time=time)
            case {"sessionUpdate": "turn_completed"}:
                yield LogEvent(kind="finished", time=time)
