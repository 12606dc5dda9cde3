"""Cline: `sessions/ID/ID.messages.json`, which it writes anew after each answer.

`ID.json` beside it has the status and the process. If that is the daemon that all instances share,
the daemon's own record of events tells for which of them it runs the conversation.
Nothing records an interrupt: it is a turn that has no last answer although the agent is at rest.
So each message has two positions, one for itself and one for an interrupt after it.
"""

import json
import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import Self

from fm_deliver.plugin import (
    AgentStatus,
    LogEvent,
    Record,
    RunningAgent,
    ToolCall,
    Usage,
    start_of,
)
from fm_deliver_harnesses.logs import _shared as shared
from fm_deliver_harnesses.logs._failures import failed
from fm_deliver_harnesses.logs._metered import Meter, usage_of
from fm_deliver_harnesses.logs._sqlite import reading

TYPED = r'(?s)<user_input mode="\w+">(.*)</user_input>'
IN_A_TURN = ("running", "pending")
SETTLING_TIME = 0.25
"""Seconds within which the two files agree again."""
LATEST_CLIENT = """
    SELECT json_extract(envelope_json, '$.payload.metadata.pid'), created_at / 1000.0
    FROM hub_events WHERE session_id IS NULL AND event = 'hub.client.registered'
    AND json_extract(envelope_json, '$.payload.clientId') = (
        SELECT coalesce(
            json_extract(envelope_json, '$.payload.clientId'),
            json_extract(envelope_json, '$.payload.session.createdByClientId')
        ) FROM hub_events WHERE session_id = ? AND event IN ('session.created', 'run.started')
        ORDER BY sequence DESC LIMIT 1
    )
"""
ANY_EVENT = "SELECT 1 FROM hub_events WHERE session_id = ? LIMIT 1"


def _data(agent: RunningAgent) -> Path:
    data = shared.folder(agent, "CLINE_DIR", ".cline") / "data"
    return shared.expanded(agent, agent.env.get("CLINE_DATA_DIR") or str(data))


def _manifests(agent: RunningAgent) -> Iterator[tuple[str, Record]]:
    data = _data(agent)
    sessions = shared.expanded(agent, agent.env.get("CLINE_SESSION_DATA_DIR") or f"{data}/sessions")
    for path in shared.changed(agent, (each / f"{each.name}.json" for each in sessions.glob("*"))):
        manifest = shared.read_object(Path(path))
        if manifest.get("interactive") and shared.in_directory(agent, manifest.get("cwd")):
            yield f"{path.removesuffix('.json')}.messages.json", manifest


def _is_own(agent: RunningAgent, manifest: Record) -> bool | None:
    """Whether this agent is in that conversation. None if it may be, and nothing tells."""
    pid = manifest.get("pid")
    if manifest.get("ended_at") or not isinstance(pid, int):
        return False
    if pid in shared.pids(agent):
        return True
    if start_of(pid) is None:
        return False
    session = (manifest.get("session_id"),)
    with suppress(OSError):
        for path in _data(agent).glob("db/hub-events-*.db"):
            with reading(path) as database:
                for client, since in database.execute(LATEST_CLIENT, session):
                    return client in shared.pids(agent) and shared.during(agent, since)
                if database.execute(ANY_EVENT, session).fetchone():
                    return None  # The daemon has dropped its oldest events.
        return False
    return None


def _blocks(message: Record, kind: str) -> list[Record]:
    content = message.get("content")
    blocks = content if isinstance(content, list) else []
    return [block for block in blocks if isinstance(block, dict) and block.get("type") == kind]


def _calls(message: Record) -> Iterator[ToolCall]:
    for block in _blocks(message, "tool_use"):
        match arguments := block["input"]:
            case {"commands": [str(command)]} if block["name"] == "run_commands":
                arguments = {"command": command}
        yield shared.call(block["id"], block["name"], arguments, shared.seconds(message.get("ts")))


def _said(message: Record) -> list[LogEvent | ToolCall]:
    with suppress(LookupError, TypeError, ValueError, AttributeError):
        text, when = shared.text_of(message["content"]), shared.seconds(message.get("ts"))
        match message:
            case {"role": "user"} if typed := re.search(TYPED, text):
                return [LogEvent(kind="message", text=typed[1], time=when)]
            case {"metadata": {"displayRole": "error"}}:
                return [failed(text, when)]
            case {"role": "assistant"}:
                calls = list(_calls(message))
                ending = [] if calls else [LogEvent(kind="finished", time=when)]
                return [*shared.reply(text, when), *calls, *ending]
    return []


