"""One machine's agents, each with all that a person needs in order to choose among them."""

import time
from contextlib import suppress
from functools import partial

from fm_deliver.api import aliases
from fm_deliver.api.backlog import Backlog, backlogs
from fm_deliver.api.pane import Pane
from fm_deliver.api.rows import AgentRow, Overview, StrandedMessages, UnreadableBackend, urgency
from fm_deliver.api.setup import Setup
from fm_deliver.api.survey import survey
from fm_deliver.control.names import launch_in
from fm_deliver.delivery import sightings, turn
from fm_deliver.delivery.endpoint import Endpoint, Look
from fm_deliver.model.errors import JournalError
from fm_deliver.model.reading import Reading
from fm_deliver.model.session_log import LogEvent
from fm_deliver.plugin.calls import Call


def panes(*, host: str | None = None, setup: Setup | None = None) -> list[Pane]:
    """Every pane that has a live agent. A multiplexer that can't be read is passed over."""
    if host is not None:
        from fm_deliver.api.hosts.pane import RemotePane

        targets = [row.reading.target for row in listing(host=host, setup=setup).rows]
        return [RemotePane(host, target, setup=setup) for target in targets if target]
    setup = setup or Setup()
    return [Pane(setup, endpoint) for endpoint, _ in survey(setup, remembered=True)[0]]


def listing(*, host: str | None = None, setup: Setup | None = None) -> Overview:
    if host is not None:
        from fm_deliver.api.hosts.host import Host

        return Host(host, setup).call("list", Overview)
    setup = setup or Setup()
    stored = backlogs(setup)
    agents, errors = survey(setup, remembered=True)
    aliased = aliases.by_pane(setup.registry)
    calls = [
        Call(partial(_row, setup, endpoint, look, stored.pop(endpoint.key, None), aliased))
        for endpoint, look in agents
    ]
    return Overview(
        rows=sorted((call.result() for call in calls), key=urgency),
        unreadable=[
            UnreadableBackend(backend=name, reason=error.reason, detail=error.detail)
            for name, error in errors.items()
        ],
        stranded=[
            StrandedMessages(target=key, stored=backlog.messages) for key, backlog in stored.items()
        ],
    )


def name_of(
    setup: Setup, endpoint: Endpoint, look: Look, aliased: aliases.ByPane | None = None
) -> str | None:
    """The one place where a pane gets its name. Listing needs no working journal.

    A caller with many panes passes `aliased`, so that each alias is looked up once.
    """
    aliased = aliases.by_pane(setup.registry) if aliased is None else aliased
    if endpoint.key in aliased:
        return aliased[endpoint.key][0].alias.name
    try:
        launch = launch_in(setup.journal, endpoint, look)
    except JournalError:
        return None
    return launch.name if launch else None


def _row(
    setup: Setup, endpoint: Endpoint, look: Look, backlog: Backlog | None, aliased: aliases.ByPane
) -> AgentRow:
    last = turn.last_event(endpoint, look, setup.state)
    now = time.time()
    reading = turn.with_log(look.reading, last, now)
    since = _logged_start(reading, last)
    if since is None:
        with suppress(JournalError):
            since = sightings.since(setup.journal, endpoint.key, look.occupant, reading.activity)
    return AgentRow(
        reading=reading,
        full_target=endpoint.key,
        name=name_of(setup, endpoint, look, aliased),
        cwd=_directory(look),
        activity_ms=None if since is None else max(0, round((now - since) * 1000)),
        stored=backlog.messages if backlog else 0,
        held_up=backlog.held_up(reading) if backlog else None,
    )


def _logged_start(reading: Reading, last: LogEvent | None) -> float | None:
    """A reply comes somewhere within a turn, so it dates nothing."""
    return last.time if last and reading.source == "log" and last.kind != "reply" else None


def _directory(look: Look) -> str | None:
    if look.capture.cwd or not look.occupant.pid:
        return look.capture.cwd
    import psutil

    with suppress(psutil.Error):
        return psutil.Process(look.occupant.pid).cwd()
    return None
