"""Starting an agent in a new pane, and giving it its first message."""

import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext

from msgspec.structs import replace

from fm_deliver.api import aliases, starts
from fm_deliver.api.argv import words_of
from fm_deliver.api.files import anchored
from fm_deliver.api.pane import Pane
from fm_deliver.api.setup import Setup
from fm_deliver.api.steering import time_limit
from fm_deliver.api.targets import NAME, locate, surrounding_backend
from fm_deliver.control.arrival import await_agent
from fm_deliver.control.launch import open_agent
from fm_deliver.control.launches import Profile
from fm_deliver.delivery.endpoint import Endpoint
from fm_deliver.delivery.journal import new_id
from fm_deliver.delivery.lock import lock
from fm_deliver.delivery.message import clean, payload_for
from fm_deliver.model.errors import Error, InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import ms_since
from fm_deliver.model.result import Launched

START_SECONDS = 60


def launch(
    harness: str,
    *,
    name: str | None = None,
    cwd: str | os.PathLike[str] | None = None,
    model: str | None = None,
    message: str | bytes | None = None,
    worktree: str | bool = False,
    args: Sequence[str] = (),
    timeout: float | None = None,
    host: str | None = None,
    setup: Setup | None = None,
) -> Pane:
    """Start an agent in a new pane, and wait up to `timeout` seconds for its composer.

    `Pane.launched` says how that ended. An `Error` means that no agent was started, unless its
    `outcome` is `unconfirmed`.
    `worktree` is a new branch to work on in a new git worktree, or true to use `name` for it.
    With `host`, the agent starts on that machine, and `cwd` is a path there.
    """
    if host is not None:
        from fm_deliver.api.hosts import pane as far

        return far.launch(
            host,
            setup,
            harness=harness,
            name=name,
            cwd=cwd,
            model=model,
            message=message,
            worktree=worktree,
            args=args,
            timeout=timeout,
        )
    return launch_here(
        setup or Setup(),
        harness,
        name=name,
        cwd=cwd,
        model=model,
        message=message,
        worktree=worktree,
        args=args,
        timeout=timeout,
    )


def launch_here(
    setup: Setup,
    harness: str,
    *,
    name: str | None = None,
    cwd: str | os.PathLike[str] | None = None,
    model: str | None = None,
    message: str | bytes | None = None,
    worktree: str | bool = False,
    args: Sequence[str] = (),
    timeout: float | None = None,
    label: str | None = None,
    env: Mapping[str, str] | None = None,
    opened: Callable[[Endpoint, Profile], None] | None = None,
) -> Pane:
    """`label` names the pane in its multiplexer. `opened` is called before any waiting."""
    started = time.monotonic()
    registry = setup.registry
    seconds = start_seconds(setup, timeout)
    text = None if message is None else clean(message)
    profile = Profile(
        harness=registry.harness(harness).name,
        cwd=os.path.normpath(anchored(cwd or ".")),
        model=model,
        args=tuple(words_of(args, with_program=False)),
    )
    if text is not None:
        payload_for(text, registry.harness(harness), command=False)  # Refuse it before the start.
    branch = (name or f"{harness}-{new_id()[:6]}") if worktree is True else (worktree or None)
    with lock(setup.state, f"the name {name}", started + seconds) if name else nullcontext():
        if name is not None:
            check_name(setup, name)
        endpoint, record = open_agent(
            registry,
            setup.journal,
            backend_for_launch(setup),
            profile,
            name=name,
            branch=branch,
            label=label,
            added_env=env,
        )
    if opened:
        opened(endpoint, record.profile)
    pane = Pane(setup, endpoint, asked=name)
    result = await_agent(endpoint, setup.journal, record, seconds)
    result = starts.announce(setup.registry, result, model, [])
    pane.launched = replace(greet(pane, result, text), elapsed_ms=ms_since(started))
    return pane


def start_seconds(setup: Setup, timeout: float | None) -> float:
    return time_limit(setup, START_SECONDS if timeout is None else timeout)


def backend_for_launch(setup: Setup) -> str:
    detached = (name for name, spec in setup.registry.backends.items() if spec.detached)
    if name := surrounding_backend(setup.registry) or next(detached, None):
        return name
    raise InputError(
        Reason.UNSUPPORTED, "No backend opens detached panes. Run this inside a multiplexer."
    )


def check_name(setup: Setup, name: str) -> None:
    if not NAME.fullmatch(name):
        raise InputError(
            Reason.BAD_ARGUMENT,
            f"{name!r} can't be a name. Give a letter, then up to 63 letters, digits, _ - or dots.",
        )
    try:
        found = aliases.find(setup.registry, name)
        holder = found.alias.target if found else locate(setup, name).target
    except Error as error:
        if error.reason in (Reason.BACKEND_TIMEOUT, Reason.JOURNAL_UNUSABLE, Reason.ACCESS_DENIED):
            raise
        if error.reason is not Reason.AMBIGUOUS_TARGET:
            return
        holder = "several panes"
    raise InputError(
        Reason.NAME_TAKEN, f"{name!r} already means {holder}. Choose another name, or `relaunch`."
    )


def greet(pane: Pane, result: Launched, text: str | None) -> Launched:
    if text is None:
        return result
    if not result.ok:
        return replace(result, detail=f"{result.detail} The message was not sent.")
    receipt = pane.send(text)
    result = replace(result, receipt=receipt)
    match receipt.outcome:
        case "failed" | "deferred" | "unconfirmed" as outcome:
            detail = f"The agent is running, so don't start another. Its message: {receipt.detail}"
            return replace(result, outcome=outcome, reason=receipt.reason, detail=detail)
    return replace(result, detail=f"{result.detail} The message was {receipt.outcome}.")
