"""One reply as each provider streams it."""

import json
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tests.live.lab.requests import Json


@dataclass(frozen=True)
class Reply:
    """Either text, or a call of the tool named `tool` with `arguments`."""

    text: str = ""
    tool: str = ""
    arguments: Json | None = None
    namespace: str = ""  # in Responses, the group that the tool belongs to


def _id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


# Each protocol is a generator of events that calls wait() where the model "thinks".
Wait = Callable[[], Reply]


def _anthropic(model: str, wait: Wait) -> Iterator[Json]:
    usage = {"input_tokens": 10, "output_tokens": 2}
    yield {
        "type": "message_start",
        "message": {
            "id": _id("msg"),
            "type": "message",
            "role": "assistant",
            "model": model,
            "content": [],
            "stop_reason": None,
            "usage": usage,
        },
    }
    reply = wait()
    block: Json = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": reply.text}
    if reply.tool:
        block = {"type": "tool_use", "id": _id("toolu"), "name": reply.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {
        "type": "message_delta",
        "usage": usage,
        "delta": {"stop_reason": "tool_use" if reply.tool else "end_turn"},
    }
    yield {"type": "message_stop"}


def _responses(model: str, wait: Wait) -> Iterator[Json]:
    response = {"id": _id("resp"), "object": "response", "model": model}
    yield {"type": "response.created", "response": response}
    reply = wait()
    item: Json
    if reply.tool:
        item = {
            "type": "function_call",
            "id": _id("fc"),
            "call_id": _id("call"),
            "name": reply.tool,
            "arguments": json.dumps(reply.arguments),
            **({"namespace": reply.namespace} if reply.namespace else {}),
        }
    else:
        item = {"type": "message", "id": _id("msg"), "role": "assistant", "content": []}
        yield {"type": "response.output_item.added", "output_index": 0, "item": item}
        yield {
            "type": "response.output_text.delta",
            "item_id": item["id"],
            "output_index": 0,
            "content_index": 0,
            "delta": reply.text,
        }
        item = {**item, "content": [{"type": "output_text", "text": reply.text}]}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    yield {
        "type": "response.completed",
        "response": {
            **response,
            "status": "completed",
            "output": [item],
            "usage": {"input_tokens": 10, "output_tokens": 2, "total_tokens": 12},
        },
    }


def chat(model: str, wait: Wait) -> Iterator[Json]:
    head = {
        "id": _id("chatcmpl"),
        "object": "chat.completion.chunk",
        "model": model,
        "created": int(time.time()),
    }

    def chunk(delta: Json, finish: str | None = None) -> Json:
        return {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    yield chunk({"role": "assistant", "content": ""})
    reply = wait()
    call = {
        "index": 0,
        "id": _id("call"),
        "type": "function",
        "function": {"name": reply.tool, "arguments": json.dumps(reply.arguments)},
    }
    yield chunk({"tool_calls": [call]} if reply.tool else {"content": reply.text})
    yield {
        **chunk({}, "tool_calls" if reply.tool else "stop"),
        "usage": {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 12},
    }


def gemini(model: str, wait: Wait) -> Iterator[Json]:
    reply = wait()
    call = {"functionCall": {"name": reply.tool, "args": reply.arguments}}
    content = {"role": "model", "parts": [call if reply.tool else {"text": reply.text}]}
    yield {
        "candidates": [{"index": 0, "finishReason": "STOP", "content": content}],
        "usageMetadata": {"promptTokenCount": 10, "totalTokenCount": 12},
    }


def streams_text(event: Json) -> bool:
    if "choices" in event:
        return bool(event["choices"][0]["delta"].get("content"))
    return event.get("type") in ("content_block_delta", "response.output_text.delta", None)


PROTOCOLS = {
    "/messages": _anthropic,
    "/responses": _responses,
    "/chat/completions": chat,
    ":streamGenerateContent": gemini,
    ":generateContent": gemini,
}
