"""Asking another host for an operation, through dropped connections, and saying how that ended."""

import os
import re
import shlex
import time
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from fm_deliver.model.config import HostConfig
from fm_deliver.model.errors import BackendError, Error
from fm_deliver.model.extensions import send_under
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import Receipt, receipt_for
from fm_deliver.model.request import Request
from fm_deliver.places.find import Far
from fm_deliver.places.setup import Setup
from fm_deliver.places.waiting import CALLED_OFF, Recall, is_called_off, tidying_up
from fm_deliver.remote import ssh, wire
from fm_deliver.remote.operations import OPERATIONS, operation_named
from fm_deliver.remote.ssh import Attempt

T = TypeVar("T")
# pipx and uv install into a folder that is seldom on the PATH of a shell without a terminal.
_DEFAULT_COMMAND = """sh -c 'PATH="$PATH:$HOME/.local/bin"; exec fm-deliver "$@"' sh"""
_SSH_FAILED = 255
_MOST_HANDOVERS = 4
_REFUSAL = re.compile(
    rb"Permission denied \(|Host key verification failed|Too many authentication failures"
)
_ADVICE = re.compile(
    r"`fm-deliver (send|state|peek|list|key|wait|ask|answer|launch|interrupt|exit|relaunch|log"
    r"|reply|transcript|resolve|cancel|record|queue \w+)\b(?! --host)"
)


