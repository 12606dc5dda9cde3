"""Continue: `sessions/ID.json`, which it writes anew at each change. A position counts its items.

It holds no times, so the newest item has the file's. Nor does it hold failures and interrupts,
which only the screen shows.
"""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from fm_deliver.plugin import LogEvent, Record, RunningAgent, ToolCall, Usage
from fm_deliver_harnesses.logs import _shared as shared
from fm_deliver_harnesses.logs._failures import failed
from fm_deliver_harnesses.logs._metered import Meter, usage_of

UNENDED = ("generating", "generated", "calling")


def _calls(item: Record, when: float | None) -> Iterator[tuple[str, ToolCall]]:
    for state in item.get("toolCallStates") or ():
        name, arguments = state["toolCall"]["function"]["name"], state.get("parsedArgs") or {}
        yield state["status"], shared.call(state["toolCallId"], name, arguments, when)


def _said(item: Record, when: float | None) -> list[LogEvent | ToolCall]:
    with suppress(LookupError, TypeError, AttributeError):
        role, text = item["message"]["role"], shared.text_of(item["message"]["content"])
        if role == "user":
            return [LogEvent(kind="message", text=text, time=when)]
        if role == "assistant" and not item.get("conversationSummary"):
            calls = [call for _, call in _calls(item, when)]
            ending = [] if calls else [LogEvent(kind="finished", time=when)]
            return [*shared.reply(text, when), *calls, *ending]
    return []


class Log(shared.LogWithCalls):
    """`place` is the file's path."""

    @classmethod
    def candidates(cls, agent: RunningAgent) -> Sequence[Self]:
        sessions = shared.folder(agent, "CONTINUE_GLOBAL_DIR", ".continue") / "sessions"
        return [
            cls(path)
            for path in shared.changed(agent, sessions.glob("*-*.json"))
            if shared.in_directory(agent, shared.read_object(Path(path)).get("workspaceDirectory"))
        ]

    @property
    def session(self) -> str:
        return Path(self.place).stem

    def end(self) -> int:
        return len(self._read()[0])

    def with_calls(self, position: int) -> tuple[Sequence[LogEvent | ToolCall], int]:
        items, changed = self._read()
        if position > len(items) and items and items[0].get("conversationSummary"):
            position = 0  # A summary has taken the place of all that was read.
        times = {len(items) - 1: changed}
        said = (_said(items[at], times.get(at)) for at in range(position, len(items)))
        return [each for some in said for each in some], len(items)

    def last(self) -> LogEvent | None:
        items, changed = self._read()
        match _said(items[-1], changed) if items else []:
            case [*_, LogEvent() as event]:
                return event
            case [*_, ToolCall()]:
                return LogEvent(kind="reply", time=changed)
        return None

    def failure(self, words: str, time: float) -> LogEvent:
        return failed(words, time)

    def pending_calls(self) -> Sequence[ToolCall]:
        items, changed = self._read()
        calls = (each for item in items[-1:] for each in _calls(item, changed))
        return [call for status, call in calls if status in UNENDED]

    def usage(self) -> Usage:
        return usage_of(self._meters())

    def _meters(self) -> Iterator[Meter]:
        for item in reversed(self._read()[0]):
            match item:
                case {"message": {"usage": {"model": model, "prompt_tokens": tokens}}}:
                    yield Meter(None, model, tokens)

    def _read(self) -> tuple[list[Record], float]:
        """The items, and when they were written."""
        with open(self.place, "rb") as file:
            data, changed = file.read(), os.fstat(file.fileno()).st_mtime
        try:
            items = json.loads(data)["history"]
            return [each if isinstance(each, dict) else {} for each in items], changed
        except (ValueError, LookupError, TypeError) as error:
            raise OSError(f"{self.place} is half-written, or holds no history") from error
