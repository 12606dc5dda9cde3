"""Running a command at most once, when a condition has held."""

import shutil
import subprocess
import time
from contextlib import ExitStack, suppress
from typing import IO, Annotated, Any

import msgspec
from msgspec.structs import replace

from fm_deliver.api.pane import attach
from fm_deliver.control.command_line import Argv, words_of
from fm_deliver.fleet.when_claims import NOT_AGAIN, Claim, report_killed
from fm_deliver.fleet.when_conditions import (
    Condition,
    FarPaneIs,
    PaneIs,
    Subject,
    Succeeds,
    has_held,
)
from fm_deliver.journal import whens
from fm_deliver.model.config import MAX_SECONDS
from fm_deliver.model.errors import Error, InputError, JournalError
from fm_deliver.model.reading import Until
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import ms_since
from fm_deliver.model.request import checked_id, digest_of
from fm_deliver.model.result import Firing
from fm_deliver.places import waiting
from fm_deliver.places.find import Far, find
from fm_deliver.places.names import name_of
from fm_deliver.places.setup import Setup
from fm_deliver.plugin.files import anchored

_Seconds = Annotated[float, msgspec.Meta(gt=0, le=MAX_SECONDS)]
# Whoever looks for killed runs holds the lock for a moment.
_LOCK_SECONDS = 1
_NOT_RUN = "The action did not run."


class Plan(msgspec.Struct, frozen=True, kw_only=True):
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
        return digest_of(ascii((condition, self.action, anchored("."))))


def checked_plan(**given: object) -> Plan:
    try:
        plan = msgspec.convert(given, Plan)
    except msgspec.ValidationError as error:
        rules = "Give looks (1 or more), and every and timeout in seconds (over 0, up to a year)."
        raise InputError(Reason.BAD_ARGUMENT, f"{error}. {rules}".replace("$.", "")) from None
    by_command = plan.succeeds is not None
    if (plan.target is None, plan.state is None) != (by_command, by_command):
        detail = "Give one condition: a target and its state, or a command that has to succeed."
        raise InputError(Reason.BAD_ARGUMENT, detail)
    if by_command and (plan.host or plan.harness):
        raise InputError(Reason.BAD_ARGUMENT, "A host or a harness goes with a target.")
    if plan.looks - 1 >= plan.timeout / plan.every:
        raise InputError(
            Reason.BAD_ARGUMENT,
            f"{plan.looks} looks, {plan.every:g} s apart, don't fit in {plan.timeout:g} s, so it "
            "could never fire. Raise the timeout, or lower looks or every.",
        )
    return plan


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
    """Run `action` once, when `target` is in `state` or the command `succeeds` exits 0.

    The condition must pass `looks` checks in a row, `every` seconds apart, within `timeout`
    seconds. `stdout` is where the action's output goes.

    If `id` has already fired, nothing runs and you get the earlier result. Without an `id`, the
    same call can fire again only if the earlier action was seen to end. Ctrl-C gives a result too.
    Bad arguments raise.
    """
    started, called = time.monotonic(), time.time()
    plan = checked_plan(
        action=words_of(action),
        target=target,
        state=state,
        succeeds=None if succeeds is None else words_of(succeeds),
        harness=harness,
        host=host,
        looks=looks,
        every=every,
        timeout=timeout,
    )
    setup, digest = setup or Setup(), plan.digest
    claim = Claim(setup.journal, f"when-{digest[:12]}" if id is None else checked_id(id))
    report_killed(setup.journal)
    whens.forget_old(setup.journal.database, setup.config.journal.keep_days)
    with ExitStack() as stack:
        try:
            stack.enter_context(claim.held(_LOCK_SECONDS))
        except Error as error:
            if error.reason is not Reason.LOCKED:
                raise
            detail = "The same `when` is running already, so this one ran nothing."
            return _unfired(claim.id, target or "", Error(Reason.LOCKED, detail))
        earlier = claim.earlier(digest)
        is_same_run = id is not None or bool((row := claim.row()) and row.time >= called)
        if (
            earlier is not None
            and earlier.fired
            and (is_same_run or earlier.outcome == "unconfirmed")
        ):
            return replace(earlier, replayed=True)
        condition, subject = _condition(setup, plan)
        ending = _run(condition, subject, claim, plan, digest, stdout)
        ending = replace(ending, host=host, harness=subject.harness, elapsed_ms=ms_since(started))
        # What happened is so, recorded or not. The row then stays as cautious as its last note.
        with suppress(JournalError):
            claim.end(ending, subject)
        return ending


