"""Crush: one SQLite file for a project's conversations, which the process keeps open.

A position is a row's number. The newest answer changes in place, so it is read only once it has
ended the turn, or another message follows it.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple, Self

from fm_deliver.plugin import LogEvent, Record, RunningAgent, ToolCall
from fm_deliver_harnesses.logs import _shared as shared
from fm_deliver_harnesses.logs._failures import failed
from fm_deliver_harnesses.logs._sqlite import SqliteLog, reading

MESSAGES = """
    SELECT rowid, role, parts, created_at FROM messages
    WHERE session_id = ? AND rowid >= ? AND role IN ('user', 'assistant')
    AND NOT is_summary_message ORDER BY rowid DESC LIMIT ?
"""
RESULTS = "SELECT parts FROM messages WHERE session_id = ? AND rowid > ? AND role = 'tool'"
SENSELESS = (LookupError, TypeError, ValueError, AttributeError)
ALL, NEWEST = -1, 8


def _parts(parts: str, kind: str) -> list[Record]:
    return [part["data"] for part in json.loads(parts) if part["type"] == kind]


class _Message(NamedTuple):
    number: int
    role: str
    parts: str
    time: float

    def said(self) -> list[LogEvent | ToolCall]:
        with suppress(*SENSELESS):
            text = "\n".join(part["text"] for part in _parts(self.parts, "text"))
            if self.role == "user":
                return [LogEvent(kind="message", text=text, time=self.time)]
            return [*shared.reply(text, self.time), *self._calls(), *self._ending()]
        return []

    def is_open(self) -> bool:
        with suppress(*SENSELESS):
            return self.role == "assistant" and not any(self._ending())
        return False

    def _calls(self) -> Iterator[ToolCall]:
        for call in _parts(self.parts, "tool_call"):
            with suppress(*SENSELESS):  # Its arguments may still be coming.
                yield shared.call(call["id"], call["name"], json.loads(call["input"]), self.time)

    def _ending(self) -> Iterator[LogEvent]:
        for finish in _parts(self.parts, "finish")[-1:]:
            time = finish["time"]
            if finish["reason"] in ("canceled", "permission_denied"):
                yield LogEvent(kind="interrupted", time=time)
            elif finish["reason"] == "error":
                words = (finish.get("message"), finish.get("details"))
                yield failed(": ".join(filter(None, words)), time)
            elif not _parts(self.parts, "tool_call"):
                yield LogEvent(kind="finished", time=time)


class Log(SqliteLog):
    @classmethod
    def candidates(cls, agent: RunningAgent) -> Sequence[Self]:
        query = "SELECT id FROM sessions WHERE parent_session_id IS NULL AND updated_at >= ?"
        logs: list[Self] = []
        for path in sorted(shared.open_files(agent, "/crush.db")):
            with reading(path) as database:
                rows = database.execute(query, (agent.since - shared.CLOCK_SLACK,))
                logs += [cls(f"{path}#{name}") for (name,) in rows]
        return logs

    def end(self) -> int:
        return self._settled(0, NEWEST)[1]

    def with_calls(self, position: int) -> tuple[Sequence[LogEvent | ToolCall], int]:
        return self._settled(position, ALL)

    def last(self) -> LogEvent | None:
        for most in (NEWEST, ALL):
            if events := [each for each in self._settled(0, most)[0] if isinstance(each, LogEvent)]:
                return events[-1]
        return None

    def pending_calls(self) -> Sequence[ToolCall]:
        newest = next(iter(self._messages(0, 1)), None)
        if newest is None or not newest.is_open():
            return ()
        ended: set[str] = set()
        with reading(self._path) as database:
            for (parts,) in database.execute(RESULTS, (self.session, newest.number)):
                with suppress(*SENSELESS):
                    ended.update(each["tool_call_id"] for each in _parts(parts, "tool_result"))
        return [e for e in newest.said() if isinstance(e, ToolCall) and e.id not in ended]

    def _messages(self, position: int, most: int) -> list[_Message]:
        with reading(self._path) as database:
            rows = database.execute(MESSAGES, (self.session, position, most)).fetchall()
        return [_Message(*row) for row in reversed(rows)]

    def _settled(self, position: int, most: int) -> tuple[list[LogEvent | ToolCall], int]:
        messages = self._messages(position, most)
        if messages and messages[-1].is_open():
            messages.pop()
        end = messages[-1].number + 1 if messages else position
        return [each for message in messages for each in message.said()], end
