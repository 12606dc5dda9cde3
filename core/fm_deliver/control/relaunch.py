"""Replacing a pane's agent: check everything, stop it, start the next, and see it come up.

Each step is journalled before it is taken, with all that the later ones need. So a relaunch that
finds an unfinished one goes on from there, and never starts a second agent.
"""

import os
import time
from contextlib import ExitStack, suppress

import psutil
from msgspec.structs import asdict, replace

from fm_deliver.composer.identify import agent_process
from fm_deliver.control import shell
from fm_deliver.control.arrival import await_agent, log_end, record_arrival
from fm_deliver.control.command_line import (
    agent_markers,
    arguments_of,
    chooses_model,
    command_line,
    inheritable,
    may_hide_arguments,
    model_in,
    repeatable,
)
from fm_deliver.control.exit import exit_agent, refusal_if_detached, refusal_to_exit
from fm_deliver.control.shell import StartScript
from fm_deliver.delivery.message import payload_for
from fm_deliver.journal import launches, queues
from fm_deliver.journal.launches import Changes, Launch, Origin, Pending, Profile
from fm_deliver.journal.messages import Entry, Journal
from fm_deliver.model.capture import AgentRun
from fm_deliver.model.errors import Error, InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.request import new_id
from fm_deliver.model.result import Launched
from fm_deliver.model.session_log import SessionLog
from fm_deliver.places import names
from fm_deliver.places.endpoint import Endpoint, Look
from fm_deliver.places.locks import lock, pane_lock
from fm_deliver.plugin.processes import environment_of
from fm_deliver.turns.binding import Binder, bound_log, last_log
from fm_deliver.turns.caller import caller_of

_LOCK_SECONDS = 10


def relaunch(
    endpoint: Endpoint, journal: Journal, request: Changes, timeout: float, message: str | None
) -> Launched:
    """Raises only while nothing has changed. `message` is only checked, and the caller sends it."""
    state = journal.database.state
    with ExitStack() as held:
        try:
            held.enter_context(lock(state, f"the relaunch of {endpoint.key}", 0))
        except Error as error:
            if error.reason is Reason.LOCKED:
                error.detail = "Another relaunch of that pane is under way."
            raise
        look = endpoint.look()
        last = names.launch_in(journal, endpoint, look)
        if last and last.step == "starting" and _has_started(last, look, journal):
            if last.pending and last.pending.request == request and not _is_gone(look):
                return await_agent(endpoint, journal, last, timeout)
            last = record_arrival(endpoint, journal, last, look)
        launch = _plan(endpoint, journal, look, last, request, message)
        return _carry_out(endpoint, journal, launch, look, timeout)


def _has_started(launch: Launch, look: Look, journal: Journal) -> bool:
    return StartScript(journal.database.state, launch.token).used or names.has_begun(launch, look)


def _is_gone(look: Look) -> bool:
    return look.reading.activity == "gone"


def _plan(
    endpoint: Endpoint,
    journal: Journal,
    look: Look,
    last: Launch | None,
    request: Changes,
    message: str | None,
) -> Launch:
    """Refuse all that can be refused, then record the first step."""
    unfinished = last if last and last.pending else None
    _check_pane(endpoint, look, may_be_leaving=bool(unfinished))
    origin = origin_of(endpoint, journal, look, last, request)
    profile = _next_profile(endpoint, origin.profile, request)
    harness = endpoint.registry.harness(profile.harness)
    argv = command_line(harness, profile, origin.env)
    if message is not None:
        payload_for(message, harness, command=False)
    launch = Launch(
        token=unfinished.token if unfinished else new_id(),
        pane=endpoint.key,
        name=last.name if last else None,
        step="stopping",
        profile=profile,
        run=AgentRun(pane=look.capture.identity),
        replaced=origin.run,
        pending=Pending(request=request, origin=origin),
    )
    script = StartScript(journal.database.state, launch.token)
    shell.prepare(endpoint, look, script)
    launches.save(journal, launch)
    script.write(argv, profile.cwd, origin.env, unset=agent_markers(endpoint.registry))
    return launch


