"""Trying the user's own agent on a private terminal. Nothing is submitted, and nothing answered."""

import os
import time
from collections.abc import Iterator
from typing import NamedTuple

from fm_deliver.api.captures import record
from fm_deliver.api.launch import spawn
from fm_deliver.control.command_line import agent_markers, command_line
from fm_deliver.delivery.machine import STEADY_SECONDS, Machine
from fm_deliver.delivery.progress import Verdict
from fm_deliver.delivery.transitions import Phase
from fm_deliver.journal.launches import Profile
from fm_deliver.model.errors import Error
from fm_deliver.model.harness import Harness
from fm_deliver.model.reading import Reading
from fm_deliver.model.reasons import Reason
from fm_deliver.model.request import Terms
from fm_deliver.places.endpoint import Endpoint
from fm_deliver.places.find import locate
from fm_deliver.places.setup import Setup
from fm_deliver.places.waiting import looks

START_SECONDS = 30
TERMS = Terms(wait=5, timeout=10, when_busy="wait")
_LINE = "This is a trial by fm-deliver, and will be erased."
_TEXTS = {
    "one line": _LINE,
    "several lines": f"{_LINE}\n\nIt has a blank line,\nand accents: café.",
    "long text": "\n".join(f"{number}. {_LINE}" for number in range(1, 31)),
}
_MEND = "Run `fm-deliver classify --explain` on the saved screen to see which rule to fix."


class Step(NamedTuple):
    name: str
    worked: bool
    notes: tuple[str, ...]


def try_agent(setup: Setup, name: str) -> Iterator[Step]:
    """It stops at the first step that fails, and saves that screen in the current folder."""
    harness = setup.registry.harness(name)
    # A shared process would outlive the trial, and serve the user's panes with its variables.
    profile = Profile(harness=harness.name, cwd=".", args=harness.shared.avoid)
    argv = command_line(harness, profile, os.environ)
    unset = [word for marker in agent_markers(setup.registry) for word in ("-u", marker)]
    with spawn(["env", *unset, *argv], setup=setup) as pane:
        endpoint = locate(setup, pane.target)
        if fault := _start(endpoint, harness):
            yield _failed(endpoint, harness, "start", fault)
            return
        yield Step(
            "start", True, (f"It was recognised as {harness.name}, idle, with an empty input box.",)
        )
        for step, text in _TEXTS.items():
            if fault := _type_and_erase(endpoint, text):
                yield _failed(endpoint, harness, step, f"{fault} {_MEND}")
                return
            yield Step(step, True, ("It was typed, recognised and erased.",))


def _start(endpoint: Endpoint, harness: Harness) -> str | None:
    steady = max(STEADY_SECONDS, harness.launch.steady_ms / 1000)
    seen, since = None, 0.0
    for waited in looks():
        look = endpoint.look()
        reading = look.reading
        if (now := (reading.harness, reading.composer, reading.activity)) != seen:
            seen, since = now, waited
        if look.capture.dead:
            return (
                f"It exited right after it started. Run `{harness.launch.command[0]}` here to see "
                "why."
            )
        if waited - since >= steady and now == (harness.name, "empty", "idle"):
            return None
        if waited - since >= steady and reading.dialog:
            return (
                f"It waits at a {reading.dialog.kind} dialog, which was not answered. Run "
                f"`{harness.launch.command[0]}` in this folder, answer it, quit, and try again."
            )
        if waited >= START_SECONDS:
            break
    return f"It did not look ready within {START_SECONDS} s: {_told(reading)}. {_MEND}"


def _type_and_erase(endpoint: Endpoint, text: str) -> str | None:
    """A send's own steps, called off at the point where it would submit."""
    machine = Machine(text, TERMS, endpoint.registry.harnesses, time.monotonic())
    recognised = False
    try:
        for _ in looks():
            look = endpoint.look()
            action = machine.decide(look.reading, time.monotonic())
            if isinstance(action, Verdict):
                break
            if action is None:
                continue
            if action.then.phase is Phase.SUBMITTED:
                recognised = True
                machine.abandon(Reason.NOT_SUBMITTED, time.monotonic(), in_haste=False)
                continue
            if action.then.phase is Phase.WITHDRAWING and not recognised:
                break  # The recording is to show the text.
            if action.pieces:
                endpoint.paste(action.pieces, look)
            else:
                endpoint.press(action.keys, look)
            machine.wrote(action, time.monotonic())
    except Error as error:
        if error.reason is Reason.INTERRUPTED:
            raise
        return error.detail
    if not recognised:
        return f"The text was not recognised in the input box: {_told(look.reading)}."
    if look.reading.composer != "empty":
        return f"The text was recognised, but may not have been erased: {_told(look.reading)}."
    return None


def _told(reading: Reading) -> str:
    agent = reading.harness or "no known agent"
    return f"{agent}, input box {reading.composer}, activity {reading.activity} ({reading.reason})"


def _failed(endpoint: Endpoint, harness: Harness, step: str, fault: str) -> Step:
    scenario = f"doctor --try: {step}"
    try:
        saved = record(
            endpoint.target, scenario=scenario, harness=harness.name, setup=endpoint.setup
        )
    except Error as error:
        return Step(step, False, (fault, error.detail))
    return Step(step, False, (fault, f"The screen is saved as {os.path.abspath(saved.file)}"))
