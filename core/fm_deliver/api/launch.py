"""Starting an agent: in a new pane, in place of another, or on a terminal of our own."""

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

from msgspec.structs import replace

from fm_deliver import remote
from fm_deliver.api.pane import Pane
from fm_deliver.control.arrival import await_agent
from fm_deliver.control.command_line import words_of
from fm_deliver.control.launch import open_agent
from fm_deliver.control.relaunch import relaunch as replace_agent
from fm_deliver.delivery.message import payload_for
from fm_deliver.journal import launches
from fm_deliver.journal.launches import Changes, Launch, Profile
from fm_deliver.journal.messages import id_conflict
from fm_deliver.model.errors import Error, InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import ms_since
from fm_deliver.model.request import Request, first_message, limits, new_id
from fm_deliver.model.result import Launched
from fm_deliver.model.target import Target
from fm_deliver.places import aliases, names
from fm_deliver.places.endpoint import Endpoint
from fm_deliver.places.find import Far
from fm_deliver.places.locks import lock
from fm_deliver.places.setup import Setup
from fm_deliver.places.targets import NAME, pane_for, surrounding_backend
from fm_deliver.places.waiting import heeding_signals
from fm_deliver.plugin.files import anchored
from fm_deliver.sending.send import deliver, sending_now

START_SECONDS = 60
_UNSENT = ("deferred", "failed")


def launch(
    harness: str,
    *,
    name: str | None = None,
    cwd: str | os.PathLike[str] | None = None,
    model: str | None = None,
    message: str | bytes | None = None,
    id: str | None = None,
    worktree: str | bool = False,
    args: Sequence[str] = (),
    timeout: float | None = None,
    host: str | None = None,
    setup: Setup | None = None,
) -> Pane:
    """Start an agent in a new pane, and wait up to `timeout` seconds for its input box.

    `Pane.launched` says how the start went. An `Error` means that no agent was started, unless its
    `outcome` is `unconfirmed`. A repeat with the `id` of its `message` starts no second agent, and
    sends nothing twice.

    `worktree` is a branch to work on in a new git worktree. `True` uses `name` as the branch. With
    `host`, the agent starts on that machine, and `cwd` is a path there.
    """
    setup = setup or Setup()
    options: dict[str, Any] = {"name": name, "cwd": cwd, "model": model, "worktree": worktree}
    options |= {"message": message, "id": id, "args": args, "timeout": timeout}
    if host is None:
        return launch_here(setup, harness, **options)
    launched = remote.host.Host(host, setup).call("launch", Launched, harness=harness, **options)
    pane = Pane(Far(setup, host, launched.target, None))
    pane.launched = launched
    return pane


def served_launch(setup: Setup, harness: str, cwd: str = ".", **options: Any) -> Launched | None:
    return launch(harness, cwd=os.path.expanduser(cwd), setup=setup, **options).launched


def launch_here(
    setup: Setup,
    harness: str,
    *,
    name: str | None = None,
    cwd: str | os.PathLike[str] | None = None,
    model: str | None = None,
    message: str | bytes | None = None,
    id: str | None = None,
    worktree: str | bool = False,
    args: Sequence[str] = (),
    timeout: float | None = None,
    handed_over: bool = False,
    label: str | None = None,
    env: Mapping[str, str] | None = None,
    opened: Callable[[Endpoint, Profile], None] | None = None,
) -> Pane:
    """`label` names the pane in its multiplexer. `opened` is called before any waiting."""
    started, seconds = time.monotonic(), _start_seconds(setup, timeout)
    request, kind = first_message(message, id), setup.registry.harness(harness)
    profile = Profile(
        harness=kind.name,
        cwd=os.path.normpath(anchored(cwd or ".")),
        model=model,
        args=tuple(words_of(args, with_program=False)),
    )
    if request:
        payload_for(request.text, kind, command=False)  # Refuse it before the start.
    branch = (name or f"{harness}-{new_id()[:6]}") if worktree is True else (worktree or None)
    with _alone_with(setup, id, started + seconds):
        if request and (repeated := _earlier_launch(setup, request)):
            endpoint, was = repeated[0], repeated[1].profile
            elsewhere = not branch and was.cwd != profile.cwd
            if elsewhere or (repeated[1].name, was.harness) != (name, profile.harness):
                raise id_conflict(request.id, f"a message to {endpoint.target}")
            pane = Pane(endpoint)
            pane.launched = _greet_again(*repeated, request, started, seconds)
            return pane
        with lock(setup.state, f"the name {name}", started + seconds) if name else nullcontext():
            if name is not None:
                check_name(setup, name)
            backend = backend_for_launch(setup)
            with heeding_signals() if id else nullcontext():  # A repeat has to find this pane.
                endpoint, record = open_agent(
                    setup,
                    backend,
                    profile,
                    name=name,
                    branch=branch,
                    handed_over=handed_over,
                    label=label,
                    added_env=env,
                )
                endpoint.asked = name or endpoint.asked
                if request and id:
                    _claim(endpoint, request)
        if opened:
            opened(endpoint, record.profile)
        result = await_agent(endpoint, setup.journal, record, seconds)
        result = aliases.announce(setup.registry, result, model, [])
        pane = Pane(endpoint)
        pane.launched = _greet(endpoint, result, request, started)
        return pane