def _run(
    condition: Condition,
    subject: Subject,
    claim: Claim,
    plan: Plan,
    digest: str,
    stdout: int | IO[Any] | None,
) -> Firing:
    target = subject.target
    fired = Firing(id=claim.id, outcome="done", reason=Reason.FIRED, target=target, fired=True)
    try:
        claim.note("waiting", digest, subject.key)
        if not has_held(condition, plan.looks, plan.every, plan.timeout):
            detail = f"The condition was not met within {plan.timeout:g} s. {_NOT_RUN}"
            late = _unfired(claim.id, target, Error(Reason.TIMED_OUT, detail))
            return replace(late, outcome="deferred")
        claim.note("firing", digest, subject.key)
        status = _await_end(subprocess.Popen(plan.action, stdout=stdout))
    except Error as error:
        return _unfired(claim.id, target, Error(error.reason, f"{error.detail} {_NOT_RUN}"))
    except OSError as error:
        detail = f"{plan.action[0]!r} could not start: {error.strerror}. {_NOT_RUN}"
        return _unfired(claim.id, target, Error(Reason.ACTION_FAILED, detail))
    except KeyboardInterrupt:
        if not ((row := claim.row()) and row.step == "firing"):
            return _unfired(claim.id, target, Error(Reason.INTERRUPTED, f"Interrupted. {_NOT_RUN}"))
        detail = f"Interrupted as the action started. The action may still be running. {NOT_AGAIN}"
        return replace(fired, outcome="unconfirmed", reason=Reason.END_NOT_SEEN, detail=detail)
    if status == 0:
        return replace(fired, status=0, detail="The action ran, and succeeded.")
    detail = f"The action ran, and failed with status {status}. See its output."
    return replace(
        fired, outcome="failed", reason=Reason.ACTION_FAILED, status=status, detail=detail
    )


def _await_end(action: "subprocess.Popen[bytes]") -> int:
    """Being called off ends the wait as Ctrl-C does, and leaves the action running."""
    for _ in waiting.looks(stoppable=False):
        if action.poll() is not None:
            break
        if waiting.is_called_off():
            raise KeyboardInterrupt
    return action.returncode


def _condition(setup: Setup, plan: Plan) -> tuple[Condition, Subject]:
    for argv in filter(None, (plan.action, plan.succeeds)):
        if not shutil.which(argv[0]):
            raise InputError(
                Reason.PROGRAM_MISSING,
                f"There is no program {argv[0]!r}. No shell is used, so give each word by itself. "
                f"{_NOT_RUN}",
            )
    if plan.succeeds:
        return Succeeds(plan.succeeds), Subject()
    endpoint = find(setup, plan.target or "", plan.harness, plan.host)
    if isinstance(endpoint, Far):
        pane = attach(plan.target or "", harness=plan.harness, host=plan.host, setup=setup)
        harness = pane.read().harness
        return FarPaneIs(pane, plan.state or ""), Subject(pane.target, pane.target, None, harness)
    look = endpoint.look()  # A mistyped address must not pass for an agent that has gone.
    name = name_of(setup, endpoint, look)
    subject = Subject(endpoint.target, endpoint.key, name, look.reading.harness)
    return PaneIs(endpoint, plan.state or ""), subject


def _unfired(id: str, target: str, error: Error) -> Firing:
    return Firing(
        id=id,
        outcome="deferred" if error.outcome == "deferred" else "failed",
        reason=error.reason,
        target=target,
        detail=error.detail,
    )
