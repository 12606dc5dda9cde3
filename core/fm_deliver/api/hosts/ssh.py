"""The ssh command for a host: the user's own config, less what would prompt, hang or linger."""

import hashlib
import os
import re
import stat
import subprocess
from pathlib import Path

from fm_deliver.model.errors import BackendError, ConfigError, InputError
from fm_deliver.model.reasons import Reason

_HOST = re.compile(r"(?!.*[@/]-)[\w\[:][\w.@:%+/\[\]-]{0,254}")
_ALWAYS = ("BatchMode=yes", "ClearAllForwardings=yes", "RemoteCommand=none", "LogLevel=ERROR")
_SHARED_SECONDS = 60
# A socket's path may have 103 bytes on macOS, and ssh adds 17 while it makes one.
_LONGEST_SOCKET = 86


def checked_host(name: str) -> str:
    if not _HOST.fullmatch(name):
        raise InputError(
            Reason.BAD_ARGUMENT,
            f"{name!r} can't be a host. Give [USER@]HOST, or a name from your ssh config.",
        )
    return name


def ssh_command(host: str, timeout: float, *, shared: bool) -> list[str]:
    """The words before the remote command. Unless `shared`, no open connection is used."""
    always = ["ssh", "-T", *(f"-o{option}" for option in _ALWAYS)]
    if not shared:
        return [*always, "-Snone", "--", host]
    return [*always, *_sharing(_settings([*always, "-G", "--", host], timeout)), "--", host]


def start(argv: list[str]) -> subprocess.Popen[bytes]:
    """With no terminal and no askpass, not even the ssh of a jump host can ask a question."""
    try:
        return subprocess.Popen(
            argv,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | {"SSH_ASKPASS_REQUIRE": "never"},
            start_new_session=True,
        )
    except OSError as error:
        detail = f"Can't run ssh: {error.strerror}. Install the OpenSSH client."
        raise BackendError(Reason.BACKEND_MISSING, detail) from error


def last_words(stderr: bytes) -> str:
    lines = stderr.decode(errors="replace").strip().splitlines()
    return lines[-1].strip().rstrip(".")[:300] if lines else ""


def _settings(argv: list[str], timeout: float) -> bytes:
    with start(argv) as process:
        try:
            settings, stderr = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            process.kill()
            detail = f"ssh took over {timeout:g} s to read its config. Check `ssh -G {argv[-1]}`."
            raise BackendError(Reason.HOST_UNREACHABLE, detail) from None
    if process.returncode:
        detail = f"ssh can't use its config: {last_words(stderr)}. Check `ssh -G {argv[-1]}`."
        raise ConfigError(Reason.BAD_CONFIG, detail)
    return settings


def _sharing(settings: bytes) -> list[str]:
    lines = settings.splitlines()
    if any(line.startswith(b"controlpath ") for line in lines):
        # Without ControlPersist, others' sessions would end with the ssh that we start.
        return ["-oControlMaster=no"] if b"controlpersist no" in lines else []
    folder = _socket_folder()
    # Not ssh's %C, which is the same for two machines with one address behind different proxies.
    name = hashlib.sha256(settings).hexdigest()[:20]
    if folder is None or len(os.fsencode(folder / name)) > _LONGEST_SOCKET:
        return []
    options = ["-oControlMaster=auto", f"-oControlPersist={_SHARED_SECONDS}"]
    if b"serveraliveinterval 0" in lines:
        options.append("-oServerAliveInterval=5")
    return [*options, "-S", str(folder / name).replace("%", "%%")]


def _socket_folder() -> Path | None:
    """None if it is not ours alone: whoever can reach a socket can use the login."""
    base = Path(os.environ.get("XDG_RUNTIME_DIR", ""))
    folder = (base if base.is_absolute() else Path("/tmp")) / f"fm-deliver-{os.getuid()}"
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        found = folder.lstat()
    except OSError:
        return None
    private = stat.S_ISDIR(found.st_mode) and not found.st_mode & 0o077
    return folder if private and found.st_uid == os.getuid() else None
