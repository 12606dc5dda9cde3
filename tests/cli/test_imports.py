"""Starting takes longer than sending, so a new import on these paths has to be a decision."""

import subprocess
import sys
from fnmatch import fnmatchcase

import pytest

from fm_deliver.plugin.installed import installed_plugins
from tests.support.command import EXECUTABLE
from tests.support.sshd import HOST, Sshd

LIBRARIES = "atexit, click, contextvars, gc, locale, msgspec, pathlib, subprocess, zlib"
LIBRARIES += ", encodings.utf_8_sig"
if sys.platform != "linux":
    LIBRARIES += ", psutil, tempfile"
LOOKING = {
    "libraries": f"{LIBRARIES}, pluggy, unicodedata",
    "fm_deliver": "api cli composer* crew delivery model plugin screen testing",
    "fm_deliver.api": "aliases backends pane setup targets",
    "fm_deliver.cli": "ctrl_c options output root",
    "fm_deliver.crew": "entry",
    "fm_deliver.delivery": "echo endpoint",
    "fm_deliver.model": "*_rules alias backend capture config duty errors harness keys operation "
    "pattern reading reasons receipt rules session_log target",
    "fm_deliver.plugin": "cache calls config_file folders guard harness_files hooks installed "
    "processes programs registry toml_file",
    "fm_deliver.screen": "debris graphemes grid style",
    "fm_deliver.testing": "practice",
    "fm_deliver_tmux": "*",
}
STATE = {"libraries": LIBRARIES, "fm_deliver.cli": "state", "fm_deliver.delivery": "turn"}
SEND = {
    "libraries": "hashlib, shlex, sqlite3",
    "fm_deliver.api": "files messages sending terms",
    "fm_deliver.cli": "send text unwatched",
    "fm_deliver.delivery": "alteration binding calling_off commands database details digests "
    "driver exactness journal mixed "
    "journal_file lock machine marks message polling process_facts progress proof pruning "
    "rows schema send sight transitions witness",
}
SEND_TO_HOST = {
    "libraries": f"{LIBRARIES}, binascii, hashlib, json, shlex",
    "fm_deliver": "api cli model plugin",
    "fm_deliver.api": "files hosts",
    "fm_deliver.api.hosts": "attempt host messages operations ssh wire",
    "fm_deliver.cli": "ctrl_c far options output root send text unwatched",
    "fm_deliver.model": "config delivery_rules errors operation pattern reasons receipt rules",
    "fm_deliver.plugin": "cache config_file folders toml_file",
}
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
    assert needless(["state", tmux_target], LOOKING, STATE) == []


def test_send_loads_only_what_it_needs(tmux_target):
    assert needless(["send", tmux_target, "hello"], LOOKING, SEND) == []


@pytest.mark.ssh
def test_a_send_to_another_host_loads_only_what_it_needs(tmux_target, config_folder, monkeypatch):
    (config_folder / "config.toml").write_text(f"hosts.{HOST}.timeout = 100")
    with Sshd() as sshd:
        for name, value in sshd.client_env.items():
            monkeypatch.setenv(name, value)
        assert needless(["send", "--host", HOST, tmux_target, "hello"], SEND_TO_HOST) == []
