"""Reading the user's config."""

from pathlib import Path

import msgspec

from fm_deliver.model.config import Config
from fm_deliver.plugin.harness_files import malformed, read_toml


def read_config(folder: Path) -> Config:
    path = folder / "config.toml"
    if not path.exists():
        return Config()
    try:
        return msgspec.convert(read_toml(path), Config)
    except msgspec.ValidationError as error:
        raise malformed(path, error) from error
