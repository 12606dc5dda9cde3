"""The user's config, plugins and journal, loaded once for a command or a `Pane`."""

import os
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from fm_deliver import journal
from fm_deliver.plugin.files import config_folder, read_config, state_folder

if TYPE_CHECKING:
    from fm_deliver.journal.messages import Journal
    from fm_deliver.plugin.registry import Problem, Registry


class Setup:
    """The config, the plugins and the journal. Pass one as `setup=` to load them once for many
    calls. `Setup(config=..., state=...)` takes other folders than the user's own."""

    def __init__(
        self,
        *,
        config: str | os.PathLike[str] | None = None,
        state: str | os.PathLike[str] | None = None,
    ) -> None:
        """The folders default to the user's own."""
        self.config_folder = Path(config).absolute() if config else config_folder()
        self.state = Path(state).absolute() if state else state_folder()
        self.config = read_config(self.config_folder)
        self.check_host: Callable[[str], None] | None = None
        """May refuse a host, however a target has led to it."""
        self._loading = threading.RLock()
        self._registry: Registry | None = None
        self._journal: Journal | None = None

    @property
    def registry(self) -> "Registry":
        """Loaded at first use, since a request to another host needs no plugins."""
        from fm_deliver.plugin.registry import installed_registry

        with self._loading:
            self._registry = self._registry or installed_registry(
                self.config.plugins, self.config_folder
            )
            return self._registry

    @property
    def journal(self) -> "Journal":
        with self._loading:
            if self._journal is None:
                days = self.config.journal.keep_days
                upkeep = partial(journal.pruning.prune_a_little, keep_days=days)
                database = journal.database.Database(self.state, upkeep=upkeep)
                self._journal = journal.messages.Journal(database)
            return self._journal


def skipped_plugins(setup: Setup) -> "list[Problem]":
    return list(dict.fromkeys(setup._registry.problems)) if setup._registry else []
