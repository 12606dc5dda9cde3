"""Reading harness files, and laying a user's override over a plugin's file."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

import msgspec

from fm_deliver.model.errors import InputError
from fm_deliver.model.harness import Harness
from fm_deliver.model.keys import parse_key
from fm_deliver.model.rules import Pattern
from fm_deliver.plugin.cache import remembered
from fm_deliver.plugin.files import Table, malformed, read_toml, unreadable

_IDENTITY = ("name", "title", "checked", "program", "process")


def toml_files(folder: Path) -> list[Path]:
    try:
        names = os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise unreadable(folder, error) from error
    # Editors and macOS leave hidden companions such as `.#a.toml` and `._a.toml`.
    return [folder / name for name in sorted(names) if name.endswith(".toml") and name[0] != "."]


def read_harness_table(path: Path) -> Table:
    return {"name": path.stem} | read_toml(path)


def overlay(base: Table, override: Table) -> Table:
    """Tables merge key by key, and `false` in place of one removes it. Other values replace."""
    merged = dict(base)
    for key, value in override.items():
        if isinstance(base.get(key), dict) and isinstance(value, dict):
            merged[key] = overlay(base[key], value)
        elif isinstance(base.get(key), dict) and value is False:
            del merged[key]
        else:
            merged[key] = value
    return merged


def inherited(table: Table, others: Mapping[str, Table], path: Path) -> Table:
    """`table` laid over the one of `others` that it extends, and so on."""
    if (parent := table.get("extends")) is None:
        return table
    rest = {name: each for name, each in others.items() if name != table["name"]}
    if not isinstance(parent, str) or parent not in rest:
        why = f"`extends` names {parent!r}, which is no other harness, or extends this one"
        raise malformed(path, ValueError(why))
    base = inherited(rest[parent], rest, path)
    return overlay({key: base[key] for key in base if key not in _IDENTITY}, table)


def to_harness(table: Table, path: Path) -> Harness:
    """Check everything, patterns included, so that no mistake surfaces in the middle of a send."""
    sources: list[str] = []

    def noted_pattern(kind: type, source: object) -> Pattern:
        pattern = _pattern(kind, source)
        sources.append(pattern.source)
        return pattern

    def check_patterns() -> None:
        strips = harness.paste.strips
        # Few messages need it, and those compile it before anything is written.
        slow = strips and strips.names_properties
        checked = {**table, "paste": {**table["paste"], "strips": None}} if slow else table
        msgspec.convert(checked, Harness, dec_hook=_checked_pattern)

    try:
        harness = msgspec.convert(table, Harness, dec_hook=noted_pattern)
        remembered(f"patterns {path}", sources, check_patterns)
        parse_key(harness.submit.key)
        parse_key(harness.submit.command_key)
    except (msgspec.ValidationError, InputError) as error:
        raise malformed(path, error) from error
    return harness


def _pattern(kind: type, source: object) -> Pattern:
    if kind is not Pattern or not isinstance(source, str):
        raise TypeError("Expected a pattern, as a string")
    return Pattern(source)


def _checked_pattern(kind: type, source: object) -> Pattern:
    pattern = _pattern(kind, source)
    try:
        pattern.compiled  # noqa: B018 - compiling is the check
    except re.error as error:
        raise ValueError(f"Bad pattern ({error})") from error
    return pattern
