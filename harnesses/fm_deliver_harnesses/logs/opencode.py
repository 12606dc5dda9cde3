"""OpenCode: one SQLite file for all conversations. Nothing ties one to a process.

Rows of `message` and `part` change in place, but each change is also numbered in `event`, and a
position is such a number. A message is stored as soon as it is queued, so it counts as having
entered the conversation only when an answer to it begins.
"""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from fm_deliver.plugin import Cause, LogEvent, Record, RunningAgent, ToolCall, Usage
from fm_deliver_harnesses.logs import _shared as shared
from fm_deliver_harnesses.logs._failures import failed
from fm_deliver_harnesses.logs._metered import Meter, changed_model, usage_of
from fm_deliver_harnesses.logs._sqlite import SqliteLog, reading

ANSWERS = """
    SELECT seq, json_extract(data, '$.info') FROM event
    WHERE aggregate_id = ? AND type = 'message.updated.1' AND seq >= ? AND seq < ?
    AND CASE WHEN json_valid(data) THEN json_extract(data, '$.info.role') = 'assistant' END
"""
MESSAGES_BETWEEN = """
    SELECT id, time_created FROM message WHERE session_id = :session
    AND time_created > coalesce(
        (SELECT time_created FROM message WHERE id = :previous),
        (SELECT time_created - 1 FROM message WHERE id = :parent)
    )
    AND time_created <= (SELECT time_created FROM message WHERE id = :parent)
    AND json_extract(data, '$.role') = 'user' ORDER BY time_created, id
"""
REJECTED = (
    "The user rejected permission to use this specific tool call.",
    "The user dismissed this question",
)


def _parts(database: sqlite3.Connection, message: str) -> list[Record]:
    rows = database.execute("SELECT data FROM part WHERE message_id = ? ORDER BY id", (message,))
    return [json.loads(data) for (data,) in rows]


def _text(parts: list[Record]) -> str:
    return shared.text_of([p for p in parts if not p.get("synthetic") and not p.get("ignored")])


def _calls(parts: list[Record], only: str | None = None) -> Iterator[ToolCall]:
    for part in parts:
        match part:
            case {"type": "tool", "state": {"status": status, "input": dict(given)} as state}:
                if only in (None, status):
                    time = shared.seconds(state.get("time", {}).get("start"))
                    yield shared.call(part["callID"], part["tool"], given, time)


def _ending(answer: Record, parts: list[Record], time: float | None) -> Iterator[LogEvent]:
    tools = [part["state"] for part in parts if part["type"] == "tool"]
    match answer:
        case {"error": {"name": "MessageAbortedError"}}:
            yield LogEvent(kind="interrupted", time=time)
        case {"error": {"name": name} as error}:
            said = error.get("data", {})
            text = f"{said.get('statusCode', name)} {said.get('message', '')}".strip()
            full = name == "ContextOverflowError"
            cause: Cause | None = "context_full" if full else None
            yield failed(text, time, status=said.get("statusCode"), cause=cause)
        case _ if any(tool.get("error") in REJECTED for tool in tools):
            yield LogEvent(kind="interrupted", time=time)
        case {"finish": finish} if finish not in ("tool-calls", "unknown") and not tools:
            if not answer.get("summary"):
                yield LogEvent(kind="finished", time=time)


