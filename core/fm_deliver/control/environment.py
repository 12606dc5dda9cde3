"""The environment that a new agent gets."""

import re
from collections.abc import Mapping

from fm_deliver.plugin.registry import Registry

LAUNCH_MARK = "FM_DELIVER_LAUNCH"

_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_OF_THE_TERMINAL = ("TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "COLUMNS", "LINES", "GPG_TTY")
_OF_THE_SHELL = ("PWD", "OLDPWD", "SHLVL", "_", "SHELLOPTS", "BASHOPTS", "UID", "EUID", "PPID")


def environment_of(pid: int | None) -> dict[str, str]:
    """Empty if it can't be read."""
    import psutil

    try:
        return dict(psutil.Process(pid).environ()) if pid else {}
    except (psutil.Error, OSError):
        return {}


def agent_markers(registry: Registry) -> list[str]:
    """The variables that tell a program that it is some agent's child."""
    listed = (name for each in registry.harnesses.values() for name in each.launch.markers)
    return sorted(filter(_VARIABLE.fullmatch, listed))


def inheritable(env: Mapping[str, str], registry: Registry) -> dict[str, str]:
    """Without what describes the pane, the shell or the agent that `env` comes from."""
    dropped = {LAUNCH_MARK, *_OF_THE_TERMINAL, *_OF_THE_SHELL, *agent_markers(registry)}
    # A multiplexer names its variables alike, and sets them afresh in each pane.
    families = {name.split("_")[0] for spec in registry.backends.values() for name in spec.markers}
    return {
        name: value
        for name, value in env.items()
        if _VARIABLE.fullmatch(name) and name not in dropped and name.split("_")[0] not in families
    }
