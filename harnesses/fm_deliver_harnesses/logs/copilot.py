"""GitHub Copilot CLI: `session-state/ID/events.jsonl`, beside a lock that names the process.

Its own "turns" are single requests, so ours ends with an answer that calls no tool.
"""

from collections.abc import Iterator, Sequence
from typing import Self

from fm_deliver.plugin import LogEvent, Neighbours, Record, RunningAgent, ToolCall
from fm_deliver_harnesses.logs import _shared as shared
from fm_deliver_harnesses.logs._failures import failed
from fm_deliver_harnesses.logs._metered import Meter, MeteredLog


class Log(MeteredLog):
    METERED = ('"session.usage_record"', '"session.model_change"')

    @classmethod
    def candidates(cls, agent: RunningAgent) -> Sequence[Self]:
        sessions = shared.folder(agent, "COPILOT_HOME", ".copilot") / "session-state"
        locks = (
            lock for pid in shared.pids(agent) for lock in sessions.glob(f"*/inuse.{pid}.lock")
        )
        return [
            cls(log)
            for log in shared.changed(agent, (lock.with_name("events.jsonl") for lock in locks))
        ]

    @property
    def session(self) -> str:
        return self.path.parent.name

    def tool_calls(self, record: Record) -> Iterator[ToolCall]:
        time, data = shared.seconds(record.get("timestamp")), record["data"]
        match record["type"]:
            case "tool.execution_start":
                yield shared.call(data["toolCallId"], data["toolName"], data["arguments"], time)
            case "tool.execution_complete":
                yield ToolCall(id=data["toolCallId"], ended=True)

    def meter(self, record: Record) -> Meter | None:
        time = shared.seconds(record.get("timestamp"))
        match record["data"]:
            case {"newModel": model}:
                return Meter(time, model)
            case {"usage": {"model": model, "inputTokens": tokens}}:
                return Meter(time, model, tokens)
        return None

    def events(self, record: Record, around: Neighbours) -> Iterator[LogEvent]:
        time, data = shared.seconds(record.get("timestamp")), record["data"]
        if record.get("agentId") or data.get("parentToolCallId"):  # A subagent's.
            return
        match record["type"]:
            case "user.message":
                yield LogEvent(kind="message", text=data["content"], time=time)
            case "assistant.message":
                yield from shared.reply(data["content"], time)
                if not data.get("toolRequests"):
                    yield LogEvent(kind="finished", time=time)
            case "abort":
                yield LogEvent(kind="interrupted", time=time)
            case "session.error":
                yield failed(data["message"], time, status=data.get("statusCode"))
