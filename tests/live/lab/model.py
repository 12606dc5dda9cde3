"""A fake model server on loopback: the ground truth for what an agent submitted.

It streams Anthropic Messages, OpenAI Responses, OpenAI chat completions and
Gemini. The newest user message picks the reply:

    SLOW <n>   hold the turn open for n seconds, then answer
    STALL <n>  stream the answer's text, then hold the turn open for n seconds
    TOOL       call the agent's shell tool (which raises its permission dialog)
    LINES <n>  answer with n lines that no other reply has, each naming the message's last word
    FAIL <n>   refuse the request, and each retry: 400 for a full context, 401 for an expired
               login, 429 for a rate limit, 500 for a fault and 529 for too much load
    otherwise  answer at once with a short text

Control endpoints:

    GET  /_turns     user turns of the latest main conversation request
    GET  /_requests  one summary per request received, side requests included
    POST /_reply     the body becomes the text of the next main reply
    POST /_fail      refuse the next main requests; the body has the arguments of `fail`, as JSON
    POST /_release   end every turn that is being held
"""

import json
import re
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from tests.live.lab.failures import Failure, refusal
from tests.live.lab.protocols import PROTOCOLS, Reply, Wait, chat, gemini, streams_text
from tests.live.lab.requests import (
    SUGGESTION_PROMPT,
    Json,
    Request,
    is_main,
    shell_tool,
    takes_shell_blocks,
    unanswered,
    unjoined,
    user_turns,
)

REPLY = "Done."
SIDE_REPLY = "Demo session"
SUGGESTION = "run the tests"
TOOL_FILE = "made-by-tool.txt"
TOOL_COMMAND = f"touch {TOOL_FILE}"
HERMES_TOOL = "terminal"


def shell_call(tool: Json, command: str = TOOL_COMMAND) -> Reply:
    schema = tool.get("input_schema") or tool.get("parameters") or tool["parametersJsonSchema"]
    if tool["name"] == HERMES_TOOL:  # It asks only about a command that looks dangerous.
        command = f"rm -rf ./missing; {command}"
    values = {
        "command": command,
        # Cline takes five calls that are alike for a loop, and stops to ask.
        "commands": [f"{command} # {uuid.uuid4().hex[:6]}"],
        "cmd": command,
        "description": "Create a file",
        "sandbox_permissions": "require_escalated",
        "justification": "Create a file?",
    }
    return Reply(
        tool=tool["name"], arguments={k: v for k, v in values.items() if k in schema["properties"]}
    )


