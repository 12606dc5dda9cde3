"""Ending an agent by its own command, and proving that its process has gone."""

import time
from contextlib import suppress

import psutil
from msgspec.structs import replace

from fm_deliver.composer.identify import is_agent
from fm_deliver.control.interrupt import Interrupter, has_queue, refusal_to_interrupt
from fm_deliver.control.pressing import NOTHING_PRESSED, Grip, obstacle
from fm_deliver.journal.messages import Journal
from fm_deliver.model.capture import AgentRun, Capture, Process
from fm_deliver.model.errors import BackendError, Error, JournalError, NotNowError
from fm_deliver.model.reasons import PANE_GONE, Reason
from fm_deliver.model.receipt import Receipt
from fm_deliver.model.request import Terms, new_id, request_for
from fm_deliver.model.result import Result
from fm_deliver.places.endpoint import Endpoint, Look
from fm_deliver.places.waiting import looks
from fm_deliver.plugin.process_table import command_of
from fm_deliver.sending.driver import Driver
from fm_deliver.sending.past_draft import shows_stash
from fm_deliver.turns.binding import ending, status_of


def exit_agent(endpoint: Endpoint, timeout: float | None = None) -> Result:
    """Takes the pane's lock. A refusal is a result too."""
    grip = Grip(endpoint, timeout)
    return grip.hold(lambda: _exit(grip, endpoint.journal))


def refusal_to_exit(endpoint: Endpoint, look: Look) -> Error | None:
    """Why `exit_agent` would refuse. An agent that has already gone is no reason."""
    reading = look.reading
    if reading.activity == "gone":
        if _is_suspended(endpoint, look):
            return NotNowError(Reason.SUSPENDED, "The agent is suspended. Continue it with `fg`.")
        return None
    if reading.harness is None:
        return obstacle(look)
    harness = endpoint.registry.harnesses[reading.harness]
    if harness.exit.command is None:
        detail = f"No exit command is known for {harness.name}. Set `exit.command` for it."
        return Error(Reason.UNSUPPORTED, detail)
    if not _processes(endpoint, look):
        detail = (
            "The agent's process can't be seen from here, so there is no way to tell whether it "
            "exits."
        )
        advice = f"`fm-deliver send --command TARGET {harness.exit.command}` asks it to leave."
        return Error(Reason.UNSUPPORTED, f"{detail} {advice}")
    if refusal := refusal_if_detached(endpoint, look):
        return refusal
    # An exit that was cut short may have left its command. Only the journal can tell.
    left = reading.composer == "pending" and (reading.text or "").strip() == harness.exit.command
    if reading.composer != "empty" and not left and reading.reason is not Reason.BUSY:
        return obstacle(look)
    if shows_stash(endpoint, look):
        detail = (
            "The agent has a stashed draft, which would be lost. Restore it in the agent, then "
            "send or clear it."
        )
        return NotNowError(Reason.DRAFT, detail)
    if reading.activity != "busy":
        return None
    if has_queue(harness, reading):
        detail = (
            "Messages are waiting in the agent's queue and would be lost. Wait, or interrupt first."
        )
        return NotNowError(Reason.BUSY, detail)
    return refusal_to_interrupt(harness, look)


def refusal_if_detached(endpoint: Endpoint, look: Look) -> Error | None:
    if (status := status_of(endpoint, look)) and status.detached:
        return Error(
            Reason.UNSUPPORTED,
            "The agent has moved its conversation to the background, where its exit command "
            "doesn't end it. Stop it there, and leave the agent by hand.",
        )
    return None


