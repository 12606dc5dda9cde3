"""Pi: `sessions/--DIRECTORY--/TIME_ID.jsonl`. Nothing ties one to a process."""

import re
from collections.abc import Iterator, Sequence
from typing import Self

from fm_deliver.plugin import JsonLinesLog, LogEvent, Neighbours, Record, RunningAgent
from fm_deliver_harnesses.logs import _shared as shared
from fm_deliver_harnesses.logs._failures import failed

SESSION_FOLDER = "PI_CODING_AGENT_SESSION_DIR"


class Log(JsonLinesLog):
    @classmethod
    def candidates(cls, agent: RunningAgent) -> Sequence[Self]:
        name = re.sub(r"[/\\:]", "-", agent.cwd.removeprefix("/"))
        folder = shared.folder(agent, "PI_CODING_AGENT_DIR", ".pi/agent") / f"sessions/--{name}--"
        if agent.env.get(SESSION_FOLDER):
            folder = shared.folder(agent, SESSION_FOLDER, "")
        logs = map(cls, shared.changed(agent, folder.glob("*.jsonl")))
        return [log for log in logs if shared.in_directory(agent, log.first_with("cwd").get("cwd"))]

    @property
    def session(self) -> str:
        return str(self.first_with("cwd").get("id") or self.path.stem.partition("_")[2])

    def events(self, record: Record, around: Neighbours) -> Iterator[LogEvent]:
        message, time = record["message"], shared.seconds(record.get("timestamp"))
        if message["role"] == "user":
            yield LogEvent(kind="message", text=shared.text_of(message["content"]), time=time)
        if message["role"] != "assistant":
            return
        stop = message["stopReason"]
        # An attempt that it will make again is struck from the context at once.
        if stop == "error" and next(around.later(), {}).get("type") == "context_edit":
            return
        yield from shared.reply(shared.text_of(message["content"]), time)
        if stop == "error":
            yield failed(message.get("errorMessage", ""), time)
        elif stop == "aborted":
            yield LogEvent(kind="interrupted", time=time)
        elif not any(block["type"] == "toolCall" for block in message["content"]):
            yield LogEvent(kind="finished", time=time)
