"""The user's registry, kept from call to call. It loads far slower than a screen is read."""

import os
import sys
from pathlib import Path

from fm_deliver.api.setup import Setup
from fm_deliver.plugin.folders import config_folder
from fm_deliver.plugin.harness_files import toml_files
from fm_deliver.plugin.registry import Registry

_kept: tuple[object, Registry] | None = None


def kept_registry() -> Registry:
    """It is loaded again when the config, an override or the set of packages has changed."""
    global _kept
    folder = config_folder()
    try:
        files = [folder / "config.toml", *toml_files(folder / "harnesses")]
        sources = [(path, _content(path)) for path in files], list(map(_stamp, sys.path))
    except OSError:
        return Setup().registry  # It says what is wrong.
    if (kept := _kept) and kept[0] == sources:
        return kept[1]
    registry = Setup().registry
    # A plugin that failed gets another try at the next call.
    _kept = (sources, registry) if registry.harnesses and not registry.problems else None
    return registry


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def _stamp(folder: str) -> tuple[int, ...] | None:
    """Installing or removing a package changes its folder's time, which `import` goes by too."""
    try:
        facts = os.stat(folder or ".")
    except OSError:
        return None
    return facts.st_dev, facts.st_ino, facts.st_mtime_ns, facts.st_nlink
