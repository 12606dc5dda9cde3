"""Starting takes longer than sending, so a new import on these paths has to be a decision."""

import subprocess
import sys
from fnmatch import fnmatchcase

import pytest

from fm_deliver.plugin.installed import built_in_plugins, installed_plugins
from fm_deliver.plugin.registry import Registry
from tests.support.command import EXECUTABLE
from tests.support.sshd import HOST, Sshd

LIBRARIES = "atexit, click, contextvars, gc, locale, msgspec, pathlib, subprocess, zlib"
LIBRARIES += ", encodings.utf_8_sig"
if sys.platform != "linux":
    LIBRARIES += ", ctypes, psutil, tempfile"
LIBRARIES += ", hashlib, shlex"
STARTING = {
    "libraries": LIBRARIES,
    "fm_deliver": "api cli control crew fleet journal model places plugin remote sending",
    "fm_deliver.api": "pane",
    "fm_deliver.cli": "ctrl_c options output root sections",
    "fm_deliver.model": "*_rules config durations errors extensions hints obstacles reading "
    "reasons receipt request result rules",
    "fm_deliver.places": "find setup waiting",
    "fm_deliver.plugin": "cache files",
    "fm_deliver.remote": "operations",
}
LOOKING = {
    "libraries": "termios, pluggy, unicodedata",
    "fm_deliver": "composer* delivery screen testing turns",
    "fm_deliver.delivery": "echo",
    "fm_deliver.model": "backend capture harness keys session_log target",
    "fm_deliver.places": "aliases endpoint targets",
    "fm_deliver.plugin": "calls guard harness_files hooks installed processes programs registry",
    "fm_deliver.screen": "debris graphemes grid style",
    "fm_deliver.turns": "tracker",
    "fm_deliver_tmux": "*",
}
if sys.platform != "linux":
    LOOKING["fm_deliver.plugin"] += " process_table"
STATE = {"libraries": LIBRARIES, "fm_deliver.cli": "screens"}
SEND = {
    "libraries": "sqlite3",
    "fm_deliver.cli": "send",
    "fm_deliver.delivery": "commands details erasure exactness machine message mixed progress "
    "proof sight transitions",
    "fm_deliver.journal": "database events marks messages pruning schema",
    "fm_deliver.model": "event",
    "fm_deliver.places": "locks",
    "fm_deliver.sending": "driver past_draft send",
    "fm_deliver.turns": "binding witness",
}
SEND_TO_HOST = {
    "libraries": "binascii, json",
    "fm_deliver": "turns",
    "fm_deliver.cli": "send",
    "fm_deliver.remote": "host ssh wire",
}
READING_LOGS = "datetime, glob, json, sqlite3"
AT_EXIT = "import atexit, sys; atexit.register(lambda: print(*sys.modules))\n"
# As the installed script does it.
COMMAND = "import re; from fm_deliver.cli import main; main()"


def loaded_by(code, *args):
    argv = [sys.executable, "-c", AT_EXIT + code, *args]
    done = subprocess.run(argv, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return set(done.stdout.splitlines()[-1].split())


def needless(args, *needs):
    """What a command loads beyond `needs`, once an earlier one has filled the cache."""
    subprocess.run([EXECUTABLE, *args], capture_output=True, check=True, timeout=120)
    allowed = {"fm_deliver", *(module for _, module in installed_plugins())}
    allowed |= loaded_by("import " + ", ".join(need["libraries"] for need in needs))
    patterns = [
        f"{package}.{name}"
        for need in needs
        for package, names in need.items()
        if package != "libraries"
        for name in names.split()
    ]
    others = loaded_by(COMMAND, *args) - allowed
    return sorted(name for name in others if not any(fnmatchcase(name, p) for p in patterns))


def test_state_loads_only_what_it_needs(tmux_target):
    assert needless(["state", tmux_target], STARTING, LOOKING, STATE) == []


def test_send_loads_only_what_it_needs(tmux_target):
    assert needless(["send", tmux_target, "hello"], STARTING, LOOKING, SEND) == []


def test_the_log_readers_load_only_what_they_need():
    """A send to a real agent loads its reader, and one to the practice agent loads none."""
    harnesses = Registry(built_in_plugins()).harnesses.values()
    readers = {each.log.reader.partition(":")[0] for each in harnesses if each.log.reader}
    allowed = loaded_by(f"import {LIBRARIES}, {LOOKING['libraries']}, {READING_LOGS}")
    others = loaded_by(f"import {', '.join(readers)}") - allowed
    assert [name for name in sorted(others) if not name.startswith("fm_deliver")] == []


@pytest.mark.ssh
def test_a_send_to_another_host_loads_only_what_it_needs(tmux_target, config_folder, monkeypatch):
    (config_folder / "config.toml").write_text(f"hosts.{HOST}.timeout = 100")
    with Sshd() as sshd:
        for name, value in sshd.client_env.items():
            monkeypatch.setenv(name, value)
        assert (
            needless(["send", "--host", HOST, tmux_target, "hello"], STARTING, SEND_TO_HOST) == []
        )