class Log(SqliteLog):
    """`place` is the file's path, `#` and the conversation's id."""

    TAIL = 256
    PROGRAM = "opencode"
    """It names the folder, the file and the variable, which a fork renames."""

    @classmethod
    def candidates(cls, agent: RunningAgent) -> Sequence[Self]:
        data = shared.folder(agent, "XDG_DATA_HOME", ".local/share") / cls.PROGRAM
        given = agent.env.get(f"{cls.PROGRAM.upper()}_DB")
        # A build from Nix or from source has its channel in the name.
        paths = [data / given] if given else sorted(data.glob(f"{cls.PROGRAM}*.db"))
        logs: list[Self] = []
        for path in filter(Path.exists, paths):
            with suppress(OSError):  # Another build's may have other tables.
                logs += cls._conversations(path, agent)
        return logs

    @classmethod
    def _conversations(cls, path: Path, agent: RunningAgent) -> Sequence[Self]:
        with reading(path) as database:
            rows = database.execute(
                "SELECT id, directory FROM session WHERE parent_id IS NULL AND time_updated >= ?",
                ((agent.since - shared.CLOCK_SLACK) * 1000,),
            )
            return [cls(f"{path}#{name}") for name, cwd in rows if shared.in_directory(agent, cwd)]

    def end(self) -> int:
        with reading(self._path) as database:
            return self._end(database)

    def with_calls(self, position: int) -> tuple[Sequence[LogEvent | ToolCall], int]:
        with reading(self._path) as database:
            end = self._end(database)
            rows = database.execute(f"{ANSWERS} ORDER BY seq", (self.session, position, end))
            return [event for row in rows for event in self._events_of(database, *row)], end

    def last(self) -> LogEvent | None:
        with reading(self._path) as database:
            everything = (self.session, 0, self._end(database))
            for row in database.execute(f"{ANSWERS} ORDER BY seq DESC", everything):
                if events := [
                    e for e in self._events_of(database, *row) if isinstance(e, LogEvent)
                ]:
                    return events[-1]
        return None

    def pending_calls(self) -> Sequence[ToolCall]:
        with reading(self._path) as database:
            everything = (self.session, 0, self._end(database))
            newest = database.execute(f"{ANSWERS} ORDER BY seq DESC LIMIT 1", everything)
            parts = [p for _, data in newest for p in _parts(database, json.loads(data)["id"])]
        return list(_calls(parts, "running"))

    def usage(self) -> Usage:
        with reading(self._path) as database:
            return usage_of(self._meters(database))

    def chosen_model(self, since: float, given: str | None) -> str | None:
        with reading(self._path) as database:
            return changed_model(self._meters(database), since, given)

    def _meters(self, database: sqlite3.Connection) -> Iterator[Meter]:
        everything = (self.session, 0, self._end(database))
        for _, data in database.execute(f"{ANSWERS} ORDER BY seq DESC", everything):
            with suppress(LookupError, TypeError, ValueError, AttributeError):
                answer = json.loads(data)
                tokens = answer.get("tokens", {})
                size = tokens.get("input", 0) + sum(tokens.get("cache", {}).values())
                model = f"{answer['providerID']}/{answer['modelID']}"
                if not answer.get("summary"):
                    yield Meter(shared.seconds(answer["time"]["created"]), model, size)

    def _end(self, database: sqlite3.Connection) -> int:
        query = "SELECT coalesce(max(seq) + 1, 0) FROM event WHERE aggregate_id = ?"
        return int(database.execute(query, (self.session,)).fetchone()[0])

    def _events_of(
        self, database: sqlite3.Connection, number: int, data: str
    ) -> list[LogEvent | ToolCall]:
        query = f"{ANSWERS} ORDER BY seq DESC LIMIT 1"
        before = database.execute(query, (self.session, 0, number)).fetchone()
        try:
            previous = json.loads(before[1]) if before else {}
            return list(self._changes(database, previous, json.loads(data)))
        except (LookupError, TypeError, ValueError, AttributeError):
            return []

    def _changes(
        self, database: sqlite3.Connection, previous: Record, answer: Record
    ) -> Iterator[LogEvent | ToolCall]:
        if previous.get("parentID") != answer["parentID"]:
            bounds = {
                "session": self.session,
                "previous": previous.get("parentID"),
                "parent": answer["parentID"],
            }
            for message, created in database.execute(MESSAGES_BETWEEN, bounds):
                if text := _text(_parts(database, message)):
                    yield LogEvent(kind="message", text=text, time=shared.seconds(created))
        time = shared.seconds(answer["time"].get("completed"))
        told = previous.get("id") == answer["id"] and "completed" in previous["time"]
        if time is None or (told and previous.get("error") == answer.get("error")):
            return
        parts = _parts(database, answer["id"])
        if not told and not answer.get("summary"):
            yield from shared.reply(_text(parts), time)
            yield from _calls(parts)
        yield from _ending(answer, parts, time)
