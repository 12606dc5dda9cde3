"""The installed plugins, and what they offer. One that is broken is named and skipped."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import pluggy
from msgspec import Struct

from fm_deliver.model.backend import Backend, BackendSpec
from fm_deliver.model.config import PluginsConfig
from fm_deliver.model.errors import BackendError, ConfigError, Error, InputError, PluginError
from fm_deliver.model.harness import Harness
from fm_deliver.model.reasons import Reason
from fm_deliver.plugin import hooks
from fm_deliver.plugin.calls import FAULTS, Call, described
from fm_deliver.plugin.files import Table
from fm_deliver.plugin.guard import Guarded, remedy, typed
from fm_deliver.plugin.harness_files import (
    inherited,
    overlay,
    read_harness_table,
    to_harness,
    toml_files,
)
from fm_deliver.plugin.installed import installed_plugins

Offer = TypeVar("Offer")

_HOOKS = {name for name, value in vars(hooks).items() if hasattr(value, f"{hooks.PROJECT}_spec")}
_MAY_REFUSE = ("find_alias", "agent_started")


class Problem(Struct, frozen=True):
    plugin: str
    detail: str


class _Manager(pluggy.PluginManager):
    def parse_hookimpl_opts(self, plugin: object, name: str) -> pluggy.HookimplOpts | None:
        """pluggy's search is slow, and most of an entry module's names are Python's own."""
        return None if name.startswith("__") else super().parse_hookimpl_opts(plugin, name)


