"""Gemini CLI: `tmp/PROJECT/chats/session-TIME-ID.jsonl`. Nothing ties one to a process.

No record ends a turn: it is over when the model's message calls no tool. The calls are added
straight afterwards, by writing that message again under the same id.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Self

from fm_deliver.plugin import JsonLinesLog, LogEvent, Neighbours, Record, RunningAgent
from fm_deliver_harnesses.logs import _shared as shared

INJECTED = ("<session_context>", "I ran the following shell command:\n```sh\n")
CANCELLED = ("Request cancelled.", "User cancelled the request.")


def _nearest(records: Iterable[Record]) -> Record:
    return next((r for r in records if set(r.get("$set", ())) != {"lastUpdated"}), {})


def _is_copied_reply(record: Record) -> bool:
    content = record.get("content")
    return record.get("type") == "gemini" and isinstance(content, list) and bool(content)


def _is_copied_message(around: Neighbours) -> bool:
    """Compressing writes the history out again, where replies are lists and not strings."""
    before = _nearest(r for r in around.earlier() if r.get("type") != "user")
    if "sessionId" in before.get("$set", ()):
        return _is_copied_reply(_nearest(around.later()))
    return _is_copied_reply(before)


class Log(JsonLinesLog):
    @classmethod
    def candidates(cls, agent: RunningAgent) -> Sequence[Self]:
        home = shared.folder(agent, "GEMINI_CLI_HOME", "") / ".gemini"
        project = shared.read_object(home / "projects.json").get("projects", {}).get(agent.cwd)
        if not project:
            return []
        # Subagents write to folders below this one.
        files = (home / "tmp" / project / "chats").glob("session-*.jsonl")
        return [cls(log) for log in shared.changed(agent, files)]

    @property
    def session(self) -> str:
        return str(self.first_with("sessionId").get("sessionId", ""))

    def events(self, record: Record, around: Neighbours) -> Iterator[LogEvent]:
        text = shared.text_of(record.get("displayContent") or record["content"])
        time = shared.seconds(record.get("timestamp"))
        match record["type"]:
            case "user" if text and not text.startswith(INJECTED):
                if not _is_copied_message(around):
                    yield LogEvent(kind="message", text=text, time=time)
            case "gemini" if not record.get("toolCalls") and not _is_copied_reply(record):
                if _nearest(around.earlier()).get("id") == record["id"]:
                    return
                yield from shared.reply(text, time)
                following = _nearest(around.later())
                if following.get("id") != record["id"] or not following.get("toolCalls"):
                    yield LogEvent(kind="finished", time=time)
            case "info" if text in CANCELLED:
                yield LogEvent(kind="interrupted", time=time)
            case "error" if text.startswith("[API Error"):
                yield LogEvent(kind="failed", text=text, time=time)
