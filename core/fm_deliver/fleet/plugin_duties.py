"""What plugins add to `watch`. One that breaks is named, and the watch goes on without it."""

import time
from collections.abc import Callable

from fm_deliver.api import aliases
from fm_deliver.api.setup import Setup
from fm_deliver.delivery import events
from fm_deliver.delivery.endpoint import Endpoint, Look
from fm_deliver.model.duty import Duty
from fm_deliver.model.errors import JournalError
from fm_deliver.model.event import Event
from fm_deliver.model.reasons import Reason
from fm_deliver.plugin.calls import FAULTS, described
from fm_deliver.plugin.registry import Registry

_EXCUSE_SECONDS = 1


def plugin_duties(setup: Setup, *, once: bool) -> list[Duty]:
    offers: dict[str, list[Duty]] = setup.registry.ask(
        "register_duties", list, setup=setup, once=once
    )
    return [_Guarded(setup, plugin, duty) for plugin, own in offers.items() for duty in own]


class _Guarded:
    def __init__(self, setup: Setup, plugin: str, duty: Duty) -> None:
        self._setup, self._plugin, self._duty = setup, plugin, duty
        self._broken = False

    def tick(self) -> None:
        if not self._broken:
            self._run(lambda: self._duty.tick())

    def finish(self) -> None:
        self._run(lambda: self._duty.finish())

    def _run(self, step: Callable[[], None]) -> None:
        try:
            step()
        except JournalError:
            raise
        except FAULTS as fault:
            self._broken = True
            what = described(fault, quoting=False)
            self._setup.registry.skip(self._plugin, f"Its duty {what}")
            # Skipped plugins are named as a command ends, and a watch may run for weeks.
            detail = f"A duty of the plugin {self._plugin} {what}. Mend that and restart `watch`."
            event = Event(kind="duty_failed", reason=Reason.BAD_PLUGIN, detail=detail)
            events.record(self._setup.journal, event)


class AliasExcuse:
    """A pane is asked about on every round, so an excuse stands for a second. A refusal is new."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._excused: frozenset[str] = frozenset()
        self._until = 0.0

    def __call__(self, endpoint: Endpoint, look: Look) -> bool:
        if endpoint.key in self._excused and time.monotonic() < self._until:
            return True
        excused = filter(self._is_excused, aliases.everything(self._registry))
        self._excused = panes = frozenset(aliases.by_pane(self._registry, excused))
        self._until = time.monotonic() + _EXCUSE_SECONDS
        return endpoint.key in panes

    def _is_excused(self, found: aliases.Found) -> bool:
        answers = self._registry.ask("excuse_quiet", bool, found.plugin, name=found.alias.name)
        return any(answers.values())