class Registry:
    def __init__(
        self,
        plugins: Iterable[tuple[str, str]],
        overrides: Path | None = None,
        timeout: float = PluginsConfig().timeout,
    ) -> None:
        """`timeout` is the seconds that a plugin has for an import or a hook."""
        self.problems: list[Problem] = []
        self.origins: dict[tuple[str, str], str] = {}
        """The plugin or override file behind each ("backend" or "harness", name)."""
        self.sources: list[Path] = []
        """The plugins' harness files that have been read, and the folders that were searched."""
        self._overrides, self._timeout = overrides, timeout
        self._manager = _Manager(hooks.PROJECT)
        self._manager.add_hookspecs(hooks)
        self._broken: set[tuple[str, str]] = set()
        self._modules: dict[str, ModuleType] = {}
        for name, module in plugins:
            if refusal := self._register(name, module):
                self.skip(name, refusal)

    @property
    def plugin_names(self) -> list[str]:
        return list(self._modules)

    @cached_property
    def backends(self) -> Mapping[str, BackendSpec]:
        specs = {}
        for plugin in self._modules:
            for spec in self._offers(plugin, "register_backends", _checked_spec) or ():
                if self._claim("backend", spec.name, plugin):
                    specs[spec.name] = spec
        return specs

    @cached_property
    def clients(self) -> frozenset[str]:
        return frozenset(name for spec in self.backends.values() for name in spec.clients)

    @cached_property
    def harnesses(self) -> Mapping[str, Harness]:
        """With the user's overrides. A malformed one is an error, since it was meant to apply."""
        tables = {name: table for name, (table, _) in self._offered.items()}
        harnesses = self.harnesses_as_offered()
        changed = []
        for path in toml_files(self._overrides) if self._overrides else ():
            override = read_harness_table(path)
            name = str(override["name"])
            tables[name] = overlay(tables.get(name, {}), override)
            changed.append((name, path))
        # What a plugin offers has what it inherits already.
        for name in self._offered:
            tables[name] = tables[name] | {"extends": None}
        for name, path in changed:
            harnesses[name] = to_harness(inherited(tables[name], tables, path), path)
            self.origins["harness", name] = str(path)
        return harnesses

    def harnesses_as_offered(self) -> dict[str, Harness]:
        return {name: harness for name, (_, harness) in self._offered.items()}

    def harness(self, name: str) -> Harness:
        if name not in self.harnesses:
            known = ", ".join(sorted(self.harnesses))
            raise InputError(
                Reason.UNKNOWN_HARNESS, f"There is no harness {name!r}. Use one of: {known}."
            )
        return self.harnesses[name]

    def backend(self, name: str, server: str | None = None) -> Backend:
        module, _, attribute = self.backends[name].load.partition(":")
        plugin = self.origins["backend", name]

        def load() -> Backend:
            backend = getattr(import_module(module), attribute)(server)
            if not isinstance(backend, Backend):
                raise TypeError(f"{attribute} is not a subclass of Backend")
            return Guarded(backend, name, plugin)

        try:
            return Call(load).result(self._timeout)
        except (BackendError, InputError):
            raise
        except FAULTS as fault:
            detail = f"The backend {name} {described(fault)} as it loaded. {remedy(plugin)}"
            raise PluginError(Reason.BAD_PLUGIN, detail) from fault

    def ask(
        self, hook: str, check: Callable[[Any], Offer], only: str | None = None, /, **given: object
    ) -> dict[str, Offer]:
        """Each plugin's answer, unless it is None. An `Error` is a plugin's way to refuse.

        A hook that fails in any other way is noted, and not called again.
        """
        answers = {}
        for each in getattr(self._manager.hook, hook).get_hookimpls():
            plugin = each.plugin_name
            usable = plugin in self._modules and (plugin, hook) not in self._broken
            if not usable or only not in (None, plugin):
                continue
            function = partial(each.function, *(given[name] for name in each.argnames))
            try:
                answer = Call(partial(_checked, function, check)).result(self._timeout)
            except FAULTS as fault:
                if isinstance(fault, Error) and hook in _MAY_REFUSE:
                    raise
                self._broken.add((plugin, hook))
                self.skip(plugin, f"Its {hook} {described(fault)}")
                continue
            if answer is not None:
                answers[plugin] = answer
        return answers

    def having(self, hook: str) -> list[str]:
        return [each.plugin_name for each in getattr(self._manager.hook, hook).get_hookimpls()]

    def pass_over(self, backend: str, detail: str) -> None:
        """Note that a backend broke its contract, and that the work went on without it."""
        self.problems.append(Problem(self.origins["backend", backend], detail))

    @cached_property
    def _offered(self) -> Mapping[str, tuple[Table, Harness]]:
        files = []
        for plugin in self._modules:
            for path in self._harness_files(plugin):
                self.sources.append(path)
                try:
                    files.append((plugin, path, read_harness_table(path)))
                except ConfigError as error:
                    self.problems.append(Problem(plugin, error.detail))
        tables = {str(table["name"]): table for _, _, table in reversed(files)}
        offered = {}
        for plugin, path, own in files:
            try:
                table = inherited(own, tables, path)
                harness = to_harness(table, path)
            except ConfigError as error:
                self.problems.append(Problem(plugin, error.detail))
                continue
            if self._claim("harness", harness.name, plugin):
                offered[harness.name] = table, harness
        return offered

    def _register(self, name: str, path: str) -> str | None:
        """Take a plugin in, or say why not."""
        if name in self._modules:
            return f"{path} has the name of {self._modules[name].__name__}"
        try:
            module = Call(partial(import_module, path)).result(self._timeout)
            if (wanted := vars(module).get("API_VERSION", 1)) != hooks.API_VERSION:
                return f"It wants plugin API {wanted!r}, and this is API {hooks.API_VERSION}"
            self._manager.register(module, name)
        except FAULTS as fault:
            return f"It {described(fault)} as it loaded"
        marked = {caller.name for caller in self._manager.get_hookcallers(module) or ()}
        if unknown := marked - _HOOKS:
            return f"There is no hook {min(unknown)}"
        if unmarked := (_HOOKS - marked).intersection(vars(module)):
            return f"Its {min(unmarked)} lacks @hookimpl"
        self._modules[name] = module
        return None

    def _offers(self, plugin: str, hook: str, check: Callable[[Any], Offer]) -> list[Offer] | None:
        """None if the plugin lacks the hook."""
        implementations = getattr(self._manager.hook, hook).get_hookimpls()
        own = [each.function for each in implementations if each.plugin_name == plugin]
        if not own:
            return None
        try:
            call = Call(lambda: [check(offer) for function in own for offer in function()])
            return call.result(self._timeout)
        except FAULTS as fault:
            self.skip(plugin, f"Its {hook} {described(fault)}")
            return []

    def _harness_files(self, plugin: str) -> list[Path]:
        if (named := self._offers(plugin, "register_harnesses", Path)) is not None:
            return named
        folders = list(map(Path, vars(self._modules[plugin]).get("__path__", ())))
        self.sources += folders
        try:
            return [path for folder in folders for path in toml_files(folder)]
        except ConfigError as error:
            self.problems.append(Problem(plugin, error.detail))
            return []

    def _claim(self, kind: str, name: str, plugin: str) -> bool:
        if owner := self.origins.get((kind, name)):
            self.skip(plugin, f"The plugin {owner} already has the {kind} {name!r}")
            return False
        self.origins[kind, name] = plugin
        return True

    def skip(self, plugin: str, why: str) -> None:
        self.problems.append(Problem(plugin, f"{why}. {remedy(plugin)}"))


def _checked(function: Callable[[], object], check: Callable[[Any], Offer]) -> Offer | None:
    answer = function()
    return None if answer is None else check(answer)


def _checked_spec(offer: BackendSpec) -> BackendSpec:
    spec = typed(offer, BackendSpec)
    if not re.fullmatch(r"[\w.-]+", spec.name):
        raise ValueError(f"The backend name {spec.name!r} can't be used in a target")
    return spec


def installed_registry(config: PluginsConfig, folder: Path) -> Registry:
    plugins = [plugin for plugin in installed_plugins() if plugin[0] not in config.disabled]
    return Registry(plugins, folder / "harnesses", config.timeout)
