"""Claude Code: `projects/DIRECTORY/ID.jsonl`, and `sessions/PID.json` for each process."""

import re
import time
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Literal, Self

from fm_deliver.plugin import (
    AgentStatus,
    Cause,
    LogEvent,
    Neighbours,
    Record,
    RunningAgent,
    ToolCall,
)
from fm_deliver_harnesses.logs import _shared as shared
from fm_deliver_harnesses.logs._claude_hooks import has_prompt_hook
from fm_deliver_harnesses.logs._failures import failed
from fm_deliver_harnesses.logs._metered import Meter
from fm_deliver_harnesses.logs._withdrawn import WithdrawingLog

PASTE = re.compile(
    r'\n{0,2}<pasted_content id="(\w+)">\n(.*?)\n</pasted_content id="\1">\n{0,2}', re.DOTALL
)
ESCAPED_TAG = re.compile(r"<\\(?=/?pasted_content)")
LOCAL = re.compile(r"<(command-(name|message)|local-command-\w+|bash-\w+|task-notification)>")
INTERRUPTED = ("[Request interrupted by user]", "[Request interrupted by user for tool use]")
REFUSAL = re.compile(
    r"(?:UserPromptSubmit operation blocked|Operation stopped) by hook:?"
    r"(?P<words>.*?)(?:\n\nOriginal prompt:|\Z)",
    re.DOTALL,
)
CAUSES: dict[str, Cause] = {
    "rate_limit": "rate_limit",
    "authentication_failed": "login",
    "prompt_too_long": "context_full",
    "billing_error": "other",
}
ACTIVITIES: dict[str, Literal["idle", "busy", "blocked"]] = {
    "idle": "idle",
    "busy": "busy",
    "waiting": "blocked",
}
MODEL_SET = "<local-command-stdout>Set model to"
MODEL_COMMAND = re.compile(r"(?s)<command-name>/model<.*<command-args>(.*)</command-args>")
LONGEST_NAME = 200
FLUSH_TIME = 1.0
"""Seconds that we allow the log to lag behind the process's status. It is written every 0.1 s."""


def _home(agent: RunningAgent) -> Path:
    return shared.folder(agent, "CLAUDE_CONFIG_DIR", ".claude")


def _projects(home: Path, directory: str) -> list[Path]:
    # It counts in UTF-16, and cuts a long name short with a hash of its own.
    name = re.sub(r"[^a-zA-Z0-9]", lambda m: "--" if ord(m[0]) > 0xFFFF else "-", directory)
    if len(name) > LONGEST_NAME:
        return list(home.glob(f"projects/{name[:LONGEST_NAME]}-*"))
    return [home / "projects" / name]


def _message(text: str, when: float | None) -> LogEvent:
    return LogEvent(kind="message", text=ESCAPED_TAG.sub("<", PASTE.sub(r"\2", text)), time=when)


def _from_user(record: Record, when: float | None) -> Iterator[LogEvent]:
    text = shared.text_of(record["message"]["content"])
    origin = (record.get("origin") or {}).get("kind")
    if not text or record.get("isMeta") or record.get("isCompactSummary"):
        return
    if origin is None and text in INTERRUPTED:
        yield LogEvent(kind="interrupted", time=when)
    elif origin in (None, "human") and not LOCAL.match(text):
        yield _message(text, when)


def _is_stopped(around: Neighbours) -> bool:
    """A hook that says `"continue": false` is logged in one write with the message."""
    for record in around.later(settling=0):
        if record.get("promptStopEndsTurn"):
            return True
        if record.get("type") != "attachment" and not record.get("isMeta"):
            return False
    return False


def _refusal(record: Record, when: float | None) -> Iterator[LogEvent]:
    match record, REFUSAL.match(record["content"]):
        case {"promptSubmitEnding": {"ending": {"reason": str(words)}}}, re.Match():
            yield LogEvent(kind="refused", text=words.strip(), time=when)
        case _, re.Match() as notice:
            yield LogEvent(kind="refused", text=notice["words"].strip(), time=when)


def _failure(record: Record, when: float | None) -> LogEvent:
    limits = record.get("quotaLimits") or {}
    ends = limits.get("resetsAt") if limits.get("status") == "rejected" else None
    return failed(
        shared.text_of(record["message"]["content"]),
        when,
        status=record.get("apiErrorStatus"),
        cause=CAUSES.get(record.get("apiError", "")) or CAUSES.get(record.get("error", "")),
        retry_at=ends if isinstance(ends, int | float) else None,
    )


def _run(agent: RunningAgent) -> Record:
    """The record of the process that holds the pane's conversation, or an empty one."""
    folder = _home(agent) / "sessions"
    for pid in shared.pids(agent):
        run = shared.read_object(folder / f"{pid}.json")
        if "sessionId" in run and shared.during(agent, shared.seconds(run.get("startedAt")) or 0):
            if not (job := run.get("parkedJobId")):
                return run
            # Left has moved it to the background. From there the pane can turn to any other job.
            runs = map(shared.read_object, folder.glob("*.json"))
            jobs = [each for each in runs if each.get("jobId") == job and "sessionId" in each]
            newest = max(jobs, key=lambda each: each.get("startedAt", 0), default={})
            return {} if newest.get("unwatched") else newest
    return {}


