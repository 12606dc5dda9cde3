"""Watching a new agent come up. Every launch and every relaunch ends here."""

from contextlib import suppress
from typing import Literal

from msgspec.structs import replace

from fm_deliver.control.shell import StartScript
from fm_deliver.journal import launches
from fm_deliver.journal.launches import Launch
from fm_deliver.journal.messages import Journal
from fm_deliver.model.errors import Error
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import with_target
from fm_deliver.model.result import Launched
from fm_deliver.places.endpoint import Endpoint, Look
from fm_deliver.places.waiting import looks
from fm_deliver.turns.binding import Binder, reader_of

Ending = tuple[Literal["done", "failed", "unconfirmed", "deferred"], Reason, str]


def await_agent(endpoint: Endpoint, journal: Journal, launch: Launch, timeout: float) -> Launched:
    """Wait for the composer, a dialog or the agent's end, and record the run. Types nothing."""
    script = StartScript(journal.database.state, launch.token)
    profile = launch.profile
    result = Launched(
        outcome="unconfirmed",
        reason=Reason.TIMED_OUT,
        target=endpoint.target,
        harness=profile.harness,
        name=launch.name,
        cwd=profile.cwd,
        session=profile.session,
        detail=f"{profile.harness} was not ready within {timeout:g} s, and may still be starting. "
        "Don't start another. Look with `fm-deliver peek TARGET`, or run `fm-deliver wait "
        "TARGET`.",
    )
    steady = endpoint.registry.harness(profile.harness).launch.steady_ms / 1000
    shown: float | None = None
    try:
        for waited in looks():
            begun, loaded = script.used, _has_loaded(endpoint, launch)
            look = endpoint.look(profile.harness)
            shown = None if look.reading.composer == "unknown" else shown or look.time
            ready = loaded and shown is not None and look.time - shown >= steady
            ending = _ending(look, launch, ready) if begun else None
            if ending or waited >= timeout:
                break
        if begun:
            result = replace(result, started=True)
            record_arrival(endpoint, journal, launch, look)
    except Error as error:
        return replace(
            result, reason=error.reason, detail=f"{error.detail} The agent may be running."
        )
    result = replace(
        result,
        activity=look.reading.activity,
        source=look.reading.source,
        dialog=look.reading.dialog,
    )
    if ending:
        outcome, reason, detail = ending
        return replace(
            result, outcome=outcome, reason=reason, detail=with_target(detail, result.target)
        )
    return result


def record_arrival(endpoint: Endpoint, journal: Journal, launch: Launch, look: Look) -> Launch:
    """The one place where an agent counts as launched or relaunched."""
    if launch.profile.session and launch.pending and launch.pending.origin.log:
        _bind(endpoint, look, launch.pending.origin.log)
    launch = replace(launch, step="started", run=look.occupant, pending=None)
    launches.save(journal, launch)
    return launch


def log_end(endpoint: Endpoint, launch: Launch) -> int | None:
    """Where the resumed conversation's log ends, for an agent that shows its loading there."""
    harness = endpoint.registry.harness(launch.profile.harness)
    place = launch.pending.origin.log if launch.pending and launch.profile.session else None
    with suppress(Exception):
        if place and harness.launch.resumes_late and (reader := reader_of(harness)):
            return reader(place).end()
    return None


def _has_loaded(endpoint: Endpoint, launch: Launch) -> bool:
    before = launch.pending.log_end if launch.pending else None
    return before is None or log_end(endpoint, launch) != before


def _bind(endpoint: Endpoint, look: Look, place: str) -> None:
    """A resumed agent's conversation is known before any message shows it."""
    with suppress(Exception):  # A reader is a plugin, and its failure only leaves the log unbound.
        if binder := Binder.of(endpoint, look):
            with binder.editing() as record:
                logs = binder.reader.candidates(binder.agent)
                record.place = place
                record.others = {log.place: log.end() for log in logs if log.place != place}


def _ending(look: Look, launch: Launch, ready: bool) -> Ending | None:
    reading, agent = look.reading, launch.profile.harness
    if reading.activity == "gone" and reading.source == "process":
        return (
            "failed",
            Reason.AGENT_GONE,
            (
                f"{agent} exited right after it started. `fm-deliver peek TARGET` shows what it "
                f"printed. Its folder is {launch.profile.cwd}."
            ),
        )
    # Until the new agent is there, the screen may be the old one's.
    if launch.replaced and look.occupant.pid is None:
        return None
    if reading.dialog:
        return (
            "deferred",
            Reason.DIALOG,
            (
                f"{agent} is running, but waits at a {reading.dialog.kind} dialog, which was not "
                "answered. Don't start another. Read the dialog with `fm-deliver state TARGET`, "
                "then run `fm-deliver answer TARGET CHOICE`."
            ),
        )
    if ready:
        return "done", Reason.READY, f"{agent} is ready in {launch.profile.cwd}."
    return None
