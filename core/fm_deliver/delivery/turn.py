"""What the agent is doing, by its screen and its log together."""

import time
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from fm_deliver.delivery.echo import squeeze
from fm_deliver.delivery.endpoint import Endpoint, Look
from fm_deliver.model.reading import Reading
from fm_deliver.model.reasons import Reason
from fm_deliver.model.session_log import LogEvent

# An agent can end a turn and log nothing, so a running turn beats an idle screen only for so long.
_UNDRAWN_SECONDS = 1
_HIDDEN_SECONDS = 600
_END_COMPARED = 40


def read(endpoint: Endpoint, state: Path) -> Reading:
    look = endpoint.look()
    return with_log(look.reading, last_event(endpoint, look, state), time.time())


def is_running(last: LogEvent | None) -> bool:
    return last is not None and last.kind in ("message", "reply")


def of_this_run(last: LogEvent | None, since: float) -> LogEvent | None:
    """A resumed conversation may end in a turn that an earlier run never finished."""
    return None if last and last.time is not None and last.time < since else last


def with_log(reading: Reading, last: LogEvent | None, now: float) -> Reading:
    """The screen alone says `blocked` and `gone`, and its busy mark is always believed."""
    scrolled = reading.activity == "unknown" and reading.reason is Reason.COPY_MODE
    # Behind another conversation, an ended turn may still be waiting for its subagents.
    elsewhere = reading.reason is Reason.OTHER_CONVERSATION and is_running(last)
    covered = scrolled or elsewhere
    if last is None or not (covered or reading.activity in ("idle", "busy")):
        return reading
    if not is_running(last):
        if reading.activity == "busy":
            return reading
        step = f"the log's latest turn has ended: {last.kind}"
        return replace(reading, activity="idle", source="log", evidence=(*reading.evidence, step))
    hidden = covered or (reading.composer == "pending" and not _was_put_back(reading, last))
    limit = _HIDDEN_SECONDS if hidden else _UNDRAWN_SECONDS
    if reading.activity != "busy" and (last.time is None or now - last.time > limit):
        return reading
    step = "a turn is running in the log"
    return replace(reading, activity="busy", source="log", evidence=(*reading.evidence, step))


def _was_put_back(reading: Reading, last: LogEvent) -> bool:
    """An early interrupt returns the prompt to the composer."""
    ending = squeeze(last.text)[-_END_COMPARED:]
    return last.kind == "message" and ending in squeeze(reading.text or "")


def last_event(endpoint: Endpoint, look: Look, state: Path) -> LogEvent | None:
    name = look.reading.harness
    if not (name and look.occupant.pid and endpoint.registry.harnesses[name].log.reader):
        return None
    from fm_deliver.delivery.binding import Binder

    with suppress(Exception):
        if (binder := Binder.of(endpoint, look, state)) and (log := binder.bound()):
            return of_this_run(log.last(), binder.agent.since)
    return None