class Host:
    """Several threads may use it."""

    def __init__(self, name: str, setup: Setup | None = None) -> None:
        self.name = ssh.checked_host(name)
        self._setup = setup or Setup()
        if self._setup.check_host:
            self._setup.check_host(name)
        self._config = self._setup.config.hosts.get(name, HostConfig())

    def call(self, operation: str, returns: type[T], /, **arguments: object) -> T:
        """Run a row of `OPERATIONS` there, at most once if it changes anything.

        Arguments that are None stay behind. Raises the host's own `Error`, or one of the
        connection, whose `outcome` is `unconfirmed` if a change may have been made.
        """
        given = {name: value for name, value in arguments.items() if value is not None}
        request = wire.Request(id=os.urandom(16).hex(), operation=operation, arguments=given)
        if (row := operation_named(operation, self._setup)) is None:
            raise Error(Reason.UNSUPPORTED, f"No plugin that is loaded offers {operation!r}.")
        changes = row.effect != "reads"
        request = replace(request, recallable=changes and isinstance(CALLED_OFF.get(), Recall))
        answer = self._exchange(request, changes)
        if answer.fault:
            raise self.claim(answer.fault).error()
        try:
            return self.claim(msgspec.convert(answer.value, returns))
        except msgspec.ValidationError:
            error = self._not_set_up("gave an answer that this version can't read")
            raise (self._in_doubt(error) if changes else error) from None

    def claim(self, value: T) -> T:
        """`value`, with this host named in its records and in the commands that they advise."""
        claimed: Any = value
        if isinstance(value, list):
            claimed = [self.claim(item) for item in value]
        elif isinstance(value, msgspec.Struct):
            fields = {key: self.claim(item) for key, item in msgspec.structs.asdict(value).items()}
            if "host" in fields:
                fields["host"] = self.name
            if "detail" in fields:
                option = f" --host {shlex.quote(self.name)}"
                fields["detail"] = _ADVICE.sub(lambda found: found[0] + option, fields["detail"])
            claimed = replace(value, **fields)
        result: T = claimed
        return result

    def _exchange(self, request: wire.Request, changes: bool) -> wire.Answer:
        timeout = self._config.timeout
        command = f"{self._config.command or _DEFAULT_COMMAND} {wire.SUBCOMMAND}"
        argv = [*ssh.ssh_command(self.name, timeout, shared=True), command]
        attempts = handovers = 0
        began = lost = 0.0
        while True:
            now = time.monotonic()
            began = began if handovers else now
            attempt = Attempt(argv, wire.request_line(replace(request, spent=now - began)), timeout)
            if attempt.answer and not (attempt.answer.turned_away and handovers):
                return attempt.answer
            attempts += 1
            if is_called_off():
                maybe = changes and bool(handovers or attempt.handed_over)
                if maybe and request.recallable:
                    with tidying_up():
                        self.call("recall", type(None), request=request.id)
                    raise BackendError(Reason.INTERRUPTED, "Interrupted.", maybe_written=True)
                detail = (
                    "Interrupted. The host still finishes the request." if maybe else "Interrupted."
                )
                raise BackendError(Reason.INTERRUPTED, detail, maybe_written=maybe)
            if attempt.handed_over:
                handovers, lost = handovers + 1, time.monotonic()
            error = self._failure(attempt)
            since = time.monotonic() - lost
            worth_another = (
                handovers < _MOST_HANDOVERS and since < timeout if handovers else attempts < 2
            )
            if error.reason is not Reason.HOST_UNREACHABLE or not worth_another:
                raise self._in_doubt(error) if changes and handovers else error
            if attempt.silent:
                # A shared connection may be dead and not know it, as after a laptop's sleep.
                argv = [*ssh.ssh_command(self.name, timeout, shared=False), command]
            if handovers:
                time.sleep(min(since, timeout - since))

    def _failure(self, attempt: Attempt) -> Error:
        said = ssh.last_words(attempt.stderr)
        if attempt.answer and attempt.answer.fault:
            return attempt.answer.fault.error()
        if attempt.incompatible:
            return self._not_set_up("has an fm-deliver that is not compatible with this one")
        if attempt.silent:
            said = f"no answer for {self._config.timeout:g} s"
        elif not attempt.greeted and attempt.code == _SSH_FAILED:
            if _REFUSAL.search(attempt.stderr):
                return BackendError(
                    Reason.ACCESS_DENIED,
                    f"ssh could not log in to {self.name}: {said}. Make `ssh {self.name} true` "
                    "work without a prompt.",
                )
        elif not attempt.greeted and attempt.code >= 0:
            return self._not_set_up(
                f"has no fm-deliver that takes requests ({said or 'no output'})"
            )
        return BackendError(
            Reason.HOST_UNREACHABLE,
            f"Can't reach {self.name}: {said or 'the connection was lost'}. Its agents may still "
            "be running.",
        )

    def _not_set_up(self, fault: str) -> Error:
        return BackendError(
            Reason.HOST_NOT_SET_UP,
            f"{self.name} {fault}. Install the same version there, as with `pipx install "
            f'fm-deliver`, or give its path as `command` under [hosts."{self.name}"] in '
            "config.toml.",
        )

    def _in_doubt(self, error: Error) -> Error:
        detail = f"{error.detail} The request may have been carried out, so don't just repeat it."
        return BackendError(error.reason, detail, maybe_written=True)


def on_pane(far: Far, operation: str, returns: type[T], arguments: dict[str, Any]) -> T:
    if far.found and OPERATIONS[operation].effect != "reads":
        if arguments.get("message") is not None:
            far.check_takes_messages()
        far.found.check()
        if operation == "relaunch":
            far.found.check_relaunch(arguments["successor"])
    pane = {"target": far.target, "harness": far.harness}
    return Host(far.host, far.setup).call(operation, returns, pane=pane, **arguments)


def hand_over(far: Far, operation: str, kind: type[Receipt], request: Request) -> Receipt:
    """The host's journal is the only one that knows of the message."""
    started = time.monotonic()

    def send(request: Request) -> Receipt:
        if far.found:
            far.found.check()
        pane = {"target": far.target, "harness": far.harness}
        return Host(far.host, far.setup).call(operation, kind, **pane, **request.as_arguments())

    try:
        alias = far.found.alias if far.found else None
        return send_under(alias, request, send, asking=operation == "ask")
    except Error as error:
        return receipt_for(error, request.id, far.target, started, far.host)
