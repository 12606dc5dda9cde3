"""Kimi Code: `sessions/wd_NAME_HASH/ID/agents/main/wire.jsonl`. Nothing ties one to a process."""

import os
from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import Self

from fm_deliver.plugin import JsonLinesLog, LogEvent, Neighbours, Record, RunningAgent
from fm_deliver_harnesses.logs import _shared as shared


class Log(JsonLinesLog):
    @classmethod
    def candidates(cls, agent: RunningAgent) -> Sequence[Self]:
        digest = sha256(os.fsencode(agent.cwd)).hexdigest()[:12]
        home = shared.folder(agent, "KIMI_CODE_HOME", ".kimi-code")
        files = (path / "agents/main/wire.jsonl" for path in home.glob(f"sessions/wd_*_{digest}/*"))
        return [cls(log) for log in shared.changed(agent, files)]

    @property
    def session(self) -> str:
        return self.path.parents[2].name

    def events(self, record: Record, around: Neighbours) -> Iterator[LogEvent]:
        time = shared.seconds(record.get("time"))
        match record:
            case {"type": "turn.prompt" | "turn.steer", "origin": {"kind": "user"}}:
                yield LogEvent(kind="message", text=shared.text_of(record["input"]), time=time)
            case {"event": {"type": "content.part", "part": {"type": "text", "text": text}}}:
                yield from shared.reply(text, time)
            case {"type": "turn.ended", "reason": "completed"}:
                yield LogEvent(kind="finished", time=time)
            case {"type": "turn.ended", "reason": "cancelled"}:
                yield LogEvent(kind="interrupted", time=time)
            case {"type": "turn.ended", "reason": reason}:
                text = str((record.get("error") or {}).get("message", reason))
                yield LogEvent(kind="failed", text=text, time=time)
