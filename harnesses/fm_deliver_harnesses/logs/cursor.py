"""Cursor: `projects/NAME/agent-transcripts/ID/ID.jsonl`. Nothing ties one to a process.

Not verified on the real program: this follows other people's descriptions. By those, Cursor
drops the record that ended a turn when the next begins. A position after that record then falls
inside the next message, which is longer, and reading goes on from the start of that line.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

from fm_deliver.plugin import JsonLinesLog, LogEvent, Neighbours, Record, RunningAgent
from fm_deliver_harnesses.logs import _hooks as hooks
from fm_deliver_harnesses.logs import _shared as shared
from fm_deliver_harnesses.logs._failures import failed

QUERY = re.compile(r"<user_query>\n?(.*?)\n?</user_query>(?!.*</user_query>)", re.DOTALL)
HIDDEN_THOUGHTS = re.compile(r"\s*\[REDACTED\]\s*\Z")


def _is_project_of(agent: RunningAgent, marker: Path) -> bool:
    # The folder's name loses characters, and the marker has the whole path.
    return shared.in_directory(agent, shared.read_object(marker).get("workspacePath"))


class Log(JsonLinesLog):
    @classmethod
    def can_refuse(cls, agent: RunningAgent) -> bool:
        folders = [str(shared.home(agent) / ".cursor"), *hooks.in_projects(agent, ".cursor")]
        folders += ["/etc/cursor", "/Library/Application Support/Cursor"]
        return hooks.mention("beforeSubmitPrompt", hooks.files(folders, "hooks.json"))

    @classmethod
    def candidates(cls, agent: RunningAgent) -> Sequence[Self]:
        homes = {
            shared.home(agent) / ".cursor",
            shared.folder(agent, "CURSOR_CONFIG_DIR", ".cursor"),
        }
        markers = (path for home in homes for path in home.glob("projects/*/.workspace-trusted"))
        files = (
            session / f"{session.name}.jsonl"
            for marker in markers
            if _is_project_of(agent, marker)
            for session in marker.parent.glob("agent-transcripts/*")
        )
        return [cls(log) for log in shared.changed(agent, files)]

    @property
    def session(self) -> str:
        return self.path.stem

    def events(self, record: Record, around: Neighbours) -> Iterator[LogEvent]:
        match record:
            case {"role": "user", "message": {"content": content}}:
                if query := QUERY.search(shared.text_of(content)):
                    yield LogEvent(kind="message", text=query[1])
            case {"role": "assistant", "message": {"content": content}}:
                yield from shared.reply(HIDDEN_THOUGHTS.sub("", shared.text_of(content)), None)
            case {"type": "turn_ended", "status": "success"}:
                yield LogEvent(kind="finished")
            case {"type": "turn_ended", "status": "aborted"}:
                yield LogEvent(kind="interrupted")
            case {"type": "turn_ended"}:
                yield failed(str(record.get("error", "")), None)
