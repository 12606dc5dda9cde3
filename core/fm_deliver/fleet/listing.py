"""The agents of one or more machines, each with all that a person needs to choose among them."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from fm_deliver.api.pane import Pane
from fm_deliver.composer.prompts import shows_crash
from fm_deliver.fleet.filters import Only, Words
from fm_deliver.fleet.rows import (
    AgentRow,
    Overview,
    StrandedMessages,
    UnreachableHost,
    UnreadableBackend,
    backlogs,
    held_up,
    urgency,
)
from fm_deliver.journal import launches, queues, sightings
from fm_deliver.journal.outbox import Backlog, Outbox
from fm_deliver.model.errors import Error, JournalError
from fm_deliver.model.reading import Reading
from fm_deliver.model.session_log import LogEvent
from fm_deliver.places import aliases
from fm_deliver.places.aliases import by_pane
from fm_deliver.places.endpoint import Endpoint, Look, as_shown, backend_of
from fm_deliver.places.find import Far
from fm_deliver.places.locks import is_watched
from fm_deliver.places.names import holds, name_of
from fm_deliver.places.setup import Setup
from fm_deliver.places.survey import Agents, directory_of, survey
from fm_deliver.plugin.calls import Call, Hung
from fm_deliver.remote.host import Host
from fm_deliver.screen.grid import Grid
from fm_deliver.turns.tracker import Tracker

Hosts = Iterable[str | None]
_REFRESH_SECONDS = 1


def panes(*, host: str | None = None, setup: Setup | None = None) -> list[Pane]:
    """Get every pane that has a running agent. A multiplexer that can't be read is skipped."""
    setup = setup or Setup()
    if host is not None:
        readings = (row.reading for row in listing(host=host, setup=setup).rows)
        targets = [reading.target for reading in readings if reading.activity != "gone"]
        return [Pane(Far(setup, host, target, None)) for target in targets if target]
    return [Pane(endpoint) for endpoint, _ in survey(setup, remembered=True)[0]]


def listing(*, host: str | None = None, setup: Setup | None = None) -> Overview:
    if host is not None:
        return Host(host, setup).call("list", Overview)
    setup = setup or Setup()
    stored = backlogs(setup)
    agents, errors = survey(setup, remembered=True)
    agents += dead_agents(setup, stored, {endpoint.key for endpoint, _ in agents})
    aliased = aliases.by_pane(setup)
    rows = [
        row_of(setup, endpoint, look, stored.pop(endpoint.key, None), aliased)
        for endpoint, look in agents
    ]
    return assembled(rows, errors, stored)


def assembled(
    rows: list[AgentRow], errors: dict[str, Error], stored: dict[str, Backlog]
) -> Overview:
    """`stored` has what waits for the panes that have no row."""
    return Overview(
        rows=sorted(rows, key=urgency),
        unreadable=[
            UnreadableBackend(backend=name, reason=error.reason, detail=error.detail)
            for name, error in errors.items()
        ],
        stranded=[
            StrandedMessages(target=key, stored=backlog.messages or 1)
            for key, backlog in stored.items()
            if backlog.messages or backlog.has_tasks
        ],
    )


def dead_agents(setup: Setup, stored: dict[str, Backlog], alive: set[str]) -> Agents:
    """Those that have left tasks behind, and named ones whose pane shows that they crashed."""
    dead: Agents = []
    with suppress(JournalError):
        named = {each.pane: each for each in launches.named(setup.journal)}
        tasked = {key for key, backlog in stored.items() if backlog.has_tasks}
        for key in sorted((named.keys() | tasked) - alive):
            with suppress(Error):
                target, backend = backend_of(setup.registry, key)
                endpoint = Endpoint(setup, as_shown(setup.registry, target, backend), backend)
                look, task = endpoint.look(), Outbox(setup.journal).first_task(key)
                if look.reading.activity != "gone":
                    continue
                if task:
                    harness = task.addressee.harness
                elif key in named and holds(named[key], look) and shows_crash(Grid(look.capture)):
                    harness = named[key].profile.harness
                else:
                    continue
                dead.append(
                    (endpoint, replace(look, reading=replace(look.reading, harness=harness)))
                )
    return dead


