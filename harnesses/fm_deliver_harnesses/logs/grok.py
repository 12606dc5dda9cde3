"""Grok Build: `sessions/DIRECTORY/ID/updates.jsonl`, and `active_sessions.json` for processes."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Self
from urllib.parse import quote

from fm_deliver.plugin import LogEvent, Neighbours, Record, RunningAgent, ToolCall
from fm_deliver_harnesses.logs import _hooks as hooks
from fm_deliver_harnesses.logs import _shared as shared
from fm_deliver_harnesses.logs._failures import failed
from fm_deliver_harnesses.logs._metered import Meter
from fm_deliver_harnesses.logs._withdrawn import WithdrawingLog

LOG = "updates.jsonl"
DIAGNOSTICS_TAIL = 1024 * 1024
# It also runs the hooks and the plugins of Claude Code and of Cursor.
HOOK_OR_PLUGIN = (
    r"(?im)user_?prompt_?submit|before_?submit_?prompt"
    r'|^\s*\[?plugins\b|"enabledPlugins"\s*:\s*\{[^}]*true'
)
SETTINGS = (
    *("hooks/*.json", "hooks.json", "settings.json", "settings.local.json"),
    *("config.toml", "managed_config.toml", "requirements.toml"),
    *("plugins/*/hooks/*.json", "plugins/*/plugin.json", "plugins/*/.*-plugin/plugin.json"),
)


def _home(agent: RunningAgent) -> Path:
    return shared.folder(agent, "GROK_HOME", ".grok")


def _project(agent: RunningAgent, directory: str) -> Path:
    return _home(agent) / "sessions" / quote(directory, safe="")


def _is_reply(record: Record) -> bool:
    match record:
        case {"params": {"update": {"sessionUpdate": "agent_message_chunk"}}}:
            return True
    return False


def _is_main(log: str) -> bool:
    summary = shared.read_object(Path(log).with_name("summary.json"))
    return not str(summary.get("session_kind")).startswith("subagent")


def _follows_prompt_hook(around: Neighbours) -> bool:
    updates = (record["params"]["update"] for record in around.earlier())
    last: Record = next((u for u in updates if u["sessionUpdate"] != "hook_annotation"), {})
    return last.get("event_name") == "user_prompt_submit"


class Log(WithdrawingLog):
    METERED = ('"modelId"', '"totalTokens"')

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
        # Its dashboard switches between loaded conversations and leaves that record as it was.
        files = shared.open_files(agent, ".jsonl")
        loaded = [path.with_name(LOG) for path in files if path.match("sessions/*/*/events.jsonl")]
        logs = {os.path.realpath(log) for log in (*own, *loaded) if _is_main(str(log))}
        if len(own) == len(logs) == 1 and own[0].parent.is_dir():
            return cls(str(own[0]))
        return None

    @classmethod
    def can_refuse(cls, agent: RunningAgent) -> bool:
        folders = [str(_home(agent)), "/etc/grok"]
        folders += [str(shared.home(agent) / name) for name in (".claude", ".cursor")]
        folders += hooks.in_projects(agent, ".grok", ".claude", ".cursor")
        return (
            hooks.in_arguments(agent, "--plugin-dir")
            or hooks.mention(HOOK_OR_PLUGIN, hooks.files(folders, *SETTINGS))
            or hooks.mention(r"\S", hooks.files([_home(agent)], "hooks-paths"))
            or any(hooks.files([_home(agent)], "installed-plugins/*/"))
            or hooks.has_profile("ai.x.grok")
        )

    @classmethod
    def candidates(cls, agent: RunningAgent) -> Sequence[Self]:
        files = (session / LOG for session in _project(agent, agent.cwd).glob("*"))
        return [cls(log) for log in shared.changed(agent, files) if _is_main(log)]

    @property
    def session(self) -> str:
        return self.path.parent.name

    def tool_calls(self, record: Record) -> Iterator[ToolCall]:
        time = shared.seconds(record["params"].get("_meta", {}).get("agentTimestampMs"))
        match record["params"]["update"]:
            case {"toolCallId": id, "status": "completed" | "failed"}:
                yield ToolCall(id=id, ended=True)
            case {"sessionUpdate": "tool_call", "toolCallId": id, "rawInput": arguments} as call:
                yield shared.call(id, call["title"], arguments, time)

    def meter(self, record: Record) -> Meter | None:
        meta = record["params"].get("_meta", {})
        time = shared.seconds(meta.get("agentTimestampMs"))
        match record["params"]["update"]:
            case {"_meta": {"modelId": model}}:
                return Meter(time, model)
            # A turn's usage adds up all its requests. For several, its own estimate has to do.
            case {"usage": {"modelCalls": 1, "inputTokens": tokens}}:
                return Meter(time, tokens=tokens)
        return Meter(time, tokens=meta.get("totalTokens"))

    def events(self, record: Record, around: Neighbours) -> Iterator[LogEvent]:
        # A resumed Grok closes the turn that a crash cut off. That is no end in this run.
        if _is_reply(record) or record["params"]["update"].get("stop_reason") == "interrupted":
            return
        meta = record["params"].get("_meta", {})
        time = shared.seconds(meta.get("agentTimestampMs"))
        # A reply comes in pieces, and is whole when something else follows.
        pieces = [r["params"]["update"]["content"] for r in takewhile(_is_reply, around.earlier())]
        yield from shared.reply("".join(piece.get("text", "") for piece in pieces[::-1]), time)
        match record["params"]["update"]:
            case {"sessionUpdate": "user_message_chunk", "_meta": {"hideFromScrollback": True}}:
                pass
            case {"sessionUpdate": "user_message_chunk", "content": {"_meta": {"bash_command": _}}}:
                pass
            case {"sessionUpdate": "user_message_chunk", "content": {"text": text}}:
                yield LogEvent(kind="message", text=text, time=time)
            case {"sessionUpdate": "turn_completed", "stop_reason": "cancelled"}:
                if meta.get("cancellationCategory") == "HookDenied" and _follows_prompt_hook(
                    around
                ):
                    words = meta.get("cancellationContext", {}).get("reason") or ""
                    yield LogEvent(kind="refused", text=words, time=time)
                else:
                    yield LogEvent(kind="interrupted", time=time)
            case {"sessionUpdate": "turn_completed", "stop_reason": "error" | "rate_limit"} as end:
                retry = next(around.earlier(), record)["params"]["update"]
                text = end.get("agent_result") or retry.get("reason") or end["stop_reason"]
                yield failed(text, time, status=429 if end["stop_reason"] == "rate_limit" else None)
            case {"sessionUpdate": "turn_completed"}:
                yield LogEvent(kind="finished", time=time)

    def withdrawn_at(self) -> float | None:
        home = self.path.parent.parent.parent.parent
        with (
            suppress(FileNotFoundError, ValueError),
            (home / "logs/unified.jsonl").open("rb") as file,
        ):
            file.seek(max(file.seek(0, os.SEEK_END) - DIAGNOSTICS_TAIL, 0))
            for line in reversed(file.readlines()):
                if b'"rewind_disposition":"rewound"' in line and self.session.encode() in line:
                    return shared.seconds(json.loads(line).get("ts"))
        return None