def _is_open(message: Record) -> bool:
    """Whether the model still owes an answer after it."""
    if _blocks(message, "tool_use") or _blocks(message, "tool_result"):
        return True
    return _is_typed(message)


def _is_typed(message: Record) -> bool:
    return any(isinstance(each, LogEvent) and each.kind == "message" for each in _said(message))


class Log(shared.LogWithCalls):
    """`place` is the path of the messages."""

    @classmethod
    def owned_by(cls, agent: RunningAgent) -> Self | None:
        own = [place for place, manifest in _manifests(agent) if _is_own(agent, manifest)]
        return cls(own[0]) if len(own) == 1 else None

    @classmethod
    def status_of(cls, agent: RunningAgent) -> AgentStatus | None:
        """A long answer takes the spinner off the screen, so a turn that may be its own counts."""
        for place, manifest in _manifests(agent):
            if manifest.get("status") in IN_A_TURN and _is_own(agent, manifest) is not False:
                return AgentStatus(activity="busy", since=cls(place)._manifest.stat().st_mtime)
        return None

    @classmethod
    def candidates(cls, agent: RunningAgent) -> Sequence[Self]:
        return [cls(place) for place, _ in _manifests(agent)]

    @property
    def session(self) -> str:
        return Path(self.place).parent.name

    def end(self) -> int:
        return len(self._positions())

    def with_calls(self, position: int) -> tuple[Sequence[LogEvent | ToolCall], int]:
        positions = self._positions()
        # An interrupt drops out of sight while the next turn waits for its first answer.
        end = position if position == len(positions) + 1 else len(positions)
        return [each for said in positions[position:] for each in said], end

    def last(self) -> LogEvent | None:
        events = self.after(0)[0]
        if self._in_a_turn() and not (events and events[-1].kind in ("message", "reply")):
            # The turn's message is not written until its first answer is whole.
            return LogEvent(kind="reply", time=self._manifest.stat().st_mtime)
        return events[-1] if events else None

    def pending_calls(self) -> Sequence[ToolCall]:
        said = (each for message in self._messages()[-1:] for each in _said(message))
        return [each for each in said if isinstance(each, ToolCall)]

    def usage(self) -> Usage:
        return usage_of(self._meters())

    def _meters(self) -> Iterator[Meter]:
        for message in reversed(self._messages()):
            match message:
                case {"modelInfo": {"id": model}, "metrics": {"inputTokens": tokens}}:
                    yield Meter(None, model, tokens)

    @property
    def _manifest(self) -> Path:
        return Path(self.place).with_name(f"{self.session}.json")

    def _in_a_turn(self) -> bool:
        return shared.read_object(self._manifest).get("status") in IN_A_TURN

    def _messages(self) -> list[Record]:
        try:
            messages = json.loads(Path(self.place).read_bytes())["messages"]
            return [each if isinstance(each, dict) else {} for each in messages]
        except FileNotFoundError:
            return []
        except (ValueError, LookupError, TypeError) as error:
            raise OSError(f"{self.place} is half-written, or holds no messages") from error

    def _at_rest_since(self) -> float | None:
        with suppress(FileNotFoundError):
            if not self._in_a_turn():
                changed = max(os.stat(each).st_mtime for each in (self._manifest, self.place))
                return changed if abs(time.time() - changed) > SETTLING_TIME else None
        return None

    def _positions(self) -> list[list[LogEvent | ToolCall]]:
        rested, messages = self._at_rest_since(), self._messages()
        positions: list[list[LogEvent | ToolCall]] = []
        for message, following in zip_longest(messages, messages[1:]):
            positions.append(_said(message))
            if not _is_open(message):
                positions.append([])
            elif following is not None:
                # After a tool's result, a message may only be steering the turn.
                cut_short = _is_typed(following) and not _blocks(message, "tool_result")
                when = shared.seconds(message.get("ts"))
                positions.append([LogEvent(kind="interrupted", time=when)] if cut_short else [])
            elif rested is not None and rested == self._at_rest_since():
                positions.append([LogEvent(kind="interrupted", time=rested)])
        return positions
