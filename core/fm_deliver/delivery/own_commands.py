"""The commands and skills that a user has installed as files."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from glob import iglob
from pathlib import Path

_SKILL_FILE = "SKILL.md"
_DECLARED_NAME = re.compile(rb"^name:[ \t]*[\"']?([\w.-]+)", re.MULTILINE)
_HEAD_BYTES = 4096


def own_commands(globs: Iterable[str], cwd: str | None) -> frozenset[str]:
    """Looks under the home, and under the pane's directory and its parents."""
    project = (Path(cwd), *Path(cwd).parents) if cwd else ()
    names: set[str] = set()
    for pattern in globs:
        for root in (Path("~").expanduser(),) if pattern.startswith("~/") else project:
            # Unlike `Path.glob`, this follows links, which is how dotfiles are often kept.
            for found in iglob(pattern.removeprefix("~/"), root_dir=root, recursive=True):
                names.update(_names_of(root / found))
    return frozenset(names)


def _names_of(path: Path) -> Iterator[str]:
    if path.name != _SKILL_FILE:
        yield path.stem
        return
    yield path.parent.name
    with suppress(OSError), path.open("rb") as skill:
        if declared := _DECLARED_NAME.search(skill.read(_HEAD_BYTES)):
            yield declared[1].decode()
