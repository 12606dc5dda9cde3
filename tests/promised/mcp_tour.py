"""Calls every tool of a real MCP server, and notes the fields of the results."""

import os
import subprocess
import typing
from contextlib import contextmanager

import fm_deliver
from fm_deliver.places.locks import watching
from fm_deliver.plugin.files import state_folder
from fm_deliver.serving.menu import TOOLS
from fm_deliver.serving.tool import Power
from tests.promised.tour import field_names, started
from tests.serving.conftest import Wire
from tests.support.command import EXECUTABLE


def results():
    with started() as tour:
        tour.add_faults()
        with _serving(tour) as call:
            _speak(call, tour.pane, tour.agent)
            with tour.launchable():
                call("launch", harness="practice", name="api", cwd=str(tour.folder))
                call("name", target="api", name="api")
                call("relaunch", target="api")
                fm_deliver.queue_pause("api")
                with watching(state_folder()):  # So none is started.
                    call("queue_add", target="api", text="A task.", id="task")
                call("queue_list", target="api")
                fm_deliver.cancel("task")
                call("exit", target="api")
            with tour.with_a_log() as pane:
                call("reply", target=pane)
                call("transcript", target=pane)
            tour.strand_a_message()
            call("list, in trouble")
            tour.watch_once()
            call("events", consumer="lead")
        assert TOOLS.keys() <= tour.fields.keys(), "Call each new tool here."
        return tour.fields


def _speak(call, pane, agent):
    call("state", target=pane)
    call("state, of no pane", target="%99")
    call("peek", target=pane)
    call("send", target=pane, text="Hello.")
    call("send, bad argument", target=pane)
    call("ask", target=pane, text="Well?")
    agent.busy()
    call("wait", target=pane, until="busy")
    call("interrupt", target=pane)
    agent.open_dialog()
    call("wait", target=pane, until="blocked")
    dialog = call("state, at a dialog", target=pane)["dialog"]
    call("send, deferred", target=pane, text="Not now.", wait=0)
    call("list")
    call("answer", target=pane, choice="Yes", expect=dialog["id"])
    call("key", target=pane, keys=["Left"])


@contextmanager
def _serving(tour):
    """Gives a function that makes a call. Its label's first word is the tool."""
    argv = [EXECUTABLE, "mcp", *(f"--allow={power}" for power in typing.get_args(Power))]
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen(argv, env=os.environ | tour.env, **pipes) as process:

        def call(label, /, **arguments):
            result = wire.result(wire.start(label.partition(",")[0], **arguments))
            fields = result["structuredContent"]
            ending = f"outcome {fields['outcome']}" + ", as an error" * result["isError"]
            tour.note(label, [*field_names(fields), ending])
            return fields

        try:
            wire = Wire(process)
            yield call
        finally:
            process.kill()
