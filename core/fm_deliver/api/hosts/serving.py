"""The far end of `--host`: take one request, carry it out to its end, and answer."""

import os
import pkgutil
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from inspect import signature

from fm_deliver.api.hosts import ledger, wire
from fm_deliver.api.hosts.operations import operation_named
from fm_deliver.api.pane import attach
from fm_deliver.api.setup import Setup
from fm_deliver.model.errors import Error
from fm_deliver.model.operation import Operation
from fm_deliver.model.reasons import Reason
from fm_deliver.plugin.folders import state_folder

_PULSE_SECONDS = 0.5


class _Caller:
    """The other end, which may be gone at any moment."""

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self.must_finish = False

    def say(self, frame: wire.Frame) -> bool:
        data = memoryview(wire.frame_line(frame))
        with self._turn, suppress(OSError):
            while data:
                data = data[os.write(sys.stdout.fileno(), data) :]
        return not data

    def pulse(self, answered: threading.Event) -> None:
        while not answered.wait(_PULSE_SECONDS):
            if not self.say(wire.Alive()) and not self.must_finish:
                os._exit(1)  # Nobody is left to read the result of a long wait.


def serve() -> None:
    caller, answered = _Caller(), threading.Event()
    caller.say(wire.Greeting(wire.VERSION))
    threading.Thread(target=caller.pulse, args=[answered], daemon=True).start()
    line = sys.stdin.buffer.readline()
    if not line.endswith(b"\n"):
        return  # The connection was cut, and part of a request is no request.
    try:
        request, operation = _understood(line)
        act = partial(_carry_out, operation, request)
        if operation.effect == "reads":
            answer = act()
        else:
            caller.must_finish = True
            resumable = operation.effect == "resumable"
            answer = ledger.once(state_folder(), request, act, resumable=resumable)
    except Error as error:
        answer = wire.Answer(fault=wire.Fault.of(error), turned_away=True)
    answered.set()
    caller.say(answer)


def _understood(line: bytes) -> tuple[wire.Request, Operation]:
    try:
        request = wire.read_request(line)
    except (ValueError, TypeError):
        raise _unknown("request") from None
    if request.version != wire.VERSION or not (operation := operation_named(request.operation)):
        raise _unknown("request")
    return request, operation


def _carry_out(operation: Operation, request: wire.Request) -> wire.Answer:
    function: Callable[..., object] = pkgutil.resolve_name(operation.function)
    arguments = dict(request.arguments)
    if "spent" in signature(function).parameters:
        arguments["spent"] = request.spent
    try:
        setup = Setup()
        if ":Pane." in operation.function:
            function = partial(function, attach(**arguments.pop("pane"), setup=setup))
        else:
            function = partial(function, setup=setup)
        try:
            signature(function).bind(**arguments)
        except TypeError:
            raise _unknown("option") from None
        return wire.Answer(value=function(**arguments))
    except Error as error:
        return wire.Answer(fault=wire.Fault.of(error))


def _unknown(what: str) -> Error:
    return Error(
        Reason.HOST_NOT_SET_UP,
        f"The host's fm-deliver doesn't know this {what}. Install the same version on both.",
    )
