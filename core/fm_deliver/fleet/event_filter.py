"""Choosing events by their kind, their agent and their time."""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress

from fm_deliver.api.receipts import Moment, epoch_seconds
from fm_deliver.journal import launches
from fm_deliver.model.errors import Error, InputError
from fm_deliver.model.event import KINDS, NEEDS_PERSON, Event
from fm_deliver.model.reasons import Reason
from fm_deliver.model.target import could_mean, parse_target
from fm_deliver.places.find import checked_word, locate
from fm_deliver.places.setup import Setup

Kinds = str | Iterable[str]
Filter = Callable[[Event], bool]


def event_filter(
    setup: Setup, kind: Kinds | None, target: str | None, since: Moment | None
) -> Filter:
    kinds = as_kinds(kind)
    check_kinds(setup, kinds)
    first = -math.inf if since is None else epoch_seconds(since)
    about = None if target is None else _about(setup, checked_word(target))
    return lambda event: (
        event.time >= first and (not kinds or is_of(event, kinds)) and (not about or about(event))
    )


def as_kinds(kind: Kinds | None) -> list[str]:
    return [kind] if isinstance(kind, str) else list(kind or ())


def is_of(event: Event, kinds: list[str]) -> bool:
    return event.kind in kinds or (event.needs_person and NEEDS_PERSON in kinds)


def check_kinds(setup: Setup, kinds: list[str]) -> None:
    """A misspelt kind would wait in silence for ever."""
    known = (NEEDS_PERSON, *KINDS)
    for kind in kinds:
        if kind not in known and not str(kind).replace("-", "_").startswith(_plugins(setup)):
            detail = f"{kind!r} is not a kind of event. Use {', '.join(known)}, or a plugin's own."
            raise InputError(Reason.BAD_ARGUMENT, detail)


def _plugins(setup: Setup) -> tuple[str, ...]:
    return tuple(name.replace("-", "_") for name in setup.registry.plugin_names)


def _about(setup: Setup, word: str) -> Filter:
    """`word` may be a name, or a pane that has gone."""
    if launch := launches.latest_named(setup.journal, word):
        return lambda event: event.name == word or (event.name, event.target) == (None, launch.pane)
    with suppress(Error):
        endpoint = locate(setup, word)
        endpoint.backend.capture(endpoint.address)
        return lambda event: event.name == word or event.target == endpoint.key
    backends = setup.registry.backends
    wanted = parse_target(word, backends)
    return lambda event: event.name == word or could_mean(wanted, event.target or "", backends)
