"""Claude Code: `projects/DIRECTORY/ID.jsonl`, and `sessions/PID.json` for each process."""

import re
import time
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Self

from fm_deliver.plugin import LogEvent, Neighbours, Record, RunningAgent
from fm_deliver_harnesses.logs import _shared as shared
from fm_deliver_harnesses.logs._claude_hooks import has_prompt_hook
from fm_deliver_harnesses.logs._failures import failed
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


class Log(WithdrawingLog):
    @classmethod
    def owned_by(cls, agent: RunningAgent) -> Self | None:
        home = _home(agent)
        for pid in shared.pids(agent):
            run = shared.read_object(home / "sessions" / f"{pid}.json")
            session = str(run.get("sessionId"))
            started = shared.seconds(run.get("startedAt")) or 0
            if "sessionId" in run and shared.during(agent, started):
                name = f"{session}.jsonl"
                usual = [path / name for path in _projects(home, str(run.get("cwd", agent.cwd)))]
                anywhere = (path / name for path in home.glob("projects/*"))
                written = filter(Path.exists, chain(usual, anywhere))
                return next((cls(str(path)) for path in chain(written, usual)), None)
        return None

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
            case {"type": "assistant", "isApiErrorMessage": True, "message": {"content": content}}:
                yield failed(shared.text_of(content), when)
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

    def withdrawn_at(self) -> float | None:
        files = (self.path.parent.parent.parent / "sessions").glob("*.json")
        runs = [r for r in map(shared.read_object, files) if r.get("sessionId") == self.session]
        if not runs or any(run.get("status") != "idle" for run in runs):
            return None
        idle = max(shared.seconds(run.get("statusUpdatedAt")) or 0 for run in runs)
        return idle if idle < time.time() - FLUSH_TIME else None
