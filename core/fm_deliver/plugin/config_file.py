"""Reading the user's config."""

from pathlib import Path

import msgspec

from fm_deliver.model.config import Config
from fm_deliver.plugin.toml_file import malformed, read_toml, unreadable


def read_config(folder: Path) -> Config:
    path = folder / "config.toml"
    try:
        path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return Config()
    except OSError as error:
        raise unreadable(path, error) from error
    try:
        return msgspec.convert(read_toml(path), Config)
    except msgspec.ValidationError as error:
        raise malformed(path, error) from error
