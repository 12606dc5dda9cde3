"""What some tests need from the machine, by marker."""

import os
import shutil
from pathlib import Path

ROOT = Path(__file__).parents[2]
# Resolved on import, before any test gets a home of its own.
LAB_PREFIX = Path(os.environ.get("FM_LAB_PREFIX") or Path.home() / ".cache/fm-lab")
SHARED = Path(os.environ.get("FM_SHARED") or ROOT.parent / "shared")


def lacking():
    """The markers whose tests can't run here, each with the reason."""
    reasons = {}
    if not shutil.which("tmux"):
        reasons["tmux"] = "tmux is not installed"
    if not (LAB_PREFIX / "conda/bin/tmux").exists():
        reasons["lab"] = reasons["live"] = "the lab is not installed (make lab)"
    if not SHARED.is_dir():
        reasons["shared"] = "FM_SHARED names no folder of third-party recordings"
    return reasons
