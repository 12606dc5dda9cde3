"""A word that is no pane's name or address may describe an agent, by its folder or its kind.

The nearest word is only ever suggested.
"""

import os
import shlex
from difflib import get_close_matches
from pathlib import PurePath
from typing import NamedTuple

from fm_deliver.composer.identify import identify
from fm_deliver.journal import launches
from fm_deliver.model.errors import Error, InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.places import aliases
from fm_deliver.places.endpoint import Endpoint
from fm_deliver.places.names import name_of, pane_of
from fm_deliver.places.setup import Setup
from fm_deliver.places.survey import directory_of, survey
from fm_deliver.places.targets import NAME, name_is_stale

_NOT_FOUND = (Reason.NO_PANE, Reason.NO_SERVER, Reason.AMBIGUOUS_TARGET)
_MOST_LISTED = 12
_MOST_SUGGESTED = 3


class _Agent(NamedTuple):
    endpoint: Endpoint
    harness: str | None
    folder: str | None
    name: str | None
    window: str | None
    is_relayed: bool
    """It is behind a program such as ssh, and `folder` is that program's."""

    def __str__(self) -> str:
        kind = f"{self.harness} in {self.folder}" if self.folder else self.harness
        return (
            f"{self.endpoint.target} ({', '.join(filter(None, [self.name or self.window, kind]))})"
        )


def agent_for(setup: Setup, word: str, harness: str | None, error: Error) -> Endpoint:
    """`error` is why the word leads to no pane. It stands unless the word describes an agent."""
    folder = _folder(word)
    if error.reason not in _NOT_FOUND:
        raise error
    if not (folder or NAME.fullmatch(word)):
        if error.reason is not Reason.AMBIGUOUS_TARGET and os.path.isdir(word):
            hint = f"For the agent in that folder, write {shlex.quote(f'./{word}')}."
            raise type(error)(error.reason, f"{error.detail} {hint}") from error
        raise error
    agents, unreadable = _agents(setup)
    fitting = [
        each for each in agents if (each.folder == folder if folder else each.harness == word)
    ]
    # What was meant for an agent that had this name must not go to another of its kind.
    if not folder and launches.latest_named(setup.journal, word):
        raise error
    if len(fitting) > 1:
        raise _several(word, fitting)
    if error.reason is Reason.AMBIGUOUS_TARGET:
        raise error
    if not fitting:
        if near := _nearest(word, folder, agents):
            detail = f"No pane or agent matches {word!r}. Did you mean {near}?"
            raise type(error)(error.reason, detail) from error
        raise error
    if unreadable:
        raise _maybe_another(word, fitting[0], unreadable[0])
    if folder and fitting[0].is_relayed:
        detail = "runs behind another program, such as ssh, so its own folder is not known"
        raise InputError(Reason.BAD_TARGET, f"{fitting[0]} {detail}. Use its address, or name it.")
    endpoint = fitting[0].endpoint
    endpoint.harness = harness and setup.registry.harness(harness).name
    return endpoint


def check_is_meant(setup: Setup, kind: str, endpoint: Endpoint) -> None:
    """`kind` has led to `endpoint` as a name. Multiplexers name panes after their programs."""
    launch = launches.latest_named(setup.journal, kind)
    if launch and pane_of(setup, launch):
        return
    if not endpoint.backend.is_automatic(endpoint.address, kind):
        return
    if launch:
        raise name_is_stale(kind)
    agents, unreadable = _agents(setup)
    fitting = [each for each in agents if each.harness == kind]
    if len(fitting) > 1:
        raise _several(kind, fitting)
    if fitting and fitting[0].endpoint.key != endpoint.key:
        detail = f"{kind!r} matches a pane and an agent. Use {endpoint.target} or {fitting[0]}."
        raise InputError(Reason.AMBIGUOUS_TARGET, detail)
    if fitting and unreadable:
        raise _maybe_another(kind, fitting[0], unreadable[0])


def _several(word: str, fitting: list[_Agent]) -> Error:
    return InputError(
        Reason.AMBIGUOUS_TARGET,
        f"{word!r} matches {len(fitting)} agents. Use one of: {_listed(fitting, _MOST_LISTED)}.",
    )


def _maybe_another(word: str, agent: _Agent, unreadable: Error) -> Error:
    detail = f"Another agent may match {word!r}, besides {agent}. {unreadable.detail}"
    return type(unreadable)(unreadable.reason, detail)


def _folder(word: str) -> str | None:
    if not (word.startswith(("/", "~")) or word.partition("/")[0] in (".", "..")):
        return None
    try:
        return os.path.realpath(os.path.expanduser(word))
    except OSError as error:
        detail = f"Can't tell which folder {word!r} is: {error.strerror}. Give its whole path."
        raise InputError(Reason.BAD_TARGET, detail) from error


def _agents(setup: Setup) -> tuple[list[_Agent], list[Error]]:
    found, errors = survey(setup, remembered=True)
    aliased, agents = aliases.by_pane(setup) if found else {}, []
    for endpoint, look in found:
        aliases.adopt(endpoint, aliased)
        folder, name = directory_of(look), name_of(setup, endpoint, look, aliased)
        folder = os.path.realpath(folder) if folder and os.path.isabs(folder) else None
        capture, registry = look.capture, setup.registry
        occupant = identify(capture.foreground, registry.harnesses, registry.clients)
        relayed = bool(capture.foreground) and not occupant.harness
        agents.append(_Agent(endpoint, look.reading.harness, folder, name, capture.window, relayed))
    return agents, list(errors.values())


def _nearest(word: str, folder: str | None, agents: list[_Agent]) -> str:
    """The agents with the likest word, else those in a folder above or below."""
    by_word: dict[str, list[_Agent]] = {}
    for agent in agents:
        words = (agent.name, agent.window, agent.harness, os.path.basename(agent.folder or ""))
        for each in {each.casefold() for each in words if each}:
            by_word.setdefault(each, []).append(agent)
    if likest := get_close_matches(os.path.basename(folder or word).casefold(), by_word, n=1):
        return _listed(by_word[likest[0]], _MOST_SUGGESTED)
    nested = [
        each for each in agents if folder and each.folder and _are_nested(folder, each.folder)
    ]
    return _listed(nested, _MOST_SUGGESTED)


def _are_nested(one: str, other: str) -> bool:
    return PurePath(one).is_relative_to(other) or PurePath(other).is_relative_to(one)


def _listed(agents: list[_Agent], most: int) -> str:
    more = f", or {len(agents) - most} more in `fm-deliver list`" if len(agents) > most else ""
    return ", ".join(map(str, agents[:most])) + more
