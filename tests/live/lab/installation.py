"""The pinned programs, and where they are kept."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.live.lab.extras import EXTRAS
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
RELEASES = PREFIX / "releases"


def install() -> None:
    """Install what is missing of the agents, node, the multiplexers and the search tools."""
    if not all(map(_has_conda_package, CONDA_PACKAGES)):
        _micromamba(CONDA, *CONDA_PACKAGES)
    if not any(CMUX_TUI.glob(f"lib/*/site-packages/cmux-{CMUX_TUI_VERSION}.dist-info")):
        _install_cmux_tui()
    _install_agents(NPM, {r.package: r.version for r in RECIPES.values()})


def extra_folder(name: str) -> Path:
    return PREFIX / "extras" / f"{name}-{EXTRAS[name].version}"


def extra_bin(name: str) -> Path:
    return extra_folder(name) / ("node_modules/.bin" if EXTRAS[name].registry == "npm" else "bin")


def install_extra(name: str) -> None:
    recipe, folder = EXTRAS[name], extra_folder(name)
    versions = {recipe.package: recipe.version, **recipe.needs}
    if recipe.registry == "npm":
        _install_agents(folder, versions)
        return
    finished = folder / ".finished"
    if finished.exists():
        return
    pins = [f"{package}=={version}" for package, version in versions.items()]
    if recipe.registry == "conda":
        _micromamba(folder, *pins)
    else:
        _micromamba(folder, "python=3.12", "pip")
        subprocess.run([folder / "bin/pip", "install", "--quiet", *pins], check=True)
    finished.touch()


def release_folder(name: str, version: str) -> Path:
    """Where npm keeps that release. Only the lab's own shares its folder with other agents."""
    return NPM if version == RECIPES[name].version else RELEASES / f"{name}-{version}"


def install_release(name: str, version: str) -> None:
    _install_agents(release_folder(name, version), {RECIPES[name].package: version})


def newest_version(name: str) -> str:
    asked = _npm("view", RECIPES[name].package, "version", stdout=subprocess.PIPE)
    return asked.stdout.strip()


def _has_conda_package(pin: str) -> bool:
    return any((CONDA / "conda-meta").glob(f"{pin.replace('=', '-')}-*.json"))


def _npm_version(folder: Path, package: str) -> str | None:
    manifest = folder / "node_modules" / package / "package.json"
    return json.loads(manifest.read_bytes())["version"] if manifest.exists() else None


def _micromamba(folder: Path, *pins: str) -> None:
    if not shutil.which("micromamba"):
        raise LabError("installing the lab needs micromamba on PATH")
    verb = "install" if (folder / "conda-meta").is_dir() else "create"
    subprocess.run(["micromamba", verb, "-y", "-p", folder, "-c", "conda-forge", *pins], check=True)


def _install_cmux_tui() -> None:
    subprocess.run([sys.executable, "-m", "venv", "--clear", CMUX_TUI], check=True)
    pin = f"cmux=={CMUX_TUI_VERSION}"
    subprocess.run([CMUX_TUI / "bin/pip", "install", "--quiet", pin], check=True)


def _npm(*args: str | Path, stdout: int | None = None) -> subprocess.CompletedProcess[str]:
    env = {**os.environ, "PATH": f"{CONDA}/bin:{os.environ['PATH']}"}
    return subprocess.run([CONDA / "bin/npm", *args], check=True, env=env, stdout=stdout, text=True)


def _install_agents(folder: Path, versions: dict[str, str]) -> None:
    unfinished = folder / ".unfinished"
    if not unfinished.exists() and all(_npm_version(folder, p) == v for p, v in versions.items()):
        return
    folder.mkdir(parents=True, exist_ok=True)
    unfinished.touch()
    pins = [f"{package}@{version}" for package, version in versions.items()]
    _npm("install", "--save-exact", "--ignore-scripts", "--prefix", folder, *pins)
    # Install scripts may run the agents or write to HOME, so they run offline in a scratch one.
    with tempfile.TemporaryDirectory() as home:
        subprocess.run(
            [*UNSHARE, "--net", "npm", "rebuild", "--prefix", folder, *versions],
            check=True,
            env={"HOME": home, "PATH": f"{CONDA}/bin:{SYSTEM_PATH}"},
        )
    unfinished.unlink()
