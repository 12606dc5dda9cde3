"""A pane on another host, reached by a plugin's name for it."""

from contextlib import suppress
from typing import Any

from fm_deliver.api import aliases, starts
from fm_deliver.api.hosts.pane import RemotePane
from fm_deliver.api.setup import Setup
from fm_deliver.model.errors import Error, InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.result import Launched


class AliasedPane(RemotePane):
    """The alias is checked before each request that may write."""

    def __init__(self, setup: Setup, found: aliases.Found, host: str, harness: str | None) -> None:
        super().__init__(host, found.alias.target, aliases.harness_of(found.alias, harness), setup)
        self._registry, self._found = setup.registry, found

    @property
    def harness(self) -> str | None:
        return self._harness

    def _after_relaunch(self, result: Launched, model: str | None) -> Launched:
        result = starts.announce(self._registry, result, model, [self._found])
        with suppress(Error):
            now = aliases.find(self._registry, self._found.alias.name)
            if starts.agent_runs(result) and now and _place(now) == _place(self._found):
                self._found = now
        return result

    def _before(self, operation: str, arguments: dict[str, Any]) -> None:
        if operation in ("send", "ask"):
            self._check_takes_messages()
        self._found.check()
        if operation == "relaunch":
            starts.check_relaunch([self._found], arguments.get("successor"))
            if arguments.get("message") is not None:
                self._check_takes_messages()

    def _check_takes_messages(self) -> None:
        if why := self._found.alias.no_messages:
            raise InputError(Reason.UNSUPPORTED, why)


def _place(found: aliases.Found) -> tuple[str | None, str]:
    return found.alias.host, found.alias.target