def _check_pane(endpoint: Endpoint, look: Look, *, may_be_leaving: bool) -> None:
    caller = caller_of(endpoint.registry)
    # A background watch still has the variables of the pane that it was started from.
    seen_empty = _is_gone(look) and (look.capture.dead or look.capture.foreground is not None)
    if caller.runs_in(look) if seen_empty else caller.is_in(endpoint, look):
        raise InputError(
            Reason.BAD_TARGET,
            "You are running this command in that pane. Run it from another pane.",
        )
    if look.capture.foreground is None and not look.capture.dead:
        raise InputError(
            Reason.UNSUPPORTED,
            "The pane's processes can't be seen, so there is no way to tell when the agent has "
            "stopped. Use `fm-deliver launch`.",
        )
    if (_is_gone(look) or not may_be_leaving) and (refusal := refusal_to_exit(endpoint, look)):
        raise refusal
    if refusal := refusal_if_detached(endpoint, look):
        raise refusal
    if _is_gone(look) and look.reading.source != "process":
        raise InputError(
            Reason.UNSUPPORTED, "Another program is running in the pane. Quit it first."
        )


def _next_profile(endpoint: Endpoint, old: Profile, request: Changes) -> Profile:
    harness = endpoint.registry.harness(request.harness or old.harness)
    if harness.name != old.harness:
        if request.resume:
            raise InputError(
                Reason.BAD_ARGUMENT,
                f"{harness.name} can't resume a conversation of {old.harness}. "
                "Relaunch it without resuming.",
            )
        args = request.args or ()
        return Profile(harness=harness.name, cwd=old.cwd, model=request.model, args=args)
    if request.resume and not old.session:
        raise InputError(
            Reason.NO_SESSION,
            "It is not known which conversation to resume. If the agent is running, send it a "
            "message first. Or give its own resume arguments: `fm-deliver relaunch TARGET -- "
            "ARG...`.",
        )
    new_model = request.model is not None or chooses_model(request.args or (), harness.launch)
    return replace(
        old,
        model=request.model if new_model else old.model,
        session=old.session if request.resume else None,
        args_hidden=False,
        args=repeatable(old.args, harness.launch, new_model=new_model or old.model is not None)
        if request.args is None
        else request.args,
    )


def _carry_out(
    endpoint: Endpoint, journal: Journal, launch: Launch, look: Look, timeout: float
) -> Launched:
    state = journal.database.state
    script = StartScript(state, launch.token)
    running = not _is_gone(look)
    if running:
        stop = exit_agent(endpoint, timeout)
        if not stop.ok:
            if stop.outcome != "unconfirmed":
                script.discard()
                launches.forget(journal, launch)
            detail = f"{stop.detail} No new agent was started."
            return Launched(
                **asdict(replace(stop, detail=detail)), name=launch.name, cwd=launch.profile.cwd
            )
    pending = launch.pending and replace(launch.pending, log_end=log_end(endpoint, launch))
    launch = replace(launch, step="starting", pending=pending)
    try:
        launches.save(journal, launch)
        with pane_lock(endpoint.key, time.monotonic() + _LOCK_SECONDS):
            shell.start_in(endpoint, script, just_stopped=running)
    except Error as error:
        typed = running or error.reason is Reason.NO_ECHO or error.outcome == "unconfirmed"
        return Launched(
            outcome="unconfirmed" if typed else "deferred",
            reason=error.reason,
            target=endpoint.target,
            harness=launch.profile.harness,
            name=launch.name,
            cwd=launch.profile.cwd,
            detail=f"{error.detail} The old agent has ended, and the work is in "
            f"{launch.profile.cwd}. Fix the cause, then repeat the `relaunch` to finish it.",
        )
    return await_agent(endpoint, journal, launch, timeout)


