"""Each way to send a message, driven from outside as its users drive it."""

import os
import sys
from pathlib import Path
from signal import SIGHUP, SIGINT
from typing import NamedTuple

import fm_deliver
from tests.serving.conftest import Wire
from tests.support.command import EXECUTABLE
from tests.support.waiting import until

FM_SEND = str(Path(EXECUTABLE).with_name("fm-send"))
EXIT_CODES = {
    "delivered": 0,
    "queued": 0,
    "stored": 0,
    "failed": 1,
    "unconfirmed": 3,
    "deferred": 4,
}
SCRIPT = """\
import sys, fm_deliver

receipt = fm_deliver.send(sys.argv[1], sys.argv[2], id=sys.argv[3])
print(receipt.outcome, receipt.detail)
assert bool(receipt) == receipt.ok, "a receipt's truth is not its `ok`"
sys.exit(receipt.exit_code)
"""


class Said(NamedTuple):
    code: int
    words: str


class Command:
    column = "here"
    """Which column of the table holds for it."""
    far = False
    """The agent is on another host."""
    has_id = True
    dies_of_signals = False
    """It tidies up, and then lets the signal end the process."""

    def __init__(self, *options):
        self.options = options
        # A signature makes a second line, and the sender knocks before text with a line end.
        self.knocks = int("--from" in options)

    def prepare(self, scene):
        pass

    def address(self, scene):
        return [scene.target]

    def argv(self, scene):
        words = ["--id", scene.id, *self.options, *self.address(scene), scene.text]
        return [EXECUTABLE, "send", *words]

    def start(self, scene):
        return scene.start(self.argv(scene))

    def settle_the_rest(self, scene):
        """Wait for whatever else it has to do, so that only the delivery is left."""

    def finish(self, process):
        out, err = process.communicate(timeout=30)
        return Said(process.returncode, (out + err).decode())

    def exit_code(self, code):
        """How it exits if our message alone would give `code`."""
        return code

    def times_got(self, scene):
        return sum(message.count(scene.text) for message in scene.agent.messages())


class Library(Command):
    dies_of_signals = True

    def argv(self, scene):
        return [sys.executable, "-c", SCRIPT, scene.target, scene.text, scene.id]


class Stored(Command):
    column = "stored"

    def address(self, scene):
        return ["--durable", "--wait", str(scene.limits["wait"]), scene.target]

    def settle_the_rest(self, scene):
        until(fm_deliver.stored_counts, "the message to be stored")


class Remote(Command):
    column, far = "far", True

    def address(self, scene):
        return ["--host", scene.host, scene.target]


class Task(Command):
    def prepare(self, scene):
        scene.record_task()

    def address(self, scene):
        return ["t1"]


class RemoteTask(Task):
    column, far = "far", True


class FmSend(Task):
    """Text for an address is typed."""

    has_id = False

    def argv(self, scene):
        return [FM_SEND, scene.target, scene.text]


class Inbox(Task):
    """Text for a task becomes a record, and only the doorbell is typed."""

    column = "inbox"

    def argv(self, scene):
        return ["env", "FM_SEND_IDEMPOTENT=1", FM_SEND, "t1", scene.text]

    def times_got(self, scene):
        return sum(path.read_text().count(scene.text) for path in scene.firstmate.rglob("*.msg"))


class Broadcast(Command):
    def address(self, scene):
        return ["--to", scene.target]


class BroadcastToTwo(Command):
    """Nothing stands in the way of the second agent, so something is always sent."""

    def prepare(self, scene):
        scene.bystander, pane = scene.open_agent()
        scene.bystander_target = scene.target_of(pane)

    def address(self, scene):
        return ["--to", scene.target, "--to", scene.bystander_target]

    def settle_the_rest(self, scene):
        until(lambda: fm_deliver.log(target=scene.bystander_target, outcome="delivered"))

    def exit_code(self, code):
        return 3 if code else 0

    def times_got(self, scene):
        assert scene.bystander.messages() == [scene.text]
        return super().times_got(scene)


class Mcp(Command):
    dies_of_signals = True

    def start(self, scene):
        process = scene.start([EXECUTABLE, "mcp", *self.options])
        process.wire = Wire(process)
        (target,) = self.address(scene)
        arguments = {"text": scene.text, "id": scene.id, "wait": scene.limits["wait"]}
        process.call = process.wire.start("send", target=target, **arguments)
        process.signalled = False
        return process

    def finish(self, process):
        if process.signalled:
            # Its input stays open: the signal alone has to end it.
            return Said(process.wait(30), process.stderr.read().decode())
        result = process.wire.result(process.call)
        receipt = result["structuredContent"]
        code = EXIT_CODES[receipt["outcome"]]
        assert result.get("isError", False) == bool(code)
        assert super().finish(process).code == 0
        return Said(code, " ".join(receipt[key] or "" for key in ("outcome", "detail", "next")))


class McpToRemoteTask(RemoteTask, Mcp):
    pass


def interrupt(process, number):
    """A terminal signals the whole job, and `kill` one process."""
    process.signalled = True
    (os.killpg if number in (SIGINT, SIGHUP) else os.kill)(process.pid, number)


ROUTES = {
    "command": Command(),
    "library": Library(),
    "fm_send": FmSend(),
    "inbox": Inbox(),
    "mcp": Mcp(),
    "broadcast": Broadcast(),
    "broadcast_to_two": BroadcastToTwo(),
    "stored": Stored(),
    "remote": Remote(),
    "task": Task(),
    "signed_task": Task("--from", "lead"),
    "remote_task": RemoteTask(),
}
