"""Every copy of a program on PATH, and its version."""

import os
import re
import shutil
from collections.abc import Sequence

from msgspec import Struct

from fm_deliver.model.errors import BackendError
from fm_deliver.plugin.programs import run_program

_VERSION = re.compile(r"\d+(?:\.\d+)+[a-z]?(?:\+\w+)?")
_VERSION_SECONDS = 15


class Copy(Struct, frozen=True, kw_only=True):
    path: str
    version: str | None = None


def copies_on_path(names: Sequence[str], version_args: Sequence[str]) -> list[Copy]:
    """In the order of PATH. Links to one file count once. With no `version_args`, none is run."""
    paths: dict[str, str] = {}
    # A relative folder would have us run whatever the current one holds.
    for folder in filter(os.path.isabs, os.get_exec_path()):
        for path in filter(None, (shutil.which(name, path=folder) for name in names)):
            paths.setdefault(os.path.realpath(path), path)
    return [
        Copy(path=p, version=_ask(p, version_args) if version_args else None)
        for p in paths.values()
    ]


def version_in(text: str) -> str | None:
    found = _VERSION.search(text)
    return found[0] if found else None


def version_order(version: str) -> list[tuple[int, str]]:
    """A build, after `+`, has no order."""
    parts = re.findall(r"(\d+)([a-z]?)", version.partition("+")[0])
    return [(int(number), letter) for number, letter in parts]


def _ask(path: str, version_args: Sequence[str]) -> str | None:
    try:
        done = run_program([path, *version_args], timeout=_VERSION_SECONDS)
    except BackendError:
        return None
    return None if done.code else version_in(done.stdout) or version_in(done.stderr)
