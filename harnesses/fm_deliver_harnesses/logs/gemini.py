"""Gemini CLI: `tmp/PROJECT/chats/session-TIME-ID.jsonl`. Nothing ties one to a process.

No record ends a turn: it is over when the model's message calls no tool. The calls are added
straight afterwards, by writing that message again under the same id.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Self

from fm_deliver.plugin import LogEvent, Neighbours, Record, RunningAgent, ToolCall
from fm_deliver_harnesses.logs import _hooks as hooks
from fm_deliver_harnesses.logs import _shared as shared
from fm_deliver_harnesses.logs._failures import failed
from fm_deliver_harnesses.logs._metered import Meter, MeteredLog

INJECTED = ("<session_context>", "I ran the following shell command:\n```sh\n")
CANCELLED = ("Request cancelled.", "User cancelled the request.")
BLOCKED, STOPPED = "Agent execution blocked: ", "Agent execution stopped: "
REWRITTEN_WITHIN = 20
"""How many records back the earlier form of a message is looked for."""
STOP_TIME = 0.05
"""Seconds that we allow between a message and the note that a hook has stopped it."""
# A linked extension may be anywhere.
HOOK_OR_LINK = r'BeforeAgent|"type"\s*:\s*"link"'
SYSTEM = ("/etc/gemini-cli", "/Library/Application Support/GeminiCli")
SETTINGS = (
    *("settings.json", "system-defaults.json"),
    *("extensions/*/hooks/hooks.json", "extensions/*/.gemini-extension-install.json"),
)
MORE_SETTINGS = ("GEMINI_CLI_SYSTEM_SETTINGS_PATH", "GEMINI_CLI_SYSTEM_DEFAULTS_PATH")


def _home(agent: RunningAgent) -> Path:
    return shared.folder(agent, "GEMINI_CLI_HOME", "") / ".gemini"


def _text(record: Record) -> str:
    return shared.text_of(record.get("displayContent") or record.get("content", ""))


def _is_message(record: Record) -> bool:
    text = _text(record)
    return record.get("type") == "user" and bool(text) and not text.startswith(INJECTED)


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


def _is_stopped(around: Neighbours) -> bool:
    """A hook that says `"continue": false` leaves the message in the log."""
    following = _nearest(around.later(STOP_TIME))
    return following.get("type") == "info" and _text(following).startswith(STOPPED)


def _is_sent_on(words: str, around: Neighbours) -> bool:
    """A hook that turns a reply down leaves the same note, and then its words go to the model."""
    following = _nearest(r for r in around.later() if r.get("type") != "info")
    return _is_message(following) and _text(following).strip() == words


class Log(MeteredLog):
    METERED = ('"model"',)

    @classmethod
    def can_refuse(cls, agent: RunningAgent) -> bool:
        folders = [str(_home(agent)), *hooks.in_projects(agent, ".gemini"), *SYSTEM]
        settings = [*hooks.files(folders, *SETTINGS), *hooks.named_by(agent, *MORE_SETTINGS)]
        # It keeps the hooks that it started with.
        return hooks.mention(HOOK_OR_LINK, settings) or hooks.edited_since_start(agent, settings)

    @classmethod
    def candidates(cls, agent: RunningAgent) -> Sequence[Self]:
        home = _home(agent)
        if agent.env.get("SANDBOX") == "sandbox-exec":  # On macOS.
            home = home.parent / ".cache/.gemini"
        project = shared.read_object(home / "projects.json").get("projects", {}).get(agent.cwd)
        if not project:
            return []
        # Subagents write to folders below this one.
        files = (home / "tmp" / project / "chats").glob("session-*.jsonl")
        return [cls(log) for log in shared.changed(agent, files)]

    @property
    def session(self) -> str:
        return str(self.first_with("sessionId").get("sessionId", ""))

    def tool_calls(self, record: Record) -> Iterator[ToolCall]:
        for call in record["toolCalls"]:
            if call["status"] in ("success", "error", "cancelled"):
                yield ToolCall(id=call["id"], ended=True)
            else:
                time = shared.seconds(call.get("timestamp"))
                yield shared.call(call["id"], call["name"], call["args"], time)

    def new_calls(self, record: Record, around: Neighbours) -> Iterator[ToolCall]:
        calls = [] if _is_copied_reply(record) else record["toolCalls"]
        nearby = islice(around.earlier(), REWRITTEN_WITHIN)
        before: Record = next((r for r in nearby if r.get("id") == record["id"]), {})
        known = {call["id"] for call in before.get("toolCalls") or ()}
        for call in (call for call in calls if call["id"] not in known):
            time = shared.seconds(call.get("timestamp"))
            yield shared.call(call["id"], call["name"], call["args"], time)

    def meter(self, record: Record) -> Meter | None:
        tokens = (record.get("tokens") or {}).get("input")
        return Meter(shared.seconds(record["timestamp"]), record["model"], tokens)

    def chosen_model(self, since: float, given: str | None) -> str | None:
        """It changes models by itself too, and its log doesn't say who did."""
        return None

    def events(self, record: Record, around: Neighbours) -> Iterator[LogEvent]:
        text = _text(record)
        time = shared.seconds(record.get("timestamp"))
        match record["type"]:
            case "user" if _is_message(record):
                if not _is_copied_message(around) and not _is_stopped(around):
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
            case "info" if text.startswith(STOPPED) and _is_message(_nearest(around.earlier())):
                yield LogEvent(kind="refused", text=text.removeprefix(STOPPED).strip(), time=time)
            case "warning" if text.startswith(BLOCKED):
                if not _is_sent_on(words := text.removeprefix(BLOCKED).strip(), around):
                    yield LogEvent(kind="refused", text=words, time=time)
            case "error" if text.startswith("[API Error"):
                # It takes a message that got no answer out of the model's history.
                said = _nearest(r for r in around.earlier() if r.get("type") in ("user", "gemini"))
                yield failed(text, time, withdrawn=_text(said) if _is_message(said) else "")