def row_of(
    setup: Setup, endpoint: Endpoint, look: Look, backlog: Backlog | None, aliased: aliases.ByPane
) -> AgentRow:
    tracker = Tracker(endpoint)
    reading, now = tracker.note(look), time.time()
    since = _logged_start(reading, tracker.last)
    if since is None and is_watched(setup.state):
        with suppress(JournalError):
            since = sightings.since(setup.journal, endpoint.key, look.occupant, reading.activity)
    stuck = hold = None
    if backlog:
        with suppress(JournalError):
            stuck = held_up(setup, endpoint.key, look, reading, backlog)
            hold = queues.get(setup.journal, endpoint.key).hold
    return AgentRow(
        reading=reading,
        full_target=endpoint.key,
        name=name_of(setup, endpoint, look, aliased),
        window=look.capture.window,
        cwd=directory_of(look),
        activity_ms=None if since is None else max(0, round((now - since) * 1000)),
        stored=backlog.messages if backlog else 0,
        held_up=stuck,
        retry_at=hold.retry_at if hold and hold.cause and not stuck else None,
    )


def _logged_start(reading: Reading, last: LogEvent | None) -> float | None:
    """A reply comes somewhere within a turn, so it dates nothing."""
    return last.time if last and reading.source == "log" and last.kind != "reply" else None


def overview(
    hosts: Hosts = (None,),
    *,
    only_harness: Words = (),
    only_name: Words = (),
    only_activity: Words = (),
    setup: Setup | None = None,
) -> Overview:
    """List the agents and what each is doing, as `fm-deliver list` does.

    In `hosts`, `None` means this machine. All hosts are asked at once. The filters are as for
    `broadcast`.
    """
    only = Only.checked(setup, only_harness, only_name, only_activity)
    calls = [Call(question) for question in _questions(hosts, setup)]
    return only.narrow(_merged([call.result() for call in calls]))


def overviews(
    hosts: Hosts, *, setup: Setup | None = None, here: Callable[[], Overview] | None = None
) -> Iterator[Overview]:
    """Each machine's latest answer, about once a second, from when the first has answered.

    `here` lists this machine.
    """
    questions = _questions(hosts, setup, here)
    calls = [Call(question) for question in questions]
    latest: list[Overview | None] = [None] * len(calls)
    while True:
        refresh = time.monotonic() + _REFRESH_SECONDS
        answered = []
        for index, call in enumerate(calls):
            with suppress(Hung):
                latest[index] = call.result(max(0, refresh - time.monotonic()))
                answered.append(index)
        if any(latest):
            yield _merged([each for each in latest if each])
        time.sleep(max(0, refresh - time.monotonic()))
        for index in answered:
            calls[index] = Call(questions[index])


def _questions(
    hosts: Hosts, setup: Setup | None, here: Callable[[], Overview] | None = None
) -> list[Callable[[], Overview]]:
    """A mistake in a name or in our own config is raised before anybody is asked."""
    questions: list[Callable[[], Overview]] = []
    for name in dict.fromkeys([hosts] if isinstance(hosts, str) else hosts):
        if name is None:
            questions.append(here or partial(listing, setup=setup or Setup()))
        else:
            questions.append(_question_for(name, setup))
    return questions


def _question_for(name: str, setup: Setup | None) -> Callable[[], Overview]:

    host = Host(name, setup)

    def ask() -> Overview:
        try:
            return host.call("list", Overview)
        except Error as error:
            silent = UnreachableHost(host=name, reason=error.reason, detail=error.detail)
            return Overview(unreachable=[silent])

    return ask


def _merged(listings: list[Overview]) -> Overview:
    return Overview(
        rows=sorted((row for each in listings for row in each.rows), key=urgency),
        unreadable=[entry for each in listings for entry in each.unreadable],
        stranded=[entry for each in listings for entry in each.stranded],
        unreachable=[entry for each in listings for entry in each.unreachable],
    )


def target_words(setup: Setup, start: str) -> list[str]:
    """Names and targets of live agents; bare addresses too, once one has been begun."""
    agents, _ = survey(setup, remembered=True)
    aliased = by_pane(setup)
    words = [name for agent in agents if (name := name_of(setup, *agent, aliased))]
    words += [endpoint.target for endpoint, _ in agents]
    if start:
        usual = (each for each, _ in agents if "@" not in each.target.partition(":")[0])
        addresses = Counter(endpoint.address for endpoint in usual)
        words += [address for address, count in addresses.items() if count == 1]
    return [word for word in dict.fromkeys(words) if word.startswith(start) and word.isprintable()]
