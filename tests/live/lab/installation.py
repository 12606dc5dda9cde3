"""The pinned programs, and where they are kept."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.live.lab.recipes import RECIPES
from tests.live.lab.waiting import LabError

PREFIX = Path(os.environ.get("FM_LAB_PREFIX", "~/.cache/fm-lab")).expanduser().resolve()
CONDA = PREFIX / "conda"
NPM = PREFIX / "agents"
AGENT_BIN = NPM / "node_modules/.bin"
CONDA_TMUX = CONDA / "bin/tmux"
SYSTEM_TMUX = Path("/usr/bin/tmux")
CMUX_TUI = PREFIX / "cmux-tui"
CMUX_TUI_VERSION = "0.13.4"
CONDA_PACKAGES = ("nodejs=24.16.0", "tmux=3.6a", "zellij=0.43.1", "fd-find", "ripgrep")
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
UNSHARE = ("unshare", "--map-root-user") if os.geteuid() else ("unshare",)
UNFINISHED = NPM / ".unfinished"


def install() -> None:
    """Install what is missing of the agents, node, the multiplexers and the search tools."""
    if not all(map(_has_conda_package, CONDA_PACKAGES)):
        _install_conda_packages()
    if not any(CMUX_TUI.glob(f"lib/*/site-packages/cmux-{CMUX_TUI_VERSION}.dist-info")):
        _install_cmux_tui()
    if UNFINISHED.exists() or any(_npm_version(r.package) != r.version for r in RECIPES.values()):
        _install_agents()


def _has_conda_package(pin: str) -> bool:
    return any((CONDA / "conda-meta").glob(f"{pin.replace('=', '-')}-*.json"))


def _npm_version(package: str) -> str | None:
    manifest = NPM / "node_modules" / package / "package.json"
    return json.loads(manifest.read_bytes())["version"] if manifest.exists() else None


def _install_conda_packages() -> None:
    if not shutil.which("micromamba"):
        raise LabError("installing the lab needs micromamba on PATH")
    verb = "install" if (CONDA / "conda-meta").is_dir() else "create"
    subprocess.run(
        ["micromamba", verb, "-y", "-p", CONDA, "-c", "conda-forge", *CONDA_PACKAGES], check=True
    )


def _install_cmux_tui() -> None:
    subprocess.run([sys.executable, "-m", "venv", "--clear", CMUX_TUI], check=True)
    pin = f"cmux=={CMUX_TUI_VERSION}"
    subprocess.run([CMUX_TUI / "bin/pip", "install", "--quiet", pin], check=True)


def _install_agents() -> None:
    NPM.mkdir(exist_ok=True)
    UNFINISHED.touch()
    pins = [f"{r.package}@{r.version}" for r in RECIPES.values()]
    subprocess.run(
        [CONDA / "bin/npm", "install", "--save-exact", "--ignore-scripts", "--prefix", NPM, *pins],
        check=True,
        env={**os.environ, "PATH": f"{CONDA}/bin:{os.environ['PATH']}"},
    )
    # Install scripts may run the agents or write to HOME, so they run offline in a scratch one.
    packages = [r.package for r in RECIPES.values()]
    with tempfile.TemporaryDirectory() as home:
        subprocess.run(
            [*UNSHARE, "--net", "npm", "rebuild", "--prefix", NPM, *packages],
            check=True,
            env={"HOME": home, "PATH": f"{CONDA}/bin:{SYSTEM_PATH}"},
        )
    UNFINISHED.unlink()
