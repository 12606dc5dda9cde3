"""Which plugins are installed, each as its entry point's name and module.

This reads the installers' `entry_points.txt` files itself, at every start. Importing
`importlib.metadata` and asking it takes about as long as a send does.
"""

import os
import sys
from collections.abc import Iterator

from fm_deliver.plugin.hooks import PROJECT

_SECTION = f"[{PROJECT}]"


def built_in_plugins() -> list[tuple[str, str]]:
    return _plugins_by_project().get(PROJECT, [])


def installed_plugins() -> list[tuple[str, str]]:
    """The first to claim a name keeps it, so the built-in ones lead and the order is fixed."""
    projects = _plugins_by_project()
    own = projects.get(PROJECT, [])
    found = {plugin for plugins in projects.values() for plugin in plugins}
    return own + sorted(found.difference(own))


def _plugins_by_project() -> dict[str, list[tuple[str, str]]]:
    """A project hides its copies further along `sys.path`, as its modules do."""
    projects = {}
    for folder in sys.path:
        try:
            names = os.listdir(folder or ".")
        except OSError:
            continue
        for name in sorted(n for n in names if n.endswith((".dist-info", ".egg-info"))):
            project = name.rpartition(".")[0].partition("-")[0].lower().replace(".", "_")
            if project not in projects:
                projects[project] = list(_declared(f"{folder or '.'}/{name}/entry_points.txt"))
    return projects


def _declared(path: str) -> Iterator[tuple[str, str]]:
    try:
        with open(path, "rb", buffering=0) as file:
            text = file.readall().decode("utf-8-sig", errors="replace")
    except OSError:
        return
    section = ""
    for line in map(str.strip, text.splitlines() if _SECTION in text else ()):
        if line.startswith("["):
            section = line
        elif section == _SECTION and line and not line.startswith(("#", ";")):
            name, _, value = line.partition("=")
            yield name.strip(), value.partition(":")[0].partition("[")[0].strip()
