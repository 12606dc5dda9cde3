"""Codex: `sessions/YYYY/MM/DD/rollout-TIME-ID.jsonl`, which the process keeps open."""

from collections.abc import Iterator, Sequence
from typing import Self

from fm_deliver.plugin import JsonLinesLog, LogEvent, Neighbours, Record, RunningAgent
from fm_deliver_harnesses.logs import _shared as shared

ID_LENGTH = 36


class Log(JsonLinesLog):
    @classmethod
    def owned_by(cls, agent: RunningAgent) -> Self | None:
        files = shared.open_files(agent, ".jsonl", ".lock")
        logs = [cls(str(path)) for path in files if path.match("rollout-*.jsonl")]
        # A conversation has its lock from the start, and its log only from the first message.
        locked = {path.stem for path in files if path.match("thread-writer-locks/*-*.lock")}
        if locked - {log.session for log in logs}:
            return None
        main = [log for log in logs if log._directory()]
        return main[0] if len(main) == 1 else None

    @classmethod
    def candidates(cls, agent: RunningAgent) -> Sequence[Self]:
        # A resumed conversation stays in the folder of its first day.
        files = shared.folder(agent, "CODEX_HOME", ".codex").glob("sessions/*/*/*/rollout-*.jsonl")
        logs = map(cls, shared.changed(agent, files))
        return [log for log in logs if shared.in_directory(agent, log._directory())]

    def _directory(self) -> str | None:
        """None for a subagent, whose source is an object."""
        match self.first_with("payload"):
            case {"payload": {"source": str(), "cwd": str(directory)}}:
                return directory
        return None

    @property
    def session(self) -> str:
        return self.path.stem[-ID_LENGTH:]

    def events(self, record: Record, around: Neighbours) -> Iterator[LogEvent]:
        if record["type"] != "event_msg":
            return
        time = shared.seconds(record.get("timestamp"))
        match record["payload"]:
            case {"type": "item_completed", "item": {"type": "UserMessage", "content": content}}:
                yield LogEvent(kind="message", text=shared.text_of(content), time=time)
            case {"type": "item_completed", "item": {"type": "AgentMessage", "content": content}}:
                yield from shared.reply(shared.text_of(content), time)
            case {"type": "task_complete", "error": {"message": text}}:
                yield LogEvent(kind="failed", text=text, time=time)
            case {"type": "task_complete"}:
                yield LogEvent(kind="finished", time=time)
            case {"type": "turn_aborted"}:
                yield LogEvent(kind="interrupted", time=time)
