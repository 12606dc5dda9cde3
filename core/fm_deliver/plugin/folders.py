"""Where the user's config, state and cache are."""

import os
from pathlib import Path


def config_folder() -> Path:
    return _xdg("XDG_CONFIG_HOME", ".config")


def state_folder() -> Path:
    return _xdg("XDG_STATE_HOME", ".local/state")


def cache_folder() -> Path:
    return _xdg("XDG_CACHE_HOME", ".cache")


def _xdg(variable: str, default: str) -> Path:
    base = Path(os.environ.get(variable, ""))
    # The XDG specification has a relative path ignored.
    return (base if base.is_absolute() else Path.home() / default) / "fm-deliver"