def origin_of(
    endpoint: Endpoint, journal: Journal, look: Look, last: Launch | None, request: Changes
) -> Origin:
    pid, state = look.occupant.pid, journal.database.state
    log = bound_log(endpoint, look) if pid and request.resume else None
    if last and last.pending and not log and (not pid or look.reading.composer != "empty"):
        return last.pending.origin
    run = last.run if last and not pid else look.occupant
    sent = None if pid else _to_a_persons_agent(endpoint, journal, look, last)
    kept = None if pid else _kept_for_its_queue(endpoint, look, sent, last)
    if kept and not (last and last.replaced == kept.run):
        run, profile, last = kept.run, kept.profile, last if last and last.run == kept.run else None
    elif sent and request.resume:
        run, last = sent.occupant, None
        profile = observed(endpoint, look, sent.receipt.harness)
    elif last:
        profile = last.pending.origin.profile if last.pending else last.profile
    else:
        profile = observed(endpoint, look, look.reading.harness or request.harness)
    # They may be what holds the agent back, such as a list of the tools that it may use.
    if profile.args_hidden and request.args is None and request.harness is None:
        raise InputError(
            Reason.BAD_ARGUMENT,
            f"{profile.harness} hides the arguments that it was started with. Give them after "
            f"`--`, or start it with none: `fm-deliver relaunch TARGET --as {profile.harness}`.",
        )
    env = environment_of(pid) or {**os.environ, **environment_of(_first(look))}
    if kept:
        env = kept.env if kept.whole else env | kept.env
    if request.resume and not pid:
        log = last_log(endpoint.registry.harness(profile.harness), run, profile.cwd, env, state)
    if pid and request.model is None:
        profile = replace(profile, model=_chosen_model(endpoint, look, profile) or profile.model)
    # An agent that never came up can't have left the conversation that it was given.
    unused = profile.session if last and not (pid or last.run.pid) else None
    return Origin(
        profile=replace(profile, session=_session(log) if log else unused),
        env=inheritable(env, endpoint.registry),
        run=run,
        log=log.place if log else None,
    )


def _kept_for_its_queue(
    endpoint: Endpoint, look: Look, sent: Entry | None, last: Launch | None
) -> Origin | None:
    """How the pane's last agent was started, if it had tasks."""
    kept = queues.get(endpoint.journal, endpoint.key).origin
    if kept is None or (last and last.replaced == kept.run):
        return kept
    latest = sent.occupant if sent else last.run if last else kept.run
    return kept if kept.run == latest and kept.run.pane == look.capture.identity else None


def _chosen_model(endpoint: Endpoint, look: Look, profile: Profile) -> str | None:
    """The model that a person has changed to inside the agent."""
    rules = endpoint.registry.harness(profile.harness).launch
    with suppress(Exception):  # A reader is a plugin.
        if rules.model and (binder := Binder.of(endpoint, look)) and (log := binder.bound()):
            given = profile.model or model_in(profile.args, rules)
            return log.chosen_model(binder.agent.since, given)
    return None


def _session(log: SessionLog) -> str | None:
    """An agent may name its conversation from the start, and can't resume it while it is empty."""
    with suppress(Exception):  # A reader is a plugin.
        return log.session if log.last() else None
    return None


def _to_a_persons_agent(
    endpoint: Endpoint, journal: Journal, look: Look, last: Launch | None
) -> Entry | None:
    """The pane's newest message, if it went to an agent that came after every launch there."""
    sent = journal.latest_in(endpoint.key)
    if not (sent and sent.occupant.pid and sent.occupant.pane == look.capture.identity):
        return None
    if last and (sent.occupant == last.run or not last.run.pid or sent.receipt.time < last.time):
        return None
    return sent


def _first(look: Look) -> int | None:
    return look.capture.foreground[0].pid if look.capture.foreground else None


def observed(endpoint: Endpoint, look: Look, name: str | None) -> Profile:
    """How a person started the agent, as far as its process tells."""
    if name is None:
        raise InputError(
            Reason.AGENT_GONE,
            "No agent runs there, and none was launched there. Start one with `fm-deliver "
            "relaunch TARGET --as HARNESS`.",
        )
    harness = endpoint.registry.harness(name)
    process = agent_process(look.capture.foreground, harness)
    cwd = look.capture.cwd
    if pid := look.occupant.pid or _first(look):
        with suppress(psutil.Error):
            cwd = psutil.Process(pid).cwd()
    if not cwd:
        raise InputError(
            Reason.UNSUPPORTED, "The pane's directory is not known. Use `fm-deliver launch`."
        )
    if process is None:
        return Profile(harness=name, cwd=cwd)
    hidden = may_hide_arguments(process, harness, environment_of(process.pid))
    return Profile(harness=name, cwd=cwd, args=arguments_of(process, harness), args_hidden=hidden)