@contextmanager
def _alone_with(setup: Setup, id: str | None, deadline: float) -> Iterator[None]:
    if id is None:
        yield
        return
    with lock(setup.state, f"the launch of {id}", deadline), sending_now(setup, id):
        yield


def _earlier_launch(setup: Setup, request: Request) -> tuple[Endpoint, Launch] | None:
    """The agent that was started for this message, if its id has been used."""
    if (entry := setup.journal.find(request.id)) is None:
        return None
    record = launches.latest_in(setup.journal, entry.pane)
    if record is None or not entry.is_of(request):
        raise id_conflict(request.id, "another message")
    endpoint, unsent = names.pane_of(setup, record), entry.receipt.outcome in _UNSENT
    # An agent that has yet to get its message may still be starting.
    if endpoint and (unsent or endpoint.look().reading.activity != "gone"):
        return endpoint, record
    raise Error(
        Reason.AGENT_GONE,
        f"The agent that was started for the id {request.id!r} has ended. Its message is "
        f"{entry.receipt.outcome}. Give a new id to start another.",
    )


def relaunch(
    endpoint: Endpoint,
    *,
    resume: bool = False,
    successor: str | None = None,
    model: str | None = None,
    message: str | bytes | None = None,
    id: str | None = None,
    args: Sequence[str] | None = None,
    timeout: float | None = None,
) -> Launched:
    """Raises only while nothing has been stopped or typed."""
    started, setup = time.monotonic(), endpoint.setup
    seconds, request = _start_seconds(setup, timeout), first_message(message, id)
    words = None if args is None else tuple(words_of(args, with_program=False))
    known_as = aliases.by_pane(setup).get(endpoint.key, [])
    for found in known_as:
        found.check_relaunch(successor)
    endpoint.before_write()
    if request:
        endpoint.check_takes_messages()
    with _alone_with(setup, id, started + seconds):
        if request and (repeated := _earlier_launch(setup, request)):
            if repeated[0].key != endpoint.key:
                raise id_conflict(request.id, f"a message to {repeated[0].target}")
            return _greet_again(endpoint, repeated[1], request, started, seconds)
        changes = Changes(resume=resume, harness=successor, model=model, args=words)
        try:
            text = request.text if request else None
            result = replace_agent(endpoint, setup.journal, changes, seconds, text)
        except Error as error:
            if error.reason is Reason.LOCKED:
                error.detail = "Another relaunch of that pane is under way."
            raise
        if request and id and aliases.agent_runs(result):
            _claim(endpoint, request)
        if endpoint.harness and result.activity != "gone":
            endpoint.harness = result.harness
        result = aliases.announce(setup.registry, result, model, known_as)
        if endpoint.alias and aliases.agent_runs(result):
            aliases.renew(endpoint)
        return _greet(endpoint, result, request, started)


def backend_for_launch(setup: Setup) -> str:
    detached = (name for name, spec in setup.registry.backends.items() if spec.detached)
    if name := surrounding_backend(setup.registry) or next(detached, None):
        return name
    raise InputError(
        Reason.UNSUPPORTED,
        "No multiplexer is available to open a pane in. Run this inside a multiplexer.",
    )


