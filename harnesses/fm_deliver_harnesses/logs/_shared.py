"""What several agents' logs have in common."""

import json
import os
import sys
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from fm_deliver.plugin import LogEvent, Record, RunningAgent, SessionLog, ToolCall

CLOCK_SLACK = 2
"""Seconds. A process's start is worked out from a boot time that is rounded."""
SUBJECTS: dict[str, Literal["command", "path", "plan"]] = {
    "command": "command",
    "cmd": "command",
    "plan": "plan",
    "file_path": "path",
    "filePath": "path",
    "path": "path",
}
"""The argument that says what a tool call is about."""


def home(agent: RunningAgent) -> Path:
    return Path(agent.env.get("HOME") or Path.home())


def folder(agent: RunningAgent, variable: str, default: str) -> Path:
    """Where `variable` points for the agent, or else `default` in its home."""
    return expanded(agent, agent.env.get(variable) or f"~/{default}")


def expanded(agent: RunningAgent, given: str) -> Path:
    return home(agent) / given[2:] if given.startswith("~/") else Path(agent.cwd, given)


def during(agent: RunningAgent, time: float) -> bool:
    return time >= agent.since - CLOCK_SLACK


def changed(agent: RunningAgent, paths: Iterable[Path]) -> Iterator[str]:
    """The files that were written since the agent started."""
    for path in paths:
        with suppress(FileNotFoundError, NotADirectoryError):
            if during(agent, path.stat().st_mtime):
                yield str(path)


def in_directory(agent: RunningAgent, directory: object) -> bool:
    return isinstance(directory, str) and os.path.realpath(directory) == os.path.realpath(agent.cwd)


def pids(agent: RunningAgent) -> list[int]:
    return [process.pid for process in agent.processes if process.pid is not None]


def open_files(agent: RunningAgent, *endings: str) -> set[Path]:
    """The files with one of these endings that the agent has open, and that still exist."""
    held = _held_by_proc if sys.platform == "linux" else _held_by_psutil
    names = {name for pid in pids(agent) for name in held(pid) if name.endswith(endings)}
    return {Path(name) for name in names if os.path.isfile(name)}


def _held_by_proc(pid: int) -> Iterator[str]:
    """psutil would also read the mode and position of each, and is slow to import."""
    with suppress(OSError):
        for descriptor in os.listdir(f"/proc/{pid}/fd"):
            try:
                yield os.readlink(f"/proc/{pid}/fd/{descriptor}")
            except OSError:
                continue


def _held_by_psutil(pid: int) -> Iterator[str]:
    import psutil

    with suppress(psutil.Error):
        yield from (file.path for file in psutil.Process(pid).open_files())


def read_json(path: Path) -> Any:
    """None for a file that is missing or half-written."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def read_object(path: Path) -> Record:
    found = read_json(path)
    return found if isinstance(found, dict) else {}


def seconds(stamp: object) -> float | None:
    """From ISO 8601 or from milliseconds since the epoch."""
    if isinstance(stamp, int | float):
        return stamp / 1000
    try:
        return datetime.fromisoformat(str(stamp)).timestamp()
    except ValueError:
        return None


def text_of(content: str | list[Record]) -> str:
    """The text of a message, without its thoughts, tool calls and pictures."""
    if isinstance(content, str):
        return content
    return "\n".join(
        block["text"]
        for block in content
        if block.get("type", "text").lower() == "text"
        if "text" in block
    )


def reply(text: str, time: float | None) -> Iterator[LogEvent]:
    if text.strip():
        yield LogEvent(kind="reply", text=text, time=time)


def call(id: str, name: str, arguments: Record, time: float | None) -> ToolCall:
    # An MCP tool's `path` or `command` may mean anything, and is only a part of what it does.
    for key, about in () if name.startswith("mcp_") else SUBJECTS.items():
        if isinstance(text := arguments.get(key), str):
            return ToolCall(id=id, name=name, about=about, text=text, time=time)
    return ToolCall(id=id, name=name, text=json.dumps(arguments, ensure_ascii=False), time=time)


class LogWithCalls(SessionLog):
    """A log whose events are read in one pass with its tool calls."""

    @abstractmethod
    def with_calls(self, position: int) -> tuple[Sequence[LogEvent | ToolCall], int]: ...

    def after(self, position: int) -> tuple[Sequence[LogEvent], int]:
        said, end = self.with_calls(position)
        return [each for each in said if isinstance(each, LogEvent)], end
