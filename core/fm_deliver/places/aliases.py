"""The names that plugins give to panes: from a word to its pane, and back."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from fm_deliver.model.errors import Error, InputError, PluginError
from fm_deliver.model.extensions import Alias, Started
from fm_deliver.model.reasons import Reason
from fm_deliver.model.result import Launched
from fm_deliver.places.endpoint import Endpoint, as_shown, backend_of
from fm_deliver.places.setup import Setup
from fm_deliver.plugin.calls import FAULTS, Call, described
from fm_deliver.plugin.guard import remedy
from fm_deliver.plugin.registry import Registry


class Found(NamedTuple):
    plugin: str
    alias: Alias

    def check(self) -> None:
        self._call("check", self.alias.check)

    def guarded(self) -> Alias:
        """The alias, with functions that raise only `Error`."""
        interrupted = partial(self._call, "`interrupted` function", self.alias.interrupted)
        return replace(self.alias, check=self.check, interrupted=interrupted)

    def _call(self, what: str, function: Callable[[], None] | None) -> None:
        try:
            if function:
                function()
        except Error:
            raise
        except FAULTS as fault:
            detail = f"The {what} of {self.alias.name!r} {described(fault)}. {remedy(self.plugin)}"
            raise PluginError(Reason.BAD_PLUGIN, detail) from fault

    def check_relaunch(self, successor: str | None) -> None:
        if self.alias.variant and successor is None:
            raise InputError(
                Reason.BAD_ARGUMENT,
                f"{self.alias.name} runs a variant of {self.alias.harness}, which fm-deliver can't "
                "start. Name the next agent with `fm-deliver relaunch --as HARNESS`.",
            )


ByPane = dict[str, list[Found]]


def find(registry: Registry, word: str) -> Found | None:
    if ":" in word:
        return None  # An explicit address means a pane, whatever any plugin knows.
    answers = registry.ask("find_alias", _checked, word=word)
    if len(answers) > 1:
        meanings = ", ".join(alias.target for alias in answers.values())
        raise InputError(
            Reason.AMBIGUOUS_TARGET, f"Several plugins know {word!r}. Use one of: {meanings}."
        )
    return next((Found(*answer) for answer in answers.items()), None)


def everything(registry: Registry) -> list[Found]:
    answers = registry.ask("list_aliases", lambda offers: list(map(_checked, offers)))
    return [Found(plugin, alias) for plugin, offers in answers.items() for alias in offers]


def pane_of(setup: Setup, found: Found, harness: str | None = None) -> Endpoint:
    """The alias decides backend and harness. No other pane is tried."""
    alias = found.alias
    endpoint = _endpoint(setup, alias, harness_of(alias, harness))
    endpoint.alias = found.guarded()
    return endpoint


def renew(endpoint: Endpoint) -> None:
    """Take up the alias as it is after our own relaunch. Failing that, the old check refuses."""
    with suppress(Error):
        if endpoint.alias and (found := find(endpoint.registry, endpoint.alias.name)):
            now = pane_of(endpoint.setup, found)
            if now.key == endpoint.key:
                endpoint.alias = now.alias


def harness_of(alias: Alias, asked: str | None) -> str | None:
    if asked and alias.harness and asked != alias.harness:
        raise InputError(
            Reason.BAD_ARGUMENT,
            f"{alias.name} is on record as {alias.harness}. Name no other harness.",
        )
    return alias.harness or asked


def by_pane(setup: Setup, among: Iterable[Found] | None = None) -> ByPane:
    """By `Endpoint.key`. Those on other hosts, and those whose pane has gone, are left out."""
    candidates = everything(setup.registry) if among is None else among
    local = [found for found in candidates if found.alias.host is None]
    calls = [Call(partial(_endpoint, setup, found.alias, None)) for found in local]
    panes: ByPane = {}
    for found, call in zip(local, calls, strict=True):
        try:
            panes.setdefault(call.result().key, []).append(found)
        except Error:
            continue
    return panes


def adopt(endpoint: Endpoint, aliased: ByPane) -> None:
    """For a pane whose address nobody gave: the rules of its alias hold, as if that was given."""
    if known_as := aliased.get(endpoint.key):
        endpoint.alias = max(known_as, key=lambda found: bool(found.alias.no_messages)).guarded()


def _endpoint(setup: Setup, alias: Alias, harness: str | None) -> Endpoint:
    target, backend = backend_of(setup.registry, alias.target)
    shown = replace(as_shown(setup.registry, target, backend), address=backend.find(target.address))
    return Endpoint(setup, shown, backend, harness)


def _checked(offer: object) -> Alias:
    if not isinstance(offer, Alias):
        raise TypeError(f"{type(offer).__name__} is not an Alias")
    optional = (offer.harness, offer.host, offer.no_messages)
    texts = (offer.name, offer.target, *(text for text in optional if text is not None))
    if not all(isinstance(text, str) for text in texts):
        raise TypeError("An Alias has a field that is not text")
    return offer


def agent_runs(result: Launched) -> bool:
    """Whether a new agent was started and has not been seen to end."""
    return result.started and result.reason is not Reason.AGENT_GONE


def announce(
    registry: Registry, result: Launched, model: str | None, known_as: Sequence[Found]
) -> Launched:
    if not (agent_runs(result) and result.harness and result.cwd):
        return result
    agent = Started(
        target=result.target, host=result.host, harness=result.harness, cwd=result.cwd, model=model
    )
    for plugin in registry.having("agent_started"):
        names = tuple(alias.name for owner, alias in known_as if owner == plugin)
        try:
            registry.ask("agent_started", bool, plugin, agent=replace(agent, names=names))
        except Error as error:
            detail = f"The agent is running, so don't start another. {error.detail}"
            result = replace(result, outcome="unconfirmed", reason=error.reason, detail=detail)
    return result
