"""The hooks. Every command loads this module, so without `FM_HOME` it imports no more of crew."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from fm_deliver.plugin import Alias, Duty, Operation, Started, hookimpl

if TYPE_CHECKING:
    from fm_deliver.api.setup import Setup
    from fm_deliver.crew.home import Home


@hookimpl
def find_alias(word: str) -> Alias | None:
    if home := _home():
        from fm_deliver.crew.targets import alias_for

        return alias_for(home, word)
    return None


@hookimpl
def list_aliases() -> list[Alias]:
    if home := _home():
        from fm_deliver.crew.targets import all_aliases

        return all_aliases(home)
    return []


@hookimpl
def agent_started(agent: Started) -> None:
    if agent.names and (home := _home()):
        from fm_deliver.crew.lifecycle import record_relaunch

        record_relaunch(home, agent)


@hookimpl
def register_duties(setup: "Setup", once: bool) -> list[Duty]:
    if home := _home():
        from fm_deliver.crew.ringing import Ringing

        return [Ringing(setup, home, once=once)]
    return []


@hookimpl
def excuse_quiet(name: str) -> bool:
    if home := _home():
        from fm_deliver.crew.status import is_paused

        return is_paused(home, name)
    return False


@hookimpl
def register_operations() -> Mapping[str, Operation]:
    """A request names its own home, since ssh brings no `FM_HOME`."""
    from fm_deliver.crew.remote import OPERATIONS

    return OPERATIONS


def _home() -> "Home | None":
    if not os.environ.get("FM_HOME"):
        return None
    from fm_deliver.crew.home import Home

    return Home.from_env()
