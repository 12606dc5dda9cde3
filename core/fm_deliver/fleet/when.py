"""Running a command at most once, when a condition has held."""

import os
import shutil
import subprocess
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import IO, Annotated, Any

import msgspec
from msgspec.structs import replace

from fm_deliver.api.pane import attach
from fm_deliver.api.setup import Setup
from fm_deliver.api.targets import locate
from fm_deliver.control.wait import Until
from fm_deliver.delivery.journal import checked_id, digest_of
from fm_deliver.fleet.when_claims import NOT_AGAIN, Claim, forget_old, report_killed
from fm_deliver.fleet.when_conditions import Condition, FarPaneIs, PaneIs, Succeeds, has_held
from fm_deliver.model.config import MAX_SECONDS
from fm_deliver.model.errors import Error, InputError, JournalError
from fm_deliver.model.firing import Firing
from fm_deliver.model.reasons import Reason

Argv = Sequence[str | os.PathLike[str]]
_Seconds = Annotated[float, msgspec.Meta(gt=0, le=MAX_SECONDS)]
# Whoever looks for killed runs holds the lock for a moment.
_LOCK_SECONDS = 1
_NOT_RUN = "The action did not run."


class _Plan(msgspec.Struct, frozen=True, kw_only=True):
    action: list[str]
    target: str | None
    state: Until | None
    succeeds: list[str] | None
    harness: str | None
    host: str | None
    looks: Annotated[int, msgspec.Meta(ge=1)]
    every: _Seconds
    timeout: _Seconds

    @property
    def digest(self) -> str:
        condition = (self.host, self.target, self.state, self.succeeds)
        return digest_of(ascii((condition, self.action, _directory())))


def when(
    action: Argv,
    *,
    target: str | None = None,
    state: Until | None = None,
    succeeds: Argv | None = None,
    looks: int = 3,
    every: float = 1,
    timeout: float = 3600,
    id: str | None = None,
    harness: str | None = None,
    host: str | None = None,
    stdout: int | IO[Any] | None = None,
    setup: Setup | None = None,
) -> Firing:
    """Run `action` once `target` is in `state`, or `succeeds` exits 0, on `looks` looks in a row.

    `every` and `timeout` are in seconds, and `stdout` is the action's. An `id` that has fired gives
    its ending again, and runs nothing. Without one, the same call may fire again only if the
    earlier action was seen to end. Ctrl-C is an ending like any other. Bad arguments raise.
    """
    started, called = time.monotonic(), time.time()
    plan = _checked(
        action=_words(action),
        target=target,
        state=state,
        succeeds=None if succeeds is None else _words(succeeds),
        harness=harness,
        host=host,
        looks=looks,
        every=every,
        timeout=timeout,
    )
    setup, digest = setup or Setup(), plan.digest
    claim = Claim(setup.journal, f"when-{digest[:12]}" if id is None else checked_id(id))
    report_killed(setup.journal)
    forget_old(setup.journal, setup.config.journal.keep_days)
    with ExitStack() as stack:
        try:
            stack.enter_context(claim.held(_LOCK_SECONDS))
        except Error as error:
            if error.reason is not Reason.LOCKED:
                raise
            detail = "The same `when` is running already, so this one ran nothing."
            return _unfired(claim.id, target or "", Error(Reason.LOCKED, detail))
        earlier = claim.earlier(digest)
        is_same_run = id is not None or claim.changed_since(called)
        if earlier and earlier.fired and (is_same_run or earlier.outcome == "unconfirmed"):
            return replace(earlier, replayed=True)
        ending = _run(setup, claim, plan, digest, stdout)
        ending = replace(ending, host=host, elapsed_ms=round((time.monotonic() - started) * 1000))
        # What happened is so, recorded or not. The row then stays as cautious as its last note.
        with suppress(JournalError):
            claim.end(ending)
        return ending


