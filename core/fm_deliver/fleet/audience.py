"""Which panes a broadcast is for."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from msgspec import Struct

from fm_deliver.fleet.listing import name_of
from fm_deliver.fleet.survey import survey
from fm_deliver.model.errors import Error, InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.places import aliases
from fm_deliver.places.endpoint import Endpoint, Look
from fm_deliver.places.find import locate
from fm_deliver.places.setup import Setup
from fm_deliver.turns.caller import Ancestor, caller_of
from fm_deliver.turns.tracker import read

_ACTIVITIES = ("idle", "busy", "blocked", "unknown")


class Audience(Struct, frozen=True, kw_only=True):
    """A pane has to fit one value of each `only_` that is given."""

    to: tuple[str, ...] = ()
    all: bool = False
    harness: str | None = None
    only_harness: tuple[str, ...] = ()
    only_name: tuple[str, ...] = ()
    only_activity: tuple[str, ...] = ()
    callers: tuple[Ancestor, ...] = ()
    """The sender's ancestors. An agent may hide its pane's variables from what it runs."""


class Chosen(NamedTuple):
    members: dict[str, Endpoint]
    """By the pane's key, so that two names for one pane are one member."""
    missed: dict[str, Error]
    """The targets that were not found, and the backends that could not be read."""
    passed_over: dict[str, Endpoint]
    """The panes that were seen and left out."""


def choose(setup: Setup, audience: Audience) -> Chosen:
    _check(setup, audience)
    chosen = Chosen({}, {}, {})
    aliased = aliases.by_pane(setup) if audience.all or audience.only_name else {}

    def consider(endpoint: Endpoint, look: Look | None) -> None:
        if _fits(setup, audience, endpoint, look, aliased):
            chosen.members.setdefault(endpoint.key, endpoint)
        else:
            chosen.passed_over[endpoint.key] = endpoint

    for target in audience.to:
        try:
            consider(locate(setup, target, audience.harness), None)
        except Error as error:
            chosen.missed[target] = error
    if audience.all:
        agents, unreadable = survey(setup, remembered=True)
        chosen.missed.update(unreadable)
        caller = caller_of(setup.registry, audience.callers)
        for endpoint, look in agents:
            try:
                if caller.is_in(endpoint, look):
                    chosen.passed_over[endpoint.key] = endpoint
                else:
                    # Nobody gave this pane's address, so a name that takes no messages holds.
                    names = (found.alias for found in aliased.get(endpoint.key, ()))
                    endpoint.alias = next((name for name in names if name.no_messages), None)
                    consider(endpoint, look)
            except Error as error:
                chosen.missed[endpoint.target] = error
    return chosen


def _check(setup: Setup, audience: Audience) -> None:
    if not (audience.to or audience.all):
        raise InputError(Reason.BAD_ARGUMENT, "Say who it is for, with --to or --all.")
    if not all(isinstance(target, str) for target in audience.to):
        raise InputError(Reason.BAD_TARGET, "Give each target as a string, such as `pane.target`.")
    if audience.harness:
        if audience.all:
            raise InputError(Reason.BAD_ARGUMENT, "With --all, write --only-harness for --harness.")
        setup.registry.harness(audience.harness)
    _harness_names(setup, audience.only_harness)
    if not set(audience.only_activity) <= set(_ACTIVITIES):
        raise InputError(Reason.BAD_ARGUMENT, f"An activity is one of: {', '.join(_ACTIVITIES)}.")


def _harness_names(setup: Setup, words: Sequence[str]) -> set[str]:
    return {setup.registry.harness(word).name for word in words}


def _fits(
    setup: Setup, audience: Audience, endpoint: Endpoint, look: Look | None, aliased: aliases.ByPane
) -> bool:
    if audience.only_harness:
        look = look or endpoint.look()
        if look.reading.harness not in _harness_names(setup, audience.only_harness):
            return False
    if audience.only_name:
        name = name_of(setup, endpoint, look or endpoint.look(), aliased)
        if not (name and any(fnmatchcase(name, pattern) for pattern in audience.only_name)):
            return False
    wanted = audience.only_activity
    return not wanted or read(endpoint).activity in wanted