def check_name(setup: Setup, name: str, own: Endpoint | None = None) -> None:
    """It may already mean the pane `own`, or a kind of agent."""
    if not isinstance(name, str) or not NAME.fullmatch(name):
        raise InputError(
            Reason.BAD_ARGUMENT,
            f"{name!r} can't be a name. Start with a letter, then use up to 63 letters, digits, "
            "dots, _ or -.",
        )
    try:
        found = aliases.find(setup.registry, name)
        if found:
            holder = found.alias.target
        else:
            pane = pane_for(setup, name, None, None)
            if own and pane.key == own.key:
                return
            holder = pane.target
    except Error as error:
        if error.reason in (Reason.BACKEND_TIMEOUT, Reason.JOURNAL_UNUSABLE, Reason.ACCESS_DENIED):
            raise
        if error.reason is not Reason.AMBIGUOUS_TARGET:
            return
        holder = "several panes"
    advice = "" if own else f", or restart that agent with `fm-deliver relaunch {name}`"
    raise InputError(
        Reason.NAME_TAKEN, f"{name!r} is already the name of {holder}. Choose another name{advice}."
    )


def spawn(
    argv: Sequence[str | os.PathLike[str]],
    *,
    cwd: str | os.PathLike[str] | None = None,
    env: Mapping[str, str] | None = None,
    size: tuple[int, int] = (120, 40),
    harness: str | None = None,
    setup: Setup | None = None,
) -> Pane:
    """Start an agent on a private terminal, with no multiplexer. `env` adds to its environment."""
    setup = setup or Setup()
    registry = setup.registry
    words = words_of(argv)
    if len(size) != 2:
        raise InputError(Reason.BAD_ARGUMENT, "Give size as (columns, rows).")
    if harness:
        registry.harness(harness)
    name = next((name for name, spec in registry.backends.items() if spec.private), None)
    if name is None:
        raise InputError(
            Reason.UNSUPPORTED,
            "Private panes need a backend that is not loaded. See `fm-deliver plugins`.",
        )
    backend = registry.backend(name)
    address = backend.open(words, cwd=os.path.normpath(anchored(cwd or ".")), env=env, size=size)
    endpoint = Endpoint(setup, Target(backend=name, address=address), backend, harness)
    return Pane(endpoint, owned=True)


def _start_seconds(setup: Setup, timeout: float | None) -> float:
    return limits(setup.config.send, timeout=START_SECONDS if timeout is None else timeout).timeout


def _claim(endpoint: Endpoint, request: Request) -> None:
    """From now on, a repeat of the id finds this agent. The send reports any error."""
    with suppress(Error):
        pane = {"pane": endpoint.key, "target": endpoint.target, "asked": endpoint.asked}
        endpoint.journal.claim(request, **pane)


def _greet_again(
    endpoint: Endpoint, record: Launch, request: Request, started: float, seconds: float
) -> Launched:
    """Whatever the agent does now, a message that went in or may have keeps its receipt."""
    if endpoint.journal.get(request.id).receipt.outcome in _UNSENT:
        result = replace(await_agent(endpoint, endpoint.journal, record, seconds), started=False)
    else:
        result = Launched(
            outcome="done",
            reason=Reason.READY,
            target=endpoint.target,
            harness=record.profile.harness,
            name=record.name,
            cwd=record.profile.cwd,
            detail=f"{record.profile.harness} was started earlier, in {record.profile.cwd}.",
        )
    return _greet(endpoint, result, request, started)


def _greet(
    endpoint: Endpoint, result: Launched, request: Request | None, started: float
) -> Launched:
    if request and not result.ok:
        result = replace(result, detail=f"{result.detail} The message was not sent.")
    elif request:
        with heeding_signals():
            receipt = deliver(endpoint, request)
        when = " earlier" * receipt.replayed
        detail = f"{result.detail} The message was {receipt.outcome}{when}."
        result = replace(result, receipt=receipt, detail=detail)
        if receipt.outcome in ("failed", "deferred", "unconfirmed"):
            detail = f"The agent is running, so don't start another. Its message: {receipt.detail}"
            result = replace(result, outcome=receipt.outcome, reason=receipt.reason, detail=detail)
    return replace(result, elapsed_ms=ms_since(started))
