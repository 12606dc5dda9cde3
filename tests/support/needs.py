"""What some tests need from the machine, by marker."""

import os
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
# Resolved on import, before any test gets a home of its own.
LAB_PREFIX = Path(os.environ.get("FM_LAB_PREFIX") or Path.home() / ".cache/fm-lab")
THIRD_PARTY = Path(os.environ.get("FM_THIRD_PARTY") or ROOT / ".venv/third-party")
ZELLIJ = LAB_PREFIX / "zellij/bin/zellij"
CMUX_TUI = LAB_PREFIX / "cmux-tui/bin/cmux"
HERDR = shutil.which("herdr")
SSHD = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
# Apart from the other packages, so that only the tests that ask for them see these plugins.
EXAMPLES = ROOT / ".venv/examples"


def lacking():
    """The markers whose tests can't run here, each with the reason."""
    reasons = {}
    if not shutil.which("tmux"):
        reasons["tmux"] = "tmux is not installed"
    if not (LAB_PREFIX / "conda/bin/tmux").exists():
        reasons["lab"] = reasons["live"] = "the lab is not installed (make lab)"
    if not ZELLIJ.exists():
        reasons["zellij"] = "zellij is not built (make zellij)"
    if not HERDR:
        reasons["herdr"] = "herdr is not on PATH"
    if not CMUX_TUI.exists():
        reasons["cmux_tui"] = "cmux-tui is not installed (make lab)"
    if not EXAMPLES.is_dir():
        reasons["examples"] = reasons["kitty"] = "the examples are not installed (make examples)"
    if not (shutil.which("kitty") and shutil.which("Xvfb")):
        reasons["kitty"] = "kitty or Xvfb is not installed"
    if not (SSHD and shutil.which("ssh")):
        reasons["ssh"] = "OpenSSH's client or server is not installed"
    if not all(map(shutil.which, ("bash", "zsh", "fish"))):
        reasons["shells"] = "bash, zsh or fish is not installed"
    if not THIRD_PARTY.is_dir():
        reasons["third_party"] = "FM_THIRD_PARTY names no folder of third-party recordings"
    if not os.path.exists("/proc/self/stat"):
        reasons["proc"] = "there is no /proc"
    if not _can_mount():
        reasons["mounts"] = "unshare can't make a mount namespace"
    return reasons


def _can_mount():
    probe = ["unshare", "-rm", "true"]
    return shutil.which("unshare") and not subprocess.run(probe, capture_output=True).returncode