class Log(WithdrawingLog):
    METERED = ('"usage"', '"modelId"')

    @classmethod
    def owned_by(cls, agent: RunningAgent) -> Self | None:
        if not (run := _run(agent)):
            return None
        home, name = _home(agent), f"{run['sessionId']}.jsonl"
        usual = [path / name for path in _projects(home, str(run.get("cwd", agent.cwd)))]
        anywhere = (path / name for path in home.glob("projects/*"))
        written = filter(Path.exists, chain(usual, anywhere))
        return next((cls(str(path)) for path in chain(written, usual)), None)

    @classmethod
    def status_of(cls, agent: RunningAgent) -> AgentStatus | None:
        run = _run(agent)
        activity = ACTIVITIES.get(str(run.get("status")))
        since = shared.seconds(run.get("statusUpdatedAt") or run.get("updatedAt"))
        if activity is None or since is None:
            return None
        return AgentStatus(activity=activity, since=since, detached=run.get("kind") == "bg")

    @classmethod
    def can_refuse(cls, agent: RunningAgent) -> bool:
        return has_prompt_hook(agent, _home(agent))

    @classmethod
    def candidates(cls, agent: RunningAgent) -> Sequence[Self]:
        projects = _projects(_home(agent), agent.cwd)
        files = (file for project in projects for file in project.glob("*.jsonl"))
        return [
            log
            for log in map(cls, shared.changed(agent, files))
            if not (first := log.first_with("cwd")).get("isSidechain")
            and shared.in_directory(agent, first.get("cwd"))
        ]

    @property
    def session(self) -> str:
        return self.path.stem

    def events(self, record: Record, around: Neighbours) -> Iterator[LogEvent]:
        if record.get("isSidechain"):
            return
        when = shared.seconds(record.get("timestamp"))
        match record:
            case {"type": "user"} if not _is_stopped(around):
                yield from _from_user(record, when)
            case {"attachment": {"type": "queued_command", "commandMode": "prompt"} as queued}:
                yield from _from_user(queued | {"message": {"content": queued["prompt"]}}, when)
            case {"type": "assistant", "isApiErrorMessage": True}:
                yield _failure(record, when)
            case {"type": "assistant", "message": {"model": "<synthetic>"}}:
                pass
            case {"type": "assistant", "message": {"content": content}}:
                yield from shared.reply(shared.text_of(content), when)
            case {"type": "system", "subtype": "informational"}:
                yield from _refusal(record, when)
            case {"type": "system", "subtype": "turn_duration"}:
                said = (r for r in around.earlier() if r.get("type") in ("user", "assistant"))
                kinds = {event.kind for event in self.events(next(said, {}), around)}
                if not kinds & {"failed", "interrupted"}:
                    yield LogEvent(kind="finished", time=when)

    def tool_calls(self, record: Record) -> Iterator[ToolCall]:
        when = shared.seconds(record.get("timestamp"))
        for block in () if record.get("isSidechain") else record["message"]["content"]:
            match block:
                case {"type": "tool_use", "id": id, "name": name, "input": arguments}:
                    yield shared.call(id, name, arguments, when)
                case {"type": "tool_result", "tool_use_id": id}:
                    yield ToolCall(id=id, ended=True)

    def meter(self, record: Record) -> Meter | None:
        when = shared.seconds(record.get("timestamp"))
        match record:
            case {"isSidechain": True} | {"message": {"model": "<synthetic>"}}:
                pass
            case {"type": "assistant", "message": {"model": model, "usage": usage}}:
                parts = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
                return Meter(when, model, sum(usage.get(part) or 0 for part in parts))
            case {"attachment": {"type": "model", "identity": {"modelId": model}}}:
                return Meter(when, model)
        return None

    def chosen_model(self, since: float, given: str | None) -> str | None:
        """Only `/model` counts. A name such as `opusplan` stands for several models."""
        was_set = None
        for record in self.newest("<command-name>/model<", MODEL_SET, whole=True):
            when = shared.seconds(record.get("timestamp")) or 0
            text = record["message"]["content"] if record.get("type") == "user" else None
            if when < since or not isinstance(text, str):
                continue
            if text.startswith(MODEL_SET):
                was_set = when
            elif was_set and (command := MODEL_COMMAND.search(text)):
                # Of a choice from the menu, only a later request has the name.
                later = (m.model for m in self._meters(whole=False) if (m.time or 0) > was_set)
                return command[1].strip() or next(later, None)
        return None

    def queued(self, position: int) -> Sequence[str]:
        texts: list[str] = []
        for record in self.records_after(position):
            match record:
                case {"type": "queue-operation", "operation": "enqueue", "content": str(text)}:
                    texts.append(_message(text, None).text)
                case {"type": "queue-operation", "operation": "remove", "content": str(text)}:
                    texts = [each for each in texts if each != _message(text, None).text]
                case {"type": "queue-operation", "operation": operation} if operation != "dequeue":
                    texts = []
        return texts

    def withdrawn_at(self) -> float | None:
        files = (self.path.parent.parent.parent / "sessions").glob("*.json")
        runs = [r for r in map(shared.read_object, files) if r.get("sessionId") == self.session]
        if not runs or any(run.get("status") != "idle" for run in runs):
            return None
        idle = max(shared.seconds(run.get("statusUpdatedAt")) or 0 for run in runs)
        return idle if idle < time.time() - FLUSH_TIME else None
