"""The user's folders and files: where they are, and reading them."""

import fcntl
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from fm_deliver.model.config import Config, HostConfig
from fm_deliver.model.durations import seconds_in
from fm_deliver.model.errors import ConfigError, InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.plugin.cache import own_folder, remembered

Table = dict[str, Any]


def config_folder() -> Path:
    return own_folder("XDG_CONFIG_HOME", ".config")


def state_folder() -> Path:
    return own_folder("XDG_STATE_HOME", ".local/state")


def read_bytes(path: str | os.PathLike[str], limit: int) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(limit)
    except OSError as error:
        raise InputError(
            Reason.BAD_FILE, f"Can't read {path or repr(path)}: {error.strerror}. Check the path."
        ) from error


def anchored(path: str | os.PathLike[str]) -> str:
    """`path` from the root. The current directory may have been deleted."""
    try:
        return os.fspath(path) if os.path.isabs(path) else os.path.join(os.getcwd(), path)
    except OSError as error:
        raise InputError(
            Reason.BAD_FILE,
            f"Can't use the current directory: {error.strerror}. Change to another.",
        ) from error


def sync(descriptor: int) -> None:
    """On macOS a plain fsync stops at the drive's cache, and not every file system goes further."""
    os.fsync(descriptor)
    if full := getattr(fcntl, "F_FULLFSYNC", None):
        with suppress(OSError):
            fcntl.fcntl(descriptor, full)


def read_toml(path: Path) -> Table:
    try:
        text = path.read_text(encoding="utf-8-sig")
        return remembered(f"table {path}", text, lambda: _parsed(text))
    except (OSError, ValueError, RecursionError) as error:
        raise malformed(path, error) from error


def malformed(path: Path, error: Exception) -> ConfigError:
    return ConfigError(Reason.BAD_CONFIG, f"{path}: {str(error).rstrip('.')}. Fix or remove it.")


def unreadable(path: Path, error: OSError) -> ConfigError:
    return ConfigError(
        Reason.BAD_CONFIG,
        f"Can't read {path}: {error.strerror}. Fix that, or point XDG_CONFIG_HOME at another "
        "folder.",
    )


def _parsed(text: str) -> Table:
    import tomllib

    return tomllib.loads(text)


def read_config(folder: Path) -> Config:
    path = folder / "config.toml"
    try:
        path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return Config()
    except OSError as error:
        raise unreadable(path, error) from error
    try:
        return msgspec.convert(_in_seconds(read_toml(path), Config()), Config)
    except msgspec.ValidationError as error:
        raise malformed(path, error) from error


def _in_seconds(value: object, default: object) -> object:
    """Where the default is a number, text such as `5m` stands for one."""
    if isinstance(value, dict):
        other = HostConfig() if isinstance(default, dict) else None
        return {
            key: each
            if key == "keep_days"
            else _in_seconds(each, other or getattr(default, key, None))
            for key, each in value.items()
        }
    is_limit = isinstance(value, str) and isinstance(default, int | float)
    seconds = seconds_in(str(value)) if is_limit else None
    return value if seconds is None else seconds


def try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
