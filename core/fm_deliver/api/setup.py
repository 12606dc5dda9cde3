"""The user's config, plugins and journal, loaded once for a command or a `Pane`."""

import os
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from fm_deliver.plugin.config_file import read_config
from fm_deliver.plugin.folders import config_folder, state_folder
from fm_deliver.plugin.installed import installed_plugins
from fm_deliver.plugin.registry import Registry

if TYPE_CHECKING:
    from fm_deliver.delivery.journal import Journal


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
        folder = Path(config).absolute() if config else config_folder()
        self.state = Path(state).absolute() if state else state_folder()
        self.config = read_config(folder)
        disabled = self.config.plugins.disabled
        plugins = [plugin for plugin in installed_plugins() if plugin[0] not in disabled]
        self.registry = Registry(plugins, folder / "harnesses", self.config.plugins.timeout)

    @cached_property
    def journal(self) -> "Journal":
        from fm_deliver.delivery.database import Database
        from fm_deliver.delivery.journal import Journal
        from fm_deliver.delivery.pruning import prune_a_little

        upkeep = partial(prune_a_little, keep_days=self.config.journal.keep_days)
        return Journal(Database(self.state, upkeep=upkeep))
