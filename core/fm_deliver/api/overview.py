"""The agents of several machines in one list. A slow machine holds up no other."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial

from fm_deliver.api.listing import listing
from fm_deliver.api.rows import Overview, UnreachableHost, urgency
from fm_deliver.api.setup import Setup
from fm_deliver.model.errors import Error
from fm_deliver.plugin.calls import Call, Hung

Hosts = Iterable[str | None]

_REFRESH_SECONDS = 1


def overview(hosts: Hosts = (None,), *, setup: Setup | None = None) -> Overview:
    """The rows of `list`. Among the hosts, `None` is this machine. All are asked at once."""
    calls = [Call(question) for question in _questions(hosts, setup)]
    return _merged([call.result() for call in calls])


def overviews(hosts: Hosts, *, setup: Setup | None = None) -> Iterator[Overview]:
    """Each machine's latest answer, about once a second, from when the first has answered."""
    questions = _questions(hosts, setup)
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


def _questions(hosts: Hosts, setup: Setup | None) -> list[Callable[[], Overview]]:
    """A mistake in a name or in our own config is raised before anybody is asked."""
    questions: list[Callable[[], Overview]] = []
    for name in dict.fromkeys([hosts] if isinstance(hosts, str) else hosts):
        if name is None:
            questions.append(partial(listing, setup=setup or Setup()))
        else:
            questions.append(_question_for(name, setup))
    return questions


def _question_for(name: str, setup: Setup | None) -> Callable[[], Overview]:
    from fm_deliver.api.hosts.host import Host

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
