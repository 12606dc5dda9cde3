"""Codex's daemon holds every log open. A pane's title, `NAME | PROJECT`, says which is whose."""

import json
import re
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

_LONGEST_NAME = 48
_CUT = "..."
_SPINNER = re.compile(r"^[⠁-⣿] ")


def loaded_threads(home: Path) -> list[str]:
    return [lock.stem for lock in home.glob("thread-writer-locks/*-*.lock")]


def names_of(home: Path, threads: Collection[str]) -> dict[str, list[str]]:
    """Earlier names too, since a title changes a moment before or after the index."""
    names = defaultdict(list)
    with suppress(FileNotFoundError), open(home / "session_index.jsonl", "rb") as index:
        for line in index:
            if any(thread.encode() in line for thread in threads):
                with suppress(ValueError, KeyError):
                    entry = json.loads(line)
                    names[entry["id"]].append(entry["thread_name"])
    return names


def shows(title: str, name: str) -> bool:
    name = " ".join(name.split())
    if len(name) > _LONGEST_NAME:
        name = name[: _LONGEST_NAME - len(_CUT)] + _CUT
    return bool(name) and f" | {name} | " in f" | {_SPINNER.sub('', title)}"
