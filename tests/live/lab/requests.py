"""What a model request says: who typed what, and which tools are on offer."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

SHELL_TOOLS = (
    "Bash",
    "bash",
    "exec_command",
    "run_commands",
    "shell_command",
    "run_terminal_command",
    "run_terminal_cmd",
    "run_shell_command",
    "terminal",
)

# Context that agents put in the user role although nobody typed it.
INJECTED = re.compile(
    r"\s*(<(system-reminder|environment_context|user_instructions|user_info|turn_aborted"
    r"|session_context|local-command-caveat"
    r"|environment_details|system_reminder)\b|# AGENTS\.md instructions"
    r"|\[Request interrupted by user|I am not sharing any files that you can edit)"
)
# Gemini appends the files named by @-mentions to the message, after this line.
ATTACHMENTS = "\n--- Content from referenced files ---"
# Envelopes that agents put around text that somebody did type.
ENVELOPES = (
    re.compile(r'^<user_input mode="\w+">(.*)</user_input>\Z', re.S),
    re.compile(r"<user_query>\n(.*)\n</user_query>", re.S),
    re.compile(r"^The user sent a new message while you were working:\n(.*)\n\nThis is how", re.S),
    re.compile(
        r"^<current_datetime>[^<]*</current_datetime>\s*(.*?)(?:\s*<system_reminder>.*)?\Z", re.S
    ),
)
# Side requests that resend the whole conversation, tools and all.
SIDE_PROMPT = re.compile(
    r"\[SUGGESTION MODE|<system-reminder>Write an ultra-short dashboard|Managed memory has TWO"
)
# Side requests whose answer is shown as ghost text in the composer.
SUGGESTION_PROMPT = re.compile(r"\[SUGGESTION MODE|You predict the next line the USER")


@dataclass(frozen=True)
class Request:
    """One model request. `main` is false for titles, summaries and suggestions."""

    time: float
    path: str
    body: Json
    main: bool
    turns: list[str]


def _messages(body: Json) -> list[Json]:
    found = body.get("messages") or body.get("input") or body.get("contents") or []
    return [{"role": "user", "content": found}] if isinstance(found, str) else found


def _parts(message: Json) -> list[Json]:
    content = message.get("content") or message.get("parts") or []
    return [{"text": content}] if isinstance(content, str) else content


def _typed(message: Json) -> Iterator[str]:
    if message.get("role") != "user":
        return
    for text in (part["text"] for part in _parts(message) if "text" in part):
        if text.startswith(ATTACHMENTS):
            return
        wrapped = next(filter(None, (e.search(text) for e in ENVELOPES)), None)
        if wrapped:
            yield wrapped[1]
        elif not INJECTED.match(text):
            yield text


def user_turns(body: Json) -> list[str]:
    """The texts a user submitted in this request's history, oldest first."""
    return [text for message in _messages(body) for text in _typed(message)]


def unjoined(body: Json, earlier: list[str]) -> Json:
    """Hermes joins a message to those before it that got no answer. This parts them again."""
    messages = []
    for message in body["messages"]:
        text = message.get("content")
        while message["role"] == "user" and isinstance(text, str):
            head = next((each for each in earlier if text.startswith(f"{each}\n\n")), None)
            if head is None:
                break
            messages.append({"role": "user", "content": head})
            text = text[len(head) + 2 :]
        messages.append(message | {"content": text})
    return body | {"messages": messages}


def unanswered(body: Json) -> str:
    """The newest typed text, unless the model has already responded to it."""
    for message in reversed(_messages(body)):
        if typed := list(_typed(message)):
            return typed[-1]
        if message.get("role") not in ("user", "system", "developer"):
            break
    return ""


def tool_results(body: Json) -> list[str]:
    """What each tool call in the history gave, in Anthropic Messages or OpenAI Responses."""
    results = []
    for message in _messages(body):
        if message.get("type") == "function_call_output":
            results.append({"content": message["output"]})
        results += [part for part in _parts(message) if part.get("type") == "tool_result"]
    return ["".join(part.get("text", "") for part in _parts(result)) for result in results]


def _tools(node: Any) -> Iterator[Json]:
    if isinstance(node, list):
        for item in node:
            yield from _tools(item)
    elif isinstance(node, dict):
        nested = node.get("function") or node.get("functionDeclarations") or node.get("tools")
        yield from _tools(nested) if nested else [node]


def shell_tool(body: Json) -> Json | None:
    return next((t for t in _tools(body.get("tools")) if t.get("name") in SHELL_TOOLS), None)


def takes_shell_blocks(body: Json) -> bool:
    """Aider offers no tools, and finds commands in the reply's text."""
    first = "".join(part.get("text", "") for each in _messages(body)[:1] for part in _parts(each))
    return "*SEARCH/REPLACE block*" in first


def is_main(body: Json) -> bool:
    acts = bool(shell_tool(body)) or takes_shell_blocks(body)
    return acts and not SIDE_PROMPT.search(json.dumps(_messages(body)[-2:]))