class FakeModel(ThreadingHTTPServer):
    """Serves on a free loopback port, from a thread, while used as a context manager."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[Request] = []
        self.refused: list[Request] = []  # those of them that were failed
        self.replies: deque[str] = deque()  # texts for the next main replies
        self.long_replies: list[str] = []  # what LINES has answered
        self.calls: deque[Reply] = deque()  # tool calls that come before those texts
        self.suggestion = SUGGESTION  # what the user might type next, if an agent asks
        self.held = 0  # turns that SLOW or STALL is holding open
        self._released = threading.Condition()
        self._failure: Failure | None = None
        self._failures_left = 0.0

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exc: object) -> None:
        self.release()
        self.shutdown()
        self.server_close()

    def turns(self) -> list[str]:
        """User turns of the latest main request; a double submit appears twice."""
        return next((r.turns for r in reversed(self.requests) if r.main), [])

    def times_received(self, text: str) -> int:
        """The most times that text stood in one history, which an agent may later have dropped."""
        histories = (r.turns for r in self.requests if r.main)
        return max((sum(turn.count(text) for turn in turns) for turns in histories), default=0)

    def release(self) -> None:
        """End every turn that is being held."""
        with self._released:
            self._released.notify_all()

    def fail(
        self,
        status: int,
        times: int | None = None,
        *,
        resets_at: float | None = None,
        retry: bool = False,
    ) -> None:
        """Refuse the next `times` main requests, or all of them until `resets_at` or `recover`.

        A 429 with `resets_at`, in seconds since the epoch, is a plan's usage limit. Without `retry`
        the agent is asked not to try again, which only some heed. Each attempt counts in `times`.
        """
        self._failure = Failure(status, resets_at, retry)
        self._failures_left = float("inf") if times is None else times

    def recover(self) -> None:
        self._failures_left = 0

    def record(self, path: str, body: Json) -> Request:
        if (shell_tool(body) or {}).get("name") == HERMES_TOOL:
            body = unjoined(body, self.turns())
        request = Request(time.time(), path, body, is_main(body), user_turns(body))
        self.requests.append(request)
        return request

    def hold(self, request: Request, keyword: str) -> None:
        asked = re.search(rf"{keyword} (\d+(?:\.\d+)?)", unanswered(request.body))
        if asked and request.main:
            with self._released:
                self.held += 1
                self._released.wait(float(asked[1]))
                self.held -= 1

    def failure(self, request: Request) -> Failure | None:
        if not request.main:
            return None
        failure = self._failure
        if failure and self._failures_left and time.time() < (failure.resets_at or float("inf")):
            self._failures_left -= 1
        else:
            asked = re.search(r"FAIL (400|401|429|500|529)", unanswered(request.body))
            failure = Failure(int(asked[1])) if asked else None
        if failure:
            self.refused.append(request)
        return failure

    def answer(self, request: Request) -> Reply:
        if not request.main:
            suggests = SUGGESTION_PROMPT.search(json.dumps(request.body))
            return Reply(self.suggestion if suggests else SIDE_REPLY)
        self.hold(request, "SLOW")
        if "TOOL" in unanswered(request.body) and (tool := shell_tool(request.body)):
            return shell_call(tool)
        if "TOOL" in unanswered(request.body) and takes_shell_blocks(request.body):
            return Reply(f"```bash\n{TOOL_COMMAND}\n```\n")
        if self.calls:
            return self.calls.popleft()
        if asked := re.search(r"LINES (\d+)", unanswered(request.body)):
            about = f"{unanswered(request.body).split()[-1]} {uuid.uuid4().hex[:8]}"
            text = "\n".join(f"Line {n + 1} about {about}" for n in range(int(asked[1])))
            self.long_replies.append(text)
            return Reply(text)
        return Reply(self.replies.popleft() if self.replies else REPLY)


class _Handler(BaseHTTPRequestHandler):
    server: FakeModel

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def handle(self) -> None:
        with suppress(ConnectionError):  # an interrupted agent hangs up mid-turn
            super().handle()

    def _json(self, value: Any, status: int = 200, headers: dict[str, str] | None = None) -> None:
        data = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        for name, said in (headers or {}).items():
            self.send_header(name, said)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self) -> None:
        if self.path == "/_turns":
            self._json(self.server.turns())
        elif self.path == "/_requests":
            self._json(
                [
                    {"time": r.time, "path": r.path, "main": r.main, "turns": r.turns}
                    for r in self.server.requests
                ]
            )
        else:
            self._json({"error": {"message": "not found"}}, 404)

    def do_POST(self) -> None:
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0]
        protocol = next((p for end, p in PROTOCOLS.items() if path.endswith(end)), None)
        if protocol:
            self._generate(protocol, self.server.record(path, json.loads(data)))
        elif path == "/_reply":
            self.server.replies.append(data.decode())
            self._json({})
        elif path == "/_fail":
            self.server.fail(**json.loads(data))
            self._json({})
        elif path == "/_release":
            self.server.release()
            self._json({})
        elif path.endswith(("/count_tokens", ":countTokens")):
            self._json({"input_tokens": 10, "totalTokens": 10})
        else:
            self._json({"error": {"message": "not found"}}, 404)

    def _generate(self, protocol: Callable[[str, Wait], Iterator[Json]], request: Request) -> None:
        if failure := self.server.failure(request):
            self._json(*refusal(failure, request.path))
            return
        events = protocol(request.body.get("model", ""), lambda: self.server.answer(request))
        if request.path.endswith(":generateContent"):
            self._json(next(events))
            return
        if not request.body.get("stream") and protocol is not gemini:
            self._json({"error": {"message": "only streaming is supported"}}, 400)
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
            if streams_text(event):
                self.server.hold(request, "STALL")
        if protocol is chat:
            self.wfile.write(b"data: [DONE]\n\n")
