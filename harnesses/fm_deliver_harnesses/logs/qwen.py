"""Qwen Code: `projects/DIR/chats/ID.jsonl`, beside an `ID.runtime.json` that names the process.

A turn ends with an answer that calls no tool. An interrupt leaves only a part of an answer, which
no finished request precedes. Before the answer's first word it leaves nothing.
"""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Self

from fm_deliver.plugin import LogEvent, Neighbours, Record, RunningAgent, ToolCall
from fm_deliver_harnesses.logs import _shared as shared
from fm_deliver_harnesses.logs._failures import failed
from fm_deliver_harnesses.logs._metered import Meter, MeteredLog

REQUEST_ENDS = ("qwen-code.api_response", "qwen-code.api_error")


class Log(MeteredLog):
    METERED = ('"usageMetadata"',)

    @classmethod
    def candidates(cls, agent: RunningAgent) -> Sequence[Self]:
        variable = "QWEN_RUNTIME_DIR" if agent.env.get("QWEN_RUNTIME_DIR") else "QWEN_HOME"
        notes = shared.folder(agent, variable, ".qwen").glob("projects/*/chats/*.runtime.json")
        return [
            cls(note.removesuffix(".runtime.json") + ".jsonl")
            for note in shared.changed(agent, notes)
            if shared.read_object(Path(note)).get("pid") in shared.pids(agent)
        ]

    @property
    def session(self) -> str:
        return self.path.stem

    def tool_calls(self, record: Record) -> Iterator[ToolCall]:
        time = shared.seconds(record.get("timestamp"))
        for part in _parts(record):
            if call := part.get("functionCall"):
                yield shared.call(call["id"], call["name"], call["args"], time)
            elif response := part.get("functionResponse"):
                yield ToolCall(id=response["id"], ended=True)

    def meter(self, record: Record) -> Meter | None:
        tokens = record["usageMetadata"]["promptTokenCount"]
        return Meter(shared.seconds(record.get("timestamp")), record["model"], tokens)

    def events(self, record: Record, around: Neighbours) -> Iterator[LogEvent]:
        time, parts = shared.seconds(record.get("timestamp")), _parts(record)
        text = shared.text_of([part for part in parts if not part.get("thought")])
        match record:
            case {"type": "user", "provenance": "real_user"}:
                typed = record.get("systemPayload", {}).get("displayText")
                yield LogEvent(kind="message", text=typed or text, time=time)
            case {"type": "assistant"}:
                yield from shared.reply(text, time)
                if not _has_whole_request(around):
                    yield LogEvent(kind="interrupted", time=time)
                elif not any("functionCall" in part for part in parts):
                    yield LogEvent(kind="finished", time=time)
            case {"type": "tool_result", "toolCallResult": {"status": "cancelled"}}:
                yield LogEvent(kind="interrupted", time=time)
            case {"systemPayload": {"uiEvent": {"event.name": "qwen-code.api_error"} as error}}:
                if _is_of_the_turn(error):
                    yield failed(error["error_message"], time, status=error.get("status_code"))


def _parts(record: Record) -> list[Record]:
    parts: list[Record] = record.get("message", {}).get("parts", [])
    return parts


def _has_whole_request(around: Neighbours) -> bool:
    """Whether the request behind this answer came to its own end."""
    notes = takewhile(lambda record: record["type"] == "system", around.earlier())
    events = (note.get("systemPayload", {}).get("uiEvent", {}) for note in notes)
    return any(each.get("event.name") in REQUEST_ENDS and _is_of_the_turn(each) for each in events)


def _is_of_the_turn(request: Record) -> bool:
    """Subagents and side requests have other ids.

    `subagent_name` doesn't tell: a turn that starts as a subagent ends is logged under its name.
    """
    return "########" in request["prompt_id"]
