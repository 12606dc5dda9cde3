"""What a relaunch carries over from the pane's agent, running or ended."""

import os
from contextlib import suppress

import psutil
from msgspec.structs import replace

from fm_deliver.composer.identify import agent_process
from fm_deliver.control.arguments import arguments_of, may_hide_arguments
from fm_deliver.control.environment import environment_of, inheritable
from fm_deliver.control.launches import Launch, Origin, Profile, Request
from fm_deliver.delivery.binding import bound_log, last_log
from fm_deliver.delivery.endpoint import Endpoint, Look
from fm_deliver.delivery.journal import Entry, Journal
from fm_deliver.model.errors import InputError
from fm_deliver.model.harness import Harness
from fm_deliver.model.reasons import Reason
from fm_deliver.model.session_log import SessionLog


def origin_of(
    endpoint: Endpoint, journal: Journal, look: Look, last: Launch | None, request: Request
) -> Origin:
    pid, state = look.occupant.pid, journal.database.state
    log = bound_log(endpoint, look, state) if pid and request.resume else None
    if last and last.pending and not log and (not pid or look.reading.composer != "empty"):
        return last.pending.origin
    run = last.run if last and not pid else look.occupant
    if not pid and request.resume and (sent := _to_a_persons_agent(endpoint, journal, look, last)):
        run, last = sent.occupant, None
        profile = _observed(endpoint, look, sent.receipt.harness)
    elif last:
        profile = last.pending.origin.profile if last.pending else last.profile
    else:
        profile = _observed(endpoint, look, look.reading.harness or request.harness)
        if request.args is None and request.harness is None:
            _check_arguments_show(look, endpoint.registry.harness(profile.harness))
    env = environment_of(pid) or {**os.environ, **environment_of(_first(look))}
    if request.resume and not pid:
        log = last_log(endpoint.registry.harness(profile.harness), run, profile.cwd, env, state)
    # An agent that never came up can't have left the conversation that it was given.
    unused = profile.session if last and not (pid or last.run.pid) else None
    return Origin(
        profile=replace(profile, session=_session(log) if log else unused),
        env=inheritable(env, endpoint.registry),
        run=run,
        log=log.place if log else None,
    )


def _check_arguments_show(look: Look, harness: Harness) -> None:
    """They may be what holds the agent back, such as a list of the tools that it may use."""
    process = agent_process(look.capture.foreground, harness)
    if process and may_hide_arguments(process, harness, environment_of(process.pid)):
        raise InputError(
            Reason.BAD_ARGUMENT,
            f"{harness.name} hides the arguments that it was started with. Give them after `--`, "
            f"or give --as {harness.name} to start it with none.",
        )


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


def _observed(endpoint: Endpoint, look: Look, name: str | None) -> Profile:
    """How a person started the agent, as far as its process tells."""
    if name is None:
        raise InputError(
            Reason.AGENT_GONE, "No agent runs there, and none is on record. Name one with --as."
        )
    harness = endpoint.registry.harness(name)
    process = agent_process(look.capture.foreground, harness)
    cwd = look.capture.cwd
    if pid := look.occupant.pid or _first(look):
        with suppress(psutil.Error):
            cwd = psutil.Process(pid).cwd()
    if not cwd:
        raise InputError(Reason.UNSUPPORTED, "The pane's directory is not known. Use `launch`.")
    return Profile(harness=name, cwd=cwd, args=arguments_of(process, harness) if process else ())
