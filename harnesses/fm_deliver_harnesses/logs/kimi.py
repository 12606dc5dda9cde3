"""Kimi Code: `sessions/wd_NAME_HASH/ID/agents/main/wire.jsonl`. Nothing ties one to a process."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Self

from fm_deliver.plugin import LogEvent, Neighbours, Record, RunningAgent, ToolCall
from fm_deliver_harnesses.logs import _hooks as hooks
from fm_deliver_harnesses.logs import _shared as shared
from fm_deliver_harnesses.logs._failures import failed
from fm_deliver_harnesses.logs._metered import Meter, MeteredLog

HOOK = "UserPromptSubmit"
HOOK_TAG = re.compile(r"\A<hook_result[^>]*>\n|\n</hook_result>\Z")


def _home(agent: RunningAgent) -> Path:
    return shared.folder(agent, "KIMI_CODE_HOME", ".kimi-code")


class Log(MeteredLog):
    METERED = ('"modelAlias"', '"step.end"')

    @classmethod
    def can_refuse(cls, agent: RunningAgent) -> bool:
        # A plugin, which has a root, may be anywhere.
        settings = hooks.files([_home(agent)], "config.toml", "plugins/installed.json")
        return hooks.mention(f'{HOOK}|"root"', settings)

    @classmethod
    def candidates(cls, agent: RunningAgent) -> Sequence[Self]:
        digest = sha256(os.fsencode(agent.cwd)).hexdigest()[:12]
        home = _home(agent)
        files = (path / "agents/main/wire.jsonl" for path in home.glob(f"sessions/wd_*_{digest}/*"))
        return [cls(log) for log in shared.changed(agent, files)]

    @property
    def session(self) -> str:
        return self.path.parents[2].name

    def tool_calls(self, record: Record) -> Iterator[ToolCall]:
        time = shared.seconds(record.get("time"))
        match record:
            # A call that needs approval is logged only once it has it.
            case {"kind": "approval", "request": {"toolCallId": id, "toolName": name} as asked}:
                yield shared.call(id, name, asked["display"], time)
            case {"event": {"type": "tool.call", "toolCallId": id, "name": name, "args": given}}:
                yield shared.call(id, name, given, time)
            case {"event": {"type": "tool.result", "toolCallId": id}}:
                yield ToolCall(id=id, ended=True)

    def new_calls(self, record: Record, around: Neighbours) -> Iterable[ToolCall]:
        return () if record.get("kind") == "approval" else super().new_calls(record, around)

    def meter(self, record: Record) -> Meter | None:
        time = shared.seconds(record.get("time"))
        match record:
            case {"modelAlias": model} if record.get("kind", "loop") == "loop":
                return Meter(time, model)
            case {"event": {"type": "step.end", "usage": usage}}:
                return Meter(time, tokens=sum(usage[k] for k in usage if k.startswith("input")))
        return None

    def events(self, record: Record, around: Neighbours) -> Iterator[LogEvent]:
        time = shared.seconds(record.get("time"))
        match record:
            case {"type": "turn.prompt" | "turn.steer", "origin": {"kind": "user"}}:
                yield LogEvent(kind="message", text=shared.text_of(record["input"]), time=time)
            case {"message": {"origin": {"blocked": True, "event": hook}} as said} if hook == HOOK:
                words = HOOK_TAG.sub("", shared.text_of(said["content"]))
                yield LogEvent(kind="refused", text=words, time=time)
            case {"event": {"type": "content.part", "part": {"type": "text", "text": text}}}:
                yield from shared.reply(text, time)
            case {"type": "turn.ended", "reason": "completed"}:
                yield LogEvent(kind="finished", time=time)
            case {"type": "turn.ended", "reason": "cancelled"}:
                yield LogEvent(kind="interrupted", time=time)
            case {"type": "turn.ended", "reason": reason}:
                error = record.get("error") or {}
                status = (error.get("details") or {}).get("statusCode")
                yield failed(str(error.get("message", reason)), time, status=status)
