"""Qwen Code: `projects/DIR/chats/ID.jsonl`, beside an `ID.runtime.json` that names the process.

A turn ends with an answer that calls no tool. One that is interrupted in a request leaves no mark.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

from fm_deliver.plugin import LogEvent, Neighbours, Record, RunningAgent, ToolCall
from fm_deliver_harnesses.logs import _shared as shared
from fm_deliver_harnesses.logs._failures import failed
from fm_deliver_harnesses.logs._metered import Meter, MeteredLog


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
                if not any("functionCall" in part for part in parts):
                    yield LogEvent(kind="finished", time=time)
            case {"type": "tool_result", "toolCallResult": {"status": "cancelled"}}:
                yield LogEvent(kind="interrupted", time=time)
            case {"systemPayload": {"uiEvent": {"event.name": "qwen-code.api_error"} as error}}:
                if _is_of_the_turn(error):
                    yield failed(error["error_message"], time, status=error.get("status_code"))


def _parts(record: Record) -> list[Record]:
    parts: list[Record] = record.get("message", {}).get("parts", [])
    return parts


def _is_of_the_turn(error: Record) -> bool:
    """Subagents and side requests have other ids."""
    return "########" in error["prompt_id"] and not error.get("subagent_name")
