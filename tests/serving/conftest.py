import json
import subprocess
from contextlib import ExitStack

import pytest

from tests.support.command import EXECUTABLE

HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "test", "version": "1"},
}


class Wire:
    """A client by hand, which can leave at any moment. Every line that it gets must be protocol."""

    def __init__(self, process):
        self.process, self._count, self._answers = process, 0, {}
        self.progress = []
        self.result(self.request("initialize", HELLO))
        self._write(method="notifications/initialized")

    def _write(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def request(self, method, params):
        self._count += 1
        self._write(id=self._count, method=method, params=params)
        return self._count

    def result(self, number):
        return self.response(number)["result"]

    def response(self, number):
        while number not in self._answers:
            message = json.loads(self.process.stdout.readline())
            assert message["jsonrpc"] == "2.0"
            if message.get("method") == "notifications/progress":
                self.progress.append(message["params"])
            else:
                self._answers[message["id"]] = message
        return self._answers[number]

    def start(self, tool, **arguments):
        return self.request("tools/call", {"name": tool, "arguments": arguments})

    def call(self, tool, **arguments):
        return self.result(self.start(tool, **arguments))["structuredContent"]

    def cancel(self, number):
        self._write(method="notifications/cancelled", params={"requestId": number})
        self.result(self.request("ping", {}))

    def ended(self):
        code = self.process.wait(30)
        assert self.process.stderr.read() == b""
        return code


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def start(*flags):
            pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
            process = stack.enter_context(subprocess.Popen([EXECUTABLE, "mcp", *flags], **pipes))
            stack.callback(process.kill)
            return Wire(process)

        yield start
