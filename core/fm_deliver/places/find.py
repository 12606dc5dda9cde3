"""Where a word leads: to a pane here, or to one on another host. That is asked only once."""

from contextlib import suppress
from typing import TYPE_CHECKING, TypeAlias

from fm_deliver import places
from fm_deliver.model.errors import Error, InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.result import Launched
from fm_deliver.places.setup import Setup

if TYPE_CHECKING:
    from fm_deliver.places.aliases import Found
    from fm_deliver.places.endpoint import Endpoint


class Far:
    """A pane on another host, which has not been asked."""

    def __init__(
        self,
        setup: Setup,
        host: str,
        target: str,
        harness: str | None,
        found: "Found | None" = None,
    ) -> None:
        self.setup, self.host, self.target, self.harness = setup, host, target, harness
        self.found = found
        """The plugin's name that led here, if one did."""

    def check_takes_messages(self) -> None:
        if self.found and self.found.alias.no_messages:
            raise InputError(Reason.UNSUPPORTED, self.found.alias.no_messages)

    def after_relaunch(self, result: Launched, model: str | None) -> Launched:
        """Tell the plugin, and take up its alias as it is now."""
        if self.found is None:
            return result
        result = places.aliases.announce(self.setup.registry, result, model, [self.found])
        with suppress(Error):
            now = places.aliases.find(self.setup.registry, self.found.alias.name)
            was = self.found.alias
            same = now and (now.alias.host, now.alias.target) == (was.host, was.target)
            if places.aliases.agent_runs(result) and same:
                self.found = now
        return result


Place: TypeAlias = "Endpoint | Far"


def find(setup: Setup, word: str, harness: str | None = None, host: str | None = None) -> Place:
    checked_word(word)
    if host is not None:
        return Far(setup, host, word, harness)
    found = places.aliases.find(setup.registry, word)
    if found and found.alias.host is not None:
        harness = places.aliases.harness_of(found.alias, harness)
        return Far(setup, found.alias.host, found.alias.target, harness, found)
    try:
        endpoint = places.targets.pane_for(setup, word, found, harness)
    except Error as error:
        if found:
            raise
        endpoint = places.descriptions.agent_for(setup, word, harness, error)
    else:
        if not found and word in setup.registry.harnesses:
            places.descriptions.check_is_meant(setup, word, endpoint)
    endpoint.asked = word
    return endpoint


def locate(setup: Setup, word: str, harness: str | None = None) -> "Endpoint":
    """For what can only be done on this machine."""
    place = find(setup, word, harness)
    if isinstance(place, Far):
        detail = (
            f"{word} is on {place.host}. Give that as the host, and {place.target} as the target."
        )
        raise InputError(Reason.UNSUPPORTED, detail)
    return place


def checked_word(word: str) -> str:
    if not isinstance(word, str):
        detail = f"{word!r} is not a target. Give a pane or a name, as a string."
        raise InputError(Reason.BAD_TARGET, detail)
    return word
