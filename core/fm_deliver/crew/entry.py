"""The hooks. Every command loads this module, so without `FM_HOME` it imports no more of crew."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from fm_deliver import crew
from fm_deliver.plugin import Alias, Duty, Operation, Started, hookimpl

if TYPE_CHECKING:
    from fm_deliver.crew.home import Home
    from fm_deliver.places.setup import Setup


@hookimpl
def find_alias(word: str) -> Alias | None:
    if home := _home():
        return crew.aliases.alias_for(home, word)
    return None


@hookimpl
def list_aliases() -> list[Alias]:
    if home := _home():
        return crew.aliases.all_aliases(home)
    return []


@hookimpl
def agent_started(agent: Started) -> None:
    if agent.names and (home := _home()):
        crew.launch.record_relaunch(home, agent)


@hookimpl
def register_duties(setup: "Setup", once: bool) -> list[Duty]:
    if home := _home():
        return [crew.ringing.Ringing(setup, home, once=once)]
    return []


@hookimpl
def excuse_quiet(name: str) -> bool:
    if home := _home():
        return crew.decisions.is_paused(home, name)
    return False


@hookimpl
def register_operations() -> Mapping[str, Operation]:
    """A request names its own home, since ssh brings no `FM_HOME`."""
    return crew.doorbell.OPERATIONS


def _home() -> "Home | None":
    return crew.home.Home.from_env() if os.environ.get("FM_HOME") else None
