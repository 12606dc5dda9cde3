"""The installed plugins, and what they offer. One that is broken is named and skipped."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import pluggy
from msgspec import Struct

from fm_deliver.model.backend import Backend, BackendSpec
from fm_deliver.model.errors import ConfigError, InputError, PluginError
from fm_deliver.model.harness import Harness
from fm_deliver.model.reasons import Reason
from fm_deliver.plugin import hooks
from fm_deliver.plugin.harness_files import Table, overlay, read_harness_table, to_harness


class Problem(Struct, frozen=True):
    plugin: str
    detail: str


def installed_plugins() -> list[tuple[str, str]]:
    """The name and module of each entry point."""
    from importlib.metadata import entry_points

    return [(point.name, point.module) for point in entry_points(group=hooks.PROJECT)]


class Registry:
    def __init__(self, plugins: Iterable[tuple[str, str]], overrides: Path | None = None) -> None:
        self.problems: list[Problem] = []
        self.origins: dict[tuple[str, str], str] = {}
        """The plugin or override file behind each ("backend" or "harness", name)."""
        self._overrides = overrides
        self._manager = pluggy.PluginManager(hooks.PROJECT)
        self._manager.add_hookspecs(hooks)
        for name, module in plugins:
            self._register(name, module)

    @cached_property
    def backends(self) -> Mapping[str, BackendSpec]:
        specs = {}
        for plugin, spec in self._offers("register_backends"):
            if self._claim("backend", spec.name, plugin):
                specs[spec.name] = spec
        return specs

    @cached_property
    def harnesses(self) -> Mapping[str, Harness]:
        tables: dict[str, Table] = {}
        harnesses = {}
        for plugin, path in self._harness_files():
            try:
                table = read_harness_table(path)
                harness = to_harness(table, path)
            except ConfigError as error:
                self.problems.append(Problem(plugin, error.detail))
                continue
            if self._claim("harness", harness.name, plugin):
                tables[harness.name], harnesses[harness.name] = table, harness
        for path in _toml_files(self._overrides) if self._overrides else ():
            override = read_harness_table(path)
            name = str(override["name"])
            tables[name] = overlay(tables.get(name, {}), override)
            harnesses[name] = to_harness(tables[name], path)
            self.origins["harness", name] = str(path)
        return harnesses

    def harness(self, name: str) -> Harness:
        if name not in self.harnesses:
            known = ", ".join(sorted(self.harnesses))
            raise InputError(
                Reason.UNKNOWN_HARNESS, f"There is no harness {name!r}. Use one of: {known}."
            )
        return self.harnesses[name]

    def backend(self, name: str, server: str | None = None) -> Backend:
        module, _, attribute = self.backends[name].load.partition(":")
        try:
            backend_class: type[Backend] = getattr(import_module(module), attribute)
        except Exception as error:
            raise PluginError(
                Reason.BAD_PLUGIN, f"The backend {name} failed to load: {error!r}. Reinstall it."
            ) from error
        return backend_class(server)

    def _register(self, name: str, module: str) -> None:
        try:
            self._manager.register(import_module(module), name)
        except Exception as error:
            self.problems.append(Problem(name, f"It failed to load: {error!r}."))

    def _offers(self, hook: str) -> list[tuple[str, Any]]:
        offers = []
        for implementation in getattr(self._manager.hook, hook).get_hookimpls():
            plugin = implementation.plugin_name
            try:
                offers += [(plugin, offer) for offer in implementation.function()]
            except Exception as error:
                self.problems.append(Problem(plugin, f"{hook} raised {error!r}."))
        return offers

    def _harness_files(self) -> list[tuple[str, Path]]:
        files = [(plugin, Path(path)) for plugin, path in self._offers("register_harnesses")]
        for plugin, module in self._manager.list_name_plugin():
            if isinstance(module, ModuleType) and not hasattr(module, "register_harnesses"):
                for folder in getattr(module, "__path__", ()):
                    files += [(plugin, path) for path in _toml_files(Path(folder))]
        return files

    def _claim(self, kind: str, name: str, plugin: str) -> bool:
        if owner := self.origins.get((kind, name)):
            self.problems.append(Problem(plugin, f"{owner} already has the {kind} {name!r}."))
            return False
        self.origins[kind, name] = plugin
        return True


def _toml_files(folder: Path) -> list[Path]:
    # Editors and macOS leave hidden companions such as `.#a.toml` and `._a.toml`.
    return sorted(folder.glob("[!.]*.toml"))
