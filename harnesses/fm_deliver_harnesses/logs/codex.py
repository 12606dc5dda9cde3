"""Codex: `sessions/YYYY/MM/DD/rollout-TIME-ID.jsonl`, which the process keeps open."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

from fm_deliver.plugin import Cause, LogEvent, Neighbours, Record, RunningAgent, ToolCall
from fm_deliver_harnesses.logs import _codex_titles as titles
from fm_deliver_harnesses.logs import _hooks as hooks
from fm_deliver_harnesses.logs import _shared as shared
from fm_deliver_harnesses.logs._failures import failed
from fm_deliver_harnesses.logs._metered import Meter, MeteredLog

ID_LENGTH = 36
CAUSES: dict[str, Cause] = {
    "usage_limit_exceeded": "rate_limit",
    "rate_limit_exceeded": "rate_limit",
    "server_overloaded": "overloaded",
    "internal_server_error": "overloaded",
    "unauthorized": "login",
    "context_window_exceeded": "context_full",
}
# The record of trust in a hook has the second spelling, and outlives the hook's own file.
HOOK = "UserPromptSubmit|user_prompt_submit"
SETTINGS = (
    *("hooks.json", "*config.toml", "requirements.toml", "cloud-config-bundle-cache.json"),
    *("plugins/cache/*/*/*/hooks/*.json", "plugins/cache/*/*/*/.*-plugin/plugin.json"),
)


def _home(agent: RunningAgent) -> Path:
    return shared.folder(agent, "CODEX_HOME", ".codex")


def _was_empty(around: Neighbours) -> bool:
    """A turn that ends with no message and no request is all that is logged of a refusal."""
    for record in around.earlier():
        match record.get("payload"):
            case {"type": "task_started"}:
                return True
            case {"type": "item_completed" | "user_message" | "token_count" | "task_complete"}:
                return False
    return False


def _limit_ends(around: Neighbours) -> float | None:
    """Its words name only the minute, in a time zone that they don't name."""
    for record in around.earlier():
        match record.get("payload"):
            case {"type": "token_count", "rate_limits": dict(limits)}:
                windows = (limits.get(name) or {} for name in ("primary", "secondary"))
                full = [w.get("resets_at") for w in windows if w.get("used_percent", 0) >= 100]
                return max(filter(None, full), default=None)
            case {"type": "task_started"}:
                break
    return None


def _failure(error: Record, time: float | None, around: Neighbours) -> LogEvent:
    code = error.get("codex_error_info")
    if isinstance(code, dict):
        [details] = code.values()
        return failed(error["message"], time, status=details.get("http_status_code"))
    cause = CAUSES.get(str(code))
    retry_at = _limit_ends(around) if cause == "rate_limit" else None
    return failed(error["message"], time, cause=cause, retry_at=retry_at)


class Log(MeteredLog):
    METERED = ('"turn_context"', '"thread_settings_applied"', '"token_count"')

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
    def titled(cls, agent: RunningAgent, title: str) -> Self | None:
        home = _home(agent)
        threads = titles.loaded_threads(home)
        names, fitting = titles.names_of(home, threads), []
        for thread in threads:
            if thread in names and not any(titles.shows(title, name) for name in names[thread]):
                continue
            # After an edit of an earlier prompt, a thread goes on in a newer file.
            path = max(home.glob(f"sessions/*/*/*/rollout-*{thread}*.jsonl"), default=None)
            log = cls(str(path)) if path else None
            if log and log._directory() and (thread in names or titles.shows(title, log._prompt())):
                fitting.append(log)
        return fitting[0] if len(fitting) == 1 else None

    def _prompt(self) -> str:
        """The first message stands for the name, until the thread has one."""
        return next((event.text for event in self.after(0)[0] if event.kind == "message"), "")

    @classmethod
    def can_refuse(cls, agent: RunningAgent) -> bool:
        folders = [str(_home(agent)), *hooks.in_projects(agent, ".codex"), "/etc/codex"]
        return (
            hooks.in_arguments(agent, r"(?:-c|--config=)?hooks\b|--\S*hook")
            or hooks.mention(HOOK, hooks.files(folders, *SETTINGS))
            or hooks.has_profile("com.openai.codex")
        )

    @classmethod
    def candidates(cls, agent: RunningAgent) -> Sequence[Self]:
        # A resumed conversation stays in the folder of its first day.
        files = _home(agent).glob("sessions/*/*/*/rollout-*.jsonl")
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
        # Once an earlier prompt is edited, the name ends with `_` and an id for the file itself.
        return self.path.stem.partition("_")[0][-ID_LENGTH:]

    def tool_calls(self, record: Record) -> Iterator[ToolCall]:
        time = shared.seconds(record.get("timestamp"))
        match record["payload"]:
            case {"type": "function_call", "call_id": id, "name": name, "arguments": arguments}:
                if group := record["payload"].get("namespace"):
                    name = f"{group}__{name}"
                yield shared.call(id, name, json.loads(arguments), time)
            case {"type": "custom_tool_call", "call_id": id, "name": name, "input": str(text)}:
                yield ToolCall(id=id, name=name, text=text, time=time)
            case {"type": "function_call_output" | "custom_tool_call_output", "call_id": id}:
                yield ToolCall(id=id, ended=True)

    def meter(self, record: Record) -> Meter | None:
        time = shared.seconds(record.get("timestamp"))
        match record["type"], record["payload"]:
            case ("turn_context", {"model": model}) | (_, {"thread_settings": {"model": model}}):
                return Meter(time, model)
            case _, {"info": {"last_token_usage": {"input_tokens": tokens}}}:
                return Meter(time, tokens=tokens)
        return None

    def events(self, record: Record, around: Neighbours) -> Iterator[LogEvent]:
        if record["type"] != "event_msg":
            return
        time = shared.seconds(record.get("timestamp"))
        match record["payload"]:
            case {"type": "item_completed", "item": {"type": "UserMessage", "content": content}}:
                yield LogEvent(kind="message", text=shared.text_of(content), time=time)
            case {"type": "item_completed", "item": {"type": "AgentMessage", "content": content}}:
                yield from shared.reply(shared.text_of(content), time)
            # A thread that an older release began has these two instead.
            case {"type": "user_message", "message": text}:
                yield LogEvent(kind="message", text=text, time=time)
            case {"type": "agent_message", "message": text}:
                yield from shared.reply(text, time)
            case {"type": "task_complete", "error": {"message": _} as error}:
                yield _failure(error, time, around)
            case {"type": "task_complete", "last_agent_message": None} if _was_empty(around):
                yield LogEvent(kind="refused", time=time)
            case {"type": "task_complete"}:
                yield LogEvent(kind="finished", time=time)
            case {"type": "turn_aborted"}:
                yield LogEvent(kind="interrupted", time=time)
