"""The names that plugins give to panes: from a word to its pane, and back."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from fm_deliver.delivery.endpoint import Endpoint, as_shown, backend_of
from fm_deliver.model.alias import Alias
from fm_deliver.model.errors import Error, InputError, PluginError
from fm_deliver.model.reasons import Reason
from fm_deliver.plugin.calls import FAULTS, Call, described
from fm_deliver.plugin.guard import remedy
from fm_deliver.plugin.registry import Registry


class Found(NamedTuple):
    plugin: str
    alias: Alias

    def check(self) -> None:
        try:
            if self.alias.check:
                self.alias.check()
        except Error:
            raise
        except FAULTS as fault:
            detail = f"The check of {self.alias.name!r} {described(fault)}. {remedy(self.plugin)}"
            raise PluginError(Reason.BAD_PLUGIN, detail) from fault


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


def pane_of(registry: Registry, found: Found, harness: str | None = None) -> Endpoint:
    """The alias decides backend and harness. No other pane is tried."""
    alias = found.alias
    if alias.host is not None:
        raise InputError(
            Reason.UNSUPPORTED,
            f"{alias.name} is on {alias.host}. Use `--host {alias.host} {alias.target}`.",
        )
    endpoint = _endpoint(registry, alias, harness_of(alias, harness))
    endpoint.alias = replace(alias, check=found.check)
    return endpoint


def renew(registry: Registry, endpoint: Endpoint) -> None:
    """Take up the alias as it is after our own relaunch. Failing that, the old check refuses."""
    with suppress(Error):
        if endpoint.alias and (found := find(registry, endpoint.alias.name)):
            now = pane_of(registry, found)
            if now.key == endpoint.key:
                endpoint.alias = now.alias


def harness_of(alias: Alias, asked: str | None) -> str | None:
    if asked and alias.harness and asked != alias.harness:
        raise InputError(
            Reason.BAD_ARGUMENT, f"{alias.name} is on record as {alias.harness}. Drop --harness."
        )
    return alias.harness or asked


def by_pane(registry: Registry, among: Iterable[Found] | None = None) -> ByPane:
    """By `Endpoint.key`. Those on other hosts, and those whose pane has gone, are left out."""
    candidates = everything(registry) if among is None else among
    local = [found for found in candidates if found.alias.host is None]
    calls = [Call(partial(_endpoint, registry, found.alias, None)) for found in local]
    panes: ByPane = {}
    for found, call in zip(local, calls, strict=True):
        try:
            panes.setdefault(call.result().key, []).append(found)
        except Error:
            continue
    return panes


def _endpoint(registry: Registry, alias: Alias, harness: str | None) -> Endpoint:
    target, backend = backend_of(registry, alias.target)
    shown = replace(as_shown(registry, target, backend), address=backend.find(target.address))
    return Endpoint(registry, shown, backend, harness)


def _checked(offer: object) -> Alias:
    if not isinstance(offer, Alias):
        raise TypeError(f"{type(offer).__name__} is no Alias")
    optional = (offer.harness, offer.host, offer.no_messages)
    texts = (offer.name, offer.target, *(text for text in optional if text is not None))
    if not all(isinstance(text, str) for text in texts):
        raise TypeError("An Alias has a field that is not text")
    return offer
