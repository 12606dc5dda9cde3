"""Reading a TOML file, and saying what is wrong with one."""

from pathlib import Path
from typing import Any

from fm_deliver.model.errors import ConfigError
from fm_deliver.model.reasons import Reason
from fm_deliver.plugin.cache import remembered

Table = dict[str, Any]


def read_toml(path: Path) -> Table:
    try:
        text = path.read_text(encoding="utf-8-sig")
        return remembered(f"table {path}", text, lambda: _parsed(text))
    except (OSError, ValueError, RecursionError) as error:
        raise malformed(path, error) from error


def malformed(path: Path, error: Exception) -> ConfigError:
    return ConfigError(Reason.BAD_CONFIG, f"{path}: {str(error).rstrip('.')}. Mend or remove it.")


def unreadable(path: Path, error: OSError) -> ConfigError:
    return ConfigError(
        Reason.BAD_CONFIG,
        f"Can't read {path}: {error.strerror}. "
        "Mend that, or point XDG_CONFIG_HOME at another folder.",
    )


def _parsed(text: str) -> Table:
    import tomllib

    return tomllib.loads(text)
