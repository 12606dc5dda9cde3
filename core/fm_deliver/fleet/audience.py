"""Which panes a broadcast is for."""

from typing import NamedTuple

from msgspec import Struct

from fm_deliver.fleet.filters import Only
from fm_deliver.model.errors import Error, InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.places import aliases
from fm_deliver.places.endpoint import Endpoint, Look
from fm_deliver.places.find import locate
from fm_deliver.places.names import name_of
from fm_deliver.places.setup import Setup
from fm_deliver.places.survey import survey
from fm_deliver.turns.caller import Ancestor, caller_of
from fm_deliver.turns.tracker import read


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
    only = Only.checked(setup, audience.only_harness, audience.only_name, audience.only_activity)
    chosen = Chosen({}, {}, {})
    aliased = aliases.by_pane(setup) if audience.all or audience.only_name else {}

    def consider(endpoint: Endpoint, look: Look | None) -> None:
        if _fits(setup, only, endpoint, look, aliased):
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
                    aliases.adopt(endpoint, aliased)
                    consider(endpoint, look)
            except Error as error:
                chosen.missed[endpoint.target] = error
    return chosen


def _check(setup: Setup, audience: Audience) -> None:
    if not (audience.to or audience.all):
        raise InputError(Reason.BAD_ARGUMENT, "Say who it is for: some targets, or all agents.")
    if not all(isinstance(target, str) for target in audience.to):
        raise InputError(Reason.BAD_TARGET, "Give each target as a string, such as `pane.target`.")
    if audience.harness:
        if audience.all:
            detail = "To pick one kind among all agents, use the only-harness filter instead."
            raise InputError(Reason.BAD_ARGUMENT, detail)
        setup.registry.harness(audience.harness)


def _fits(
    setup: Setup, only: Only, endpoint: Endpoint, look: Look | None, aliased: aliases.ByPane
) -> bool:
    if only.harnesses or only.names:
        look = look or endpoint.look()
        if only.harnesses and look.reading.harness not in only.harnesses:
            return False
        if only.names and not only.has_name(name_of(setup, endpoint, look, aliased)):
            return False
    return not only.activities or read(endpoint).activity in only.activities
