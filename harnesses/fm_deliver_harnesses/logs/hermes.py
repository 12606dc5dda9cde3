"""Hermes: one SQLite file for all conversations. Nothing ties one to a process.

An interrupt or a failure leaves no row there, only a line in `logs/agent.log`. So a row has the
position of twice its id, and such an end the position after the row that it follows.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from fm_deliver.plugin import LogEvent, RunningAgent, ToolCall, Usage
from fm_deliver_harnesses.logs import _shared as shared
from fm_deliver_harnesses.logs._failures import failed
from fm_deliver_harnesses.logs._sqlite import SqliteLog, reading

CONVERSATIONS = """
    SELECT id, cwd FROM sessions WHERE source = 'cli'
    AND EXISTS (SELECT 1 FROM messages WHERE session_id = sessions.id AND timestamp >= ?)
"""
# Compacting stores some rows again, with the time that they had.
ROWS = """
    SELECT id, role, content, tool_calls, finish_reason, timestamp FROM messages AS this
    WHERE session_id = ? AND id >= ? AND NOT EXISTS (
        SELECT 1 FROM messages WHERE session_id = this.session_id
        AND timestamp = this.timestamp AND role = this.role AND id < this.id
    ) ORDER BY id
"""
NEWEST = "SELECT coalesce(max(id), 0) FROM messages WHERE session_id = ?"
STAMP = r"(?m)^(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3}) "
ENDING = (
    r"(?:Turn ended.*?\breason=(?P<reason>\S+)"
    r"|(?:Non-retryable client error:|API call failed after \d+ retries\.) (?P<error>.*))"
)
PARTS = "\0json:"
TAIL_BYTES = 262_144
ZONE_STEP = 900


def _select(path: Path, query: str, *values: object) -> list[Any]:
    with reading(path) as database:
        return database.execute(query, values).fetchall()


def _seconds(stamp: str) -> float:
    """The end of that millisecond, by our clock."""
    return datetime.fromisoformat(stamp).timestamp() + 0.001


def _endings(path: Path, session: str) -> Iterator[tuple[float, LogEvent]]:
    try:
        with path.open("rb") as file:
            status = path.stat()
            file.seek(max(status.st_size - TAIL_BYTES, 0))
            tail = file.read().decode(errors="replace")
    except FileNotFoundError:
        return
    if not (stamps := re.findall(STAMP, tail)):
        return
    # Its times name no zone, and the agent's may not be ours.
    shift = round((status.st_mtime - _seconds(stamps[-1])) / ZONE_STEP) * ZONE_STEP
    source = rf"\w+ \[{re.escape(session)}\] agent\.conversation_loop: "
    for line in re.finditer(STAMP + source + ENDING, tail):
        time, reason = _seconds(line[1]) + shift, line["reason"] or ""
        if reason.startswith("interrupted"):
            yield time, LogEvent(kind="interrupted", time=time)
        elif reason.startswith("text_response"):
            yield time, LogEvent(kind="finished", time=time)
        else:
            yield time, failed(line["error"] or reason, time)


def _said(
    role: str, content: str | None, calls: str | None, finish: str | None, time: float
) -> Iterator[LogEvent | ToolCall]:
    text = content or ""
    if text.startswith(PARTS):
        text = shared.text_of(json.loads(text.removeprefix(PARTS)))
    if role == "user":
        yield LogEvent(kind="message", text=text, time=time)
    elif role == "assistant":
        yield from shared.reply(text, time)
        for call in json.loads(calls or "[]"):
            tool = call["function"]
            yield shared.call(call["id"], tool["name"], json.loads(tool["arguments"]), time)
        if finish == "stop" and not calls:
            yield LogEvent(kind="finished", time=time)


class Log(SqliteLog):
    TAIL = 256

    @classmethod
    def candidates(cls, agent: RunningAgent) -> Sequence[Self]:
        home = shared.folder(agent, "HERMES_HOME", ".hermes")
        return [
            cls(f"{path}#{name}")
            for path in (home / "state.db", *sorted(home.glob("profiles/*/state.db")))
            if path.exists()
            for name, cwd in _select(path, CONVERSATIONS, agent.since - shared.CLOCK_SLACK)
            if shared.in_directory(agent, cwd)
        ]

    def end(self) -> int:
        return self.with_calls(self._newest())[1]

    def last(self) -> LogEvent | None:
        events = self.after(self._newest())[0] or self.recent()
        return events[-1] if events else None

    def with_calls(self, position: int) -> tuple[Sequence[LogEvent | ToolCall], int]:
        # Lines first: a row that is stored meanwhile can't be older than one of them.
        endings = list(_endings(self._path.parent / "logs/agent.log", self.session))
        rows = _select(self._path, ROWS, self.session, position // 2)
        said: list[LogEvent | ToolCall] = []
        end = position
        for (number, *row), following in zip(rows, [*rows[1:], None], strict=False):
            own: list[LogEvent | ToolCall] = []
            with suppress(LookupError, TypeError, ValueError, AttributeError):
                own.extend(_said(*row))
            if 2 * number >= position:
                said += own
            end = max(end, 2 * number + 1)
            until = following[-1] if following else float("inf")
            ending = next((event for time, event in endings if row[-1] <= time < until), None)
            if ending and not any(isinstance(e, LogEvent) and e.kind == "finished" for e in own):
                said.append(ending)
                end += 1
        return said, end

    def usage(self) -> Usage:
        rows = _select(self._path, "SELECT model FROM sessions WHERE id = ?", self.session)
        return Usage(model=rows[0][0] if rows else None)

    def _newest(self) -> int:
        return 2 * int(_select(self._path, NEWEST, self.session)[0][0])
