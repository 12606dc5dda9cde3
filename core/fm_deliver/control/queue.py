"""Adding to a pane's queue, pausing and resuming it, and seeing to it that a watch runs."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from fm_deliver import control
from fm_deliver.journal import queues
from fm_deliver.journal.launches import Changes
from fm_deliver.journal.outbox import Outbox
from fm_deliver.model.errors import Error, unusable
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import Receipt, with_target
from fm_deliver.model.request import Request
from fm_deliver.model.result import Result
from fm_deliver.places import names
from fm_deliver.places.endpoint import Endpoint, Look
from fm_deliver.places.locks import is_watched, lock
from fm_deliver.places.setup import Setup
from fm_deliver.places.waiting import looks
from fm_deliver.plugin.processes import environment_of
from fm_deliver.sending.addressee import Away, addressee_in, seek
from fm_deliver.sending.holds import outlook, running_text
from fm_deliver.sending.send import deliver

_START_SECONDS = 20
_NO_WATCH = "No watch could be started, so the queue will wait. Run `fm-deliver watch`."


def add(endpoint: Endpoint, request: Request) -> Receipt:
    receipt = deliver(endpoint, request)
    try:
        if endpoint.journal.is_durable(receipt.id):
            with suppress(Error):
                if queues.get(endpoint.journal, endpoint.key).origin is None:
                    remember_start(endpoint, endpoint.look(), secrets=False)
            with suppress(Error):
                receipt = _with_stop(endpoint, receipt)
            start_watch(endpoint.setup)
    except Error as error:
        return replace(receipt, detail=f"{receipt.detail} {error.detail}")
    return receipt


def _with_stop(endpoint: Endpoint, receipt: Receipt) -> Receipt:
    """Whatever else a stored task waits for, its sender has to know that the queue is stopped."""
    if receipt.outcome != "stored":
        return receipt
    line, target = queues.read_line(endpoint.journal, endpoint.key), endpoint.asked
    if line.paused and line.paused == endpoint.look().capture.identity:
        reason = Reason.PAUSED
        why = with_target(
            "The queue is paused until you run `fm-deliver queue resume TARGET`.", target
        )
    elif (hold := line.queue.hold) and not line.queue.is_asked_to_go_on:
        reason, why = hold.reason, f"{hold.detail} {outlook(hold, target)}"
    else:
        return receipt
    return replace(receipt, reason=reason, detail=f"The task is stored. {why}")


def pause(endpoint: Endpoint) -> Result:
    look = endpoint.look()
    queues.set_paused(endpoint.journal, endpoint.key, look.capture.identity)
    detail = "The queue is paused. The agent finishes what it is working on."
    return _result(endpoint, look, Reason.PAUSED, detail)


def resume(endpoint: Endpoint) -> Result:
    """Tasks whose agent has ended go to the one that is in the pane now."""
    setup, journal, look = endpoint.setup, endpoint.journal, endpoint.look()
    outbox, detail = Outbox(journal), "The queue is running again."
    if task := outbox.first_task(endpoint.key):
        found = seek(setup, journal.get(task.id), task)
        if found == Away(Reason.PANE_REPLACED):
            outbox.readdress_line(endpoint.key, addressee_in(journal, endpoint))
        elif found == Away(Reason.AGENT_GONE):
            detail = (
                "The agent has ended. The queue continues after `fm-deliver relaunch TARGET "
                "--resume`."
            )
        elif look.reading.composer == "pending":
            if text := running_text(journal, endpoint.key):
                control.interrupt.erase_put_back(endpoint, text)
            if (look := endpoint.look()).reading.composer == "pending":
                detail = (
                    "The queue is resumed, but there is a draft in the input box. Send or clear it."
                )
    queues.set_paused(journal, endpoint.key, None)
    with queues.editing(journal, endpoint.key) as queue:
        queue.resumed, queue.revivals = time.time(), 0
    if endpoint.key in outbox.panes_to_serve():
        start_watch(setup)
    else:
        detail = "The queue is empty, and not paused."
    return _result(endpoint, look, Reason.RESUMED, detail)


def remember_start(endpoint: Endpoint, look: Look, *, secrets: bool) -> None:
    """Without `secrets`, only the variables that name a folder are kept: they lead to its log."""
    journal = endpoint.journal
    if not look.occupant.pid:
        return
    launch = names.launch_in(journal, endpoint, look)
    origin = control.relaunch.origin_of(endpoint, journal, look, launch, Changes())
    # Of an agent that has died since the look, `origin` has only a guess.
    if secrets := secrets and bool(environment_of(look.occupant.pid)):
        origin = replace(origin, whole=True)
    else:
        folders = {name: value for name, value in origin.env.items() if _is_folder(value)}
        origin = replace(origin, env=folders, whole=False)
    with queues.editing(journal, endpoint.key) as queue:
        if origin.run == look.occupant and (
            secrets or not (queue.origin and queue.origin.run == origin.run)
        ):
            queue.origin = origin


def watch_log(setup: Setup) -> Path:
    return setup.state / "watch.log"


def start_watch(setup: Setup) -> None:
    """Call it after storing. A watch that ends looks at the queues once more, so none is missed."""
    with lock(setup.state, "the start of a watch", time.monotonic() + 2 * _START_SECONDS):
        if is_watched(setup.state):
            return
        folders = ["--folders", str(setup.config_folder), str(setup.state)]
        watch = [sys.executable, "-m", "fm_deliver", "watch", "--until-done", *folders]
        try:
            log = os.open(watch_log(setup), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
            with open(log, "ab") as output:
                # The shell ends at once, so the watch is no child of ours.
                subprocess.run(
                    ["/bin/sh", "-c", '"$@" &', "sh", *watch],
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    cwd="/",
                    start_new_session=True,
                )
        except OSError as error:
            raise unusable(watch_log(setup), error) from error
        for waited in looks(stoppable=False):
            if is_watched(setup.state) or not Outbox(setup.journal).panes_to_serve():
                return
            if waited > _START_SECONDS:
                raise Error(Reason.TIMED_OUT, _NO_WATCH)


def _is_folder(value: str) -> bool:
    return os.path.isabs(value) and os.path.isdir(value)


def _result(endpoint: Endpoint, look: Look, reason: Reason, detail: str) -> Result:
    reading = look.reading
    return Result(
        outcome="done",
        reason=reason,
        target=endpoint.target,
        harness=reading.harness,
        activity=reading.activity,
        source=reading.source,
        detail=detail,
    )