def _exit(grip: Grip, journal: Journal) -> Result:
    endpoint = grip.endpoint
    grip.expect(lambda look: refusal_to_exit(endpoint, look) is None)
    if refusal := refusal_to_exit(endpoint, grip.seen):
        raise refusal
    if grip.seen.reading.activity == "gone":
        return grip.result(
            "done", Reason.ALREADY_GONE, "No agent was running, so nothing was typed."
        )
    processes, told = _processes(endpoint, grip.seen), None
    earlier = ""
    in_turn = grip.seen.reading.activity == "busy" and grip.seen.reading.composer != "pending"
    if in_turn and Interrupter(grip).end().reason is Reason.TURN_ENDED:
        earlier = " Its turn was interrupted first."
        grip.so_far = "The turn was interrupted, and the agent is still running."
    with ending(endpoint, grip.seen):
        if grip.seen.reading.reason is not Reason.AGENT_GONE:
            told = _tell(grip, journal)
            _confirm(grip)
        pane = "The pane stays." if _await_end(grip, processes) else "Its pane closed with it."
    if told is not None and not told.ok:
        with suppress(JournalError):
            ran = replace(told, outcome="delivered", reason=Reason.COMMAND_RAN, detail="")
            journal.finish(ran, journal.get(told.id).progress)
    ended = grip.result("done", Reason.EXITED, f"The agent has exited.{earlier} {pane}")
    return replace(ended, activity="gone", source="process", dialog=None)


def _tell(grip: Grip, journal: Journal) -> Receipt:
    """Deliver the command as any other is, or finish the delivery that an earlier exit began."""
    endpoint, command = grip.endpoint, grip.harness.exit.command or ""
    left = [
        entry
        for entry in journal.left_in(endpoint.key)
        if entry.command and entry.text == command and entry.occupant == grip.seen.occupant
    ]
    if grip.seen.reading.composer == "pending":
        if not left:
            raise obstacle(grip.seen)
        entry = left[-1]
    else:
        request, target = request_for(command, new_id(), command=True), endpoint.target
        entry = journal.claim(request, pane=endpoint.key, target=target, asked=target)
    seconds = max(grip.deadline - time.monotonic(), 1)
    terms = Terms(wait=seconds, timeout=seconds, command=True)
    receipt = Driver(endpoint, entry, command, terms).run(time.monotonic())
    if grip.so_far == NOTHING_PRESSED:
        grip.so_far = "The agent was not stopped."
    if receipt.outcome == "deferred":
        raise NotNowError(receipt.reason, receipt.detail)
    if receipt.outcome == "failed":
        raise Error(receipt.reason, receipt.detail)
    grip.in_doubt = True
    return receipt


def _confirm(grip: Grip) -> None:
    if (confirm := grip.harness.exit.confirm) is None:
        return

    def asks(look: Look) -> bool:
        return look.reading.dialog is not None and look.reading.dialog.kind == confirm.dialog

    if grip.watch(lambda look: asks(look) or look.reading.activity == "gone") and asks(grip.seen):
        grip.press([confirm.key])


def _await_end(grip: Grip, processes: list[Process]) -> bool:
    """Wait for the agent's processes to end, and say whether the pane is still there."""
    for waited in looks():
        ended = not any(AgentRun(pid=process.pid).lives() for process in processes)
        try:
            grip.seen = grip.endpoint.look()
        except BackendError as error:
            if error.reason not in PANE_GONE:
                raise
            if ended:
                return False
        else:
            if ended and _has_left(grip.seen.capture, processes):
                return True
        if waited >= 1 and time.monotonic() >= grip.deadline:
            break
    asks = " It has opened a dialog." if grip.seen.reading.dialog else ""
    raise Error(Reason.STILL_RUNNING, f"The agent was told to exit, but is still running.{asks}")


def _has_left(capture: Capture, processes: list[Process]) -> bool:
    """For a backend that gives no process ids, this is the only proof."""
    foreground = capture.foreground
    return capture.dead or bool(foreground and not set(processes) & set(foreground))


def _processes(endpoint: Endpoint, look: Look) -> list[Process]:
    harness = endpoint.registry.harnesses[look.reading.harness or ""]
    return [each for each in look.capture.foreground or () if is_agent(each, harness)]


def _is_suspended(endpoint: Endpoint, look: Look) -> bool:
    """Whether the shell that has the terminal holds an agent as a stopped job."""
    harnesses = endpoint.registry.harnesses.values()
    for pid in filter(None, (shell.pid for shell in look.capture.foreground or ())):
        with suppress(psutil.Error, SystemError):
            for child in psutil.Process(pid).children(recursive=True):
                if child.status() == psutil.STATUS_STOPPED:
                    job = Process(argv=tuple(command_of(child)), executable=child.exe())
                    if any(is_agent(job, harness) for harness in harnesses):
                        return True
    return False
