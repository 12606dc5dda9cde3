"""The user's registry, kept from call to call. It loads far slower than a screen is read."""

import os
import sys
import time
from pathlib import Path

from fm_deliver.api.setup import Setup
from fm_deliver.plugin.folders import config_folder
from fm_deliver.plugin.harness_files import toml_files
from fm_deliver.plugin.registry import Registry

_TICK_SECONDS = 2
"""The coarsest clock of a file system. Two edits within one tick may leave the same stamp."""

_kept: tuple[object, object, Registry] | None = None


def kept_registry() -> Registry:
    """It is loaded again when the config, a harness file or the set of packages has changed."""
    global _kept
    folder = config_folder()
    try:
        files = [folder / "config.toml", *toml_files(folder / "harnesses")]
        sources = [(path, _content(path)) for path in files], list(map(_stamp, sys.path))
    except OSError:
        return Setup().registry  # It says what is wrong.
    if (kept := _kept) and kept[:2] == (sources, list(map(_stamp, kept[2].sources))):
        return kept[2]
    started = time.time()
    registry = Setup().registry
    # A plugin that failed gets another try at the next call.
    sound = registry.harnesses and not registry.problems
    stamps = list(map(_stamp, registry.sources))
    settled = not any(_was_edited(path, started - _TICK_SECONDS) for path in registry.sources)
    _kept = (sources, stamps, registry) if sound and settled else None
    return registry


def _was_edited(path: Path, since: float) -> bool:
    try:
        return path.is_file() and since <= path.stat().st_ctime <= time.time() + _TICK_SECONDS
    except OSError:
        return True


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def _stamp(path: str | Path) -> tuple[int, ...] | None:
    """Installing or removing a package changes its folder's time, which `import` goes by too."""
    try:
        facts = os.stat(path or ".")
    except OSError:
        return None
    return facts.st_dev, facts.st_ino, facts.st_ctime_ns, facts.st_nlink, facts.st_size
