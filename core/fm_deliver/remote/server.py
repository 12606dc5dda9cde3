"""The far end of `--host`: take one request, carry it out to its end, and answer.

Each has a file, which is locked while the request runs. It is empty, then says `started`, and
then holds the answer too.
"""

import fcntl
import hashlib
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from inspect import signature
from pathlib import Path

from fm_deliver.model.errors import BackendError, Error, unusable
from fm_deliver.model.extensions import Operation
from fm_deliver.model.reasons import Reason
from fm_deliver.places.find import locate
from fm_deliver.places.setup import Setup
from fm_deliver.places.waiting import CALLED_OFF, Recall, heeding_signals
from fm_deliver.plugin.files import state_folder, sync
from fm_deliver.remote import wire
from fm_deliver.remote.operations import function_of, operation_named

_PULSE_SECONDS = 0.5
_RECALL_SECONDS = 0.02
_STARTED = b"started\n"
_KEPT_SECONDS = 7 * 86400
_PRUNED_EVERY = 3600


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
            if request.recallable:
                act = partial(_unless_recalled, _recall_file(state_folder(), request.id), act)
            resumable = operation.effect == "resumable"
            answer = once(state_folder(), request, act, resumable=resumable)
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
    function = function_of(operation)
    arguments = dict(request.arguments)
    if "spent" in signature(function).parameters:
        arguments["spent"] = request.spent
    try:
        setup = Setup()
        if "pane" in arguments and "setup" not in signature(function).parameters:
            pane = arguments.pop("pane")
            function = partial(function, locate(setup, pane["target"], pane["harness"]))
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


def once(
    state: Path, request: wire.Request, act: Callable[[], wire.Answer], *, resumable: bool
) -> wire.Answer:
    """Act, unless an earlier attempt did or still does. Raises only before it acts."""
    folder = state / "requests"
    with ExitStack() as stack:
        try:
            state.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.mkdir(mode=0o700, exist_ok=True)
            _prune(folder)
            subject = _digest(request.operation, request.arguments.get("id"))
            path = folder / f"{subject}-{_digest(request.id)}"
            file = stack.enter_context(path.open("a+b", buffering=0))
            fcntl.flock(file, fcntl.LOCK_EX)
            earlier = path.read_bytes()
            if not earlier:
                file.write(_STARTED)
                if not resumable:
                    sync(file.fileno())
        except OSError as error:
            raise unusable(folder, error) from error
        if earlier.endswith(b"\n") and isinstance(kept := wire.read_frame(earlier), wire.Answer):
            return kept
        if earlier and not resumable:
            detail = "fm-deliver was stopped half way. Look at the pane before you try again."
            cut = BackendError(Reason.INTERRUPTED, detail, maybe_written=True)
            return wire.Answer(fault=wire.Fault.of(cut))
        answer = act()
        if not (resumable and _quotes_the_agent(answer)):
            with suppress(OSError):
                file.write(wire.frame_line(answer))
        return answer


def recall(setup: Setup, request: str) -> None:
    """Call off the request with that id, even one that is still to come, and see it end."""
    path = _recall_file(state_folder(), request)
    try:
        state_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(mode=0o700, exist_ok=True)
        path.touch()
        for running in path.parent.glob(f"*-{_digest(request)}"):
            with running.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH)
    except OSError as error:
        raise unusable(path.parent, error) from error


def _recall_file(state: Path, request: str) -> Path:
    return state / "requests" / f"{_digest(request)}.recalled"


def _unless_recalled(path: Path, act: Callable[[], wire.Answer]) -> wire.Answer:
    recalled = Recall()

    def listen(signalled: threading.Event) -> None:
        while not (path.exists() or signalled.wait(_RECALL_SECONDS)):
            continue
        recalled.set()

    if path.exists():
        return wire.Answer(fault=wire.Fault.of(Error(Reason.INTERRUPTED, "Interrupted.")))
    with heeding_signals():
        threading.Thread(target=listen, args=[CALLED_OFF.get()], daemon=True).start()
        CALLED_OFF.set(recalled)
        return act()


def under_way(state: Path, operation: str, id: str) -> bool:
    """Whether a request for that operation, with `id` as its argument, is running now."""
    for path in (state / "requests").glob(f"{_digest(operation, id)}-*"):
        with suppress(FileNotFoundError), path.open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
    return False


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def _quotes_the_agent(answer: wire.Answer) -> bool:
    """A conversation stays out of our files. The next attempt collects the reply again."""
    values = answer.value if isinstance(answer.value, list) else [answer.value]
    return any(getattr(value, "reply", None) for value in values)


def _prune(folder: Path) -> None:
    stamp, now = folder / "pruned", time.time()
    if stamp.exists() and now - stamp.stat().st_mtime < _PRUNED_EVERY:
        return
    stamp.touch()
    for path in folder.iterdir():
        with suppress(FileNotFoundError):
            if now - path.stat().st_mtime > _KEPT_SECONDS:
                path.unlink()
