"""Pi: `sessions/--DIRECTORY--/TIME_ID.jsonl`. Nothing ties one to a process."""

import re
import time as clock
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from pathlib import Path
from typing import Self

from fm_deliver.plugin import LogEvent, Neighbours, Record, RunningAgent, ToolCall
from fm_deliver_harnesses.logs import _shared as shared
from fm_deliver_harnesses.logs._failures import failed
from fm_deliver_harnesses.logs._metered import Meter
from fm_deliver_harnesses.logs._withdrawn import WithdrawingLog

SESSION_FOLDER = "PI_CODING_AGENT_SESSION_DIR"
LONGEST_PAUSE = 9
"""Seconds after a failed attempt by which Pi, as it comes, has begun the next."""


def _option(agent: RunningAgent, name: str) -> str | None:
    """Pi writes a title over its arguments, but a start script still shows them."""
    words = (pair for process in agent.processes for pair in pairwise(process.argv))
    return next((value for option, value in words if option == name), None)


def _folder(agent: RunningAgent) -> Path:
    given = _option(agent, "--agent-dir") or agent.env.get("PI_CODING_AGENT_DIR")
    home = shared.expanded(agent, given or "~/.pi/agent")
    files = (Path(agent.cwd, ".pi/settings.json"), home / "settings.json")
    settings = (shared.read_object(file).get("sessionDir") for file in files)
    given = _option(agent, "--session-dir") or agent.env.get(SESSION_FOLDER)
    if given := given or next(filter(None, settings), None):
        return shared.expanded(agent, given)
    name = re.sub(r"[/\\:]", "-", agent.cwd.removeprefix("/"))
    return home / f"sessions/--{name}--"


class Log(WithdrawingLog):
    METERED = ('"model_change"', '"usage"')

    @classmethod
    def candidates(cls, agent: RunningAgent) -> Sequence[Self]:
        logs = map(cls, shared.changed(agent, _folder(agent).glob("*.jsonl")))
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

    def tool_calls(self, record: Record) -> Iterator[ToolCall]:
        time = shared.seconds(record.get("timestamp"))
        match record["message"]:
            case {"role": "assistant", "stopReason": "error" | "aborted"}:
                pass
            case {"role": "assistant", "content": content}:
                for call in (block for block in content if block["type"] == "toolCall"):
                    yield shared.call(call["id"], call["name"], call["arguments"], time)
            case {"role": "toolResult", "toolCallId": id}:
                yield ToolCall(id=id, ended=True)

    def meter(self, record: Record) -> Meter | None:
        time = shared.seconds(record.get("timestamp"))
        if record["type"] == "model_change":
            return Meter(time, f"{record['provider']}/{record['modelId']}")
        said = record["message"]
        tokens = sum(said["usage"].get(part, 0) for part in ("input", "cacheRead", "cacheWrite"))
        return Meter(time, f"{said['provider']}/{said['model']}", tokens)

    def unlogged_end(self) -> LogEvent | None:
        """Nothing is logged if the next attempt is cancelled, or a full context stays full.

        If that attempt is only slow, the screen says so.
        """
        match list(islice(self.newest(""), 2)):
            case [{"type": "context_edit"}, {"message": {"stopReason": "error"} as said} as record]:
                time = shared.seconds(record.get("timestamp"))
                if time and clock.time() - time > LONGEST_PAUSE:
                    return failed(str(said.get("errorMessage", "")), time)
        return None