def _run(
    setup: Setup, claim: Claim, plan: _Plan, digest: str, stdout: int | IO[Any] | None
) -> Firing:
    condition, target = _condition(setup, plan)
    fired = Firing(id=claim.id, outcome="done", reason=Reason.FIRED, target=target, fired=True)
    claim.note("waiting", digest, target)
    try:
        if not has_held(condition, plan.looks, plan.every, plan.timeout):
            detail = f"The condition did not hold within {plan.timeout:g} s. {_NOT_RUN}"
            late = _unfired(claim.id, target, Error(Reason.TIMED_OUT, detail))
            return replace(late, outcome="deferred")
        claim.note("firing", digest, target)
        status = subprocess.Popen(plan.action, stdout=stdout).wait()
    except Error as error:
        return _unfired(claim.id, target, Error(error.reason, f"{error.detail} {_NOT_RUN}"))
    except OSError as error:
        detail = f"{plan.action[0]!r} could not start: {error.strerror}. {_NOT_RUN}"
        return _unfired(claim.id, target, Error(Reason.ACTION_FAILED, detail))
    except KeyboardInterrupt:
        if not claim.is_firing():
            return _unfired(claim.id, target, Error(Reason.INTERRUPTED, f"Interrupted. {_NOT_RUN}"))
        detail = f"Interrupted as it fired. The action may still be running. {NOT_AGAIN}"
        return replace(fired, outcome="unconfirmed", reason=Reason.END_NOT_SEEN, detail=detail)
    if status == 0:
        return replace(fired, status=0, detail="The action ran, and succeeded.")
    detail = f"The action ran, and failed with status {status}. See its output."
    return replace(
        fired, outcome="failed", reason=Reason.ACTION_FAILED, status=status, detail=detail
    )


def _condition(setup: Setup, plan: _Plan) -> tuple[Condition, str]:
    for argv in filter(None, (plan.action, plan.succeeds)):
        if not shutil.which(argv[0]):
            raise InputError(
                Reason.PROGRAM_MISSING,
                f"There is no program {argv[0]!r}. No shell is used, so give each word by itself. "
                f"{_NOT_RUN}",
            )
    if plan.succeeds:
        return Succeeds(plan.succeeds), ""
    if plan.host is not None:
        pane = attach(plan.target or "", harness=plan.harness, host=plan.host, setup=setup)
        pane.read()
        return FarPaneIs(pane, plan.state or ""), pane.target
    endpoint = locate(setup, plan.target or "", plan.harness)
    endpoint.look()  # A mistyped address must not pass for an agent that has gone.
    return PaneIs(endpoint, setup.journal, plan.state or ""), endpoint.target


def _unfired(id: str, target: str, error: Error) -> Firing:
    return Firing(
        id=id,
        outcome="deferred" if error.outcome == "deferred" else "failed",
        reason=error.reason,
        target=target,
        detail=error.detail,
    )


def _words(argv: Argv) -> list[str]:
    words = [] if isinstance(argv, str) else [os.fspath(word) for word in argv]
    if not words or any("\0" in word for word in words):
        raise InputError(
            Reason.BAD_ARGUMENT, "Give a program and its arguments as a list of words."
        )
    return words


def _checked(**given: object) -> _Plan:
    try:
        plan = msgspec.convert(given, _Plan)
    except msgspec.ValidationError as error:
        rules = "Give looks (1 or more), and every and timeout in seconds (over 0, up to a year)."
        raise InputError(Reason.BAD_ARGUMENT, f"{error}. {rules}".replace("$.", "")) from None
    by_command = plan.succeeds is not None
    if (plan.target is None, plan.state is None) != (by_command, by_command):
        detail = "Give one condition: a target and its state, or a command that has to succeed."
        raise InputError(Reason.BAD_ARGUMENT, detail)
    if by_command and (plan.host or plan.harness):
        raise InputError(Reason.BAD_ARGUMENT, "A host or a harness goes with a target.")
    return plan


def _directory() -> str:
    try:
        return os.getcwd()
    except OSError as error:
        detail = f"Can't use the current directory: {error.strerror}. Change to another."
        raise InputError(Reason.BAD_FILE, detail) from None
