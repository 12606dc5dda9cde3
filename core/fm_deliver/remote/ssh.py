"""The ssh command for a host: the user's own config, less what would prompt, hang or linger."""

import hashlib
import os
import re
import selectors
import signal
import stat
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from fm_deliver.model.errors import BackendError, ConfigError, InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.places.waiting import SLOW_PACE, is_called_off
from fm_deliver.remote import wire

_HOST = re.compile(r"(?!.*[@/]-)[\w\[:][\w.@:%+/\[\]-]{0,254}")
_ALWAYS = ("BatchMode=yes", "ClearAllForwardings=yes", "RemoteCommand=none", "LogLevel=ERROR")
# Each of these would keep the request from the far end. ssh before 8.7 refuses their names, so
# one is overridden only where ssh itself reports it.
_UNDONE = {
    b"stdinnull yes": "-oStdinNull=no",
    b"forkafterauthentication yes": "-oForkAfterAuthentication=no",
    b"sessiontype none": "-oSessionType=default",
    b"sessiontype subsystem": "-oSessionType=default",
}
_SHARED_SECONDS = 60
# A socket's path may have 103 bytes on macOS, and ssh adds 17 while it makes one.
_LONGEST_SOCKET = 86
_CHUNK = 65536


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
    settings = _settings([*always, "-G", "--", host], timeout)
    undone = [_UNDONE[line] for line in settings.splitlines() if line in _UNDONE]
    return [*always, *undone, *(_sharing(settings) if shared else ["-Snone"]), "--", host]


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


class Attempt:
    """Ends when the host has answered, ssh has ended, or no frame has come for `timeout` s."""

    def __init__(self, argv: list[str], request: bytes, timeout: float) -> None:
        self.answer: wire.Answer | None = None
        self.greeted = False
        self.incompatible = False
        self.silent = False
        self.stderr = b""
        self._unsent, self._unread, self._timeout = memoryview(request), bytearray(), timeout
        self._deadline = time.monotonic() + timeout
        with start(argv) as process, selectors.DefaultSelector() as selector:
            try:
                self._converse(process, selector)
            finally:
                if self.silent:
                    with suppress(OSError):
                        os.killpg(process.pid, signal.SIGKILL)  # Its proxy command too.
                process.kill()
        self.code = process.returncode

    @property
    def handed_over(self) -> bool:
        """ssh took the whole request, so it may have arrived."""
        return not self._unsent

    def _converse(self, process: subprocess.Popen[bytes], selector: selectors.BaseSelector) -> None:
        assert process.stdin and process.stdout and process.stderr
        os.set_blocking(process.stdin.fileno(), False)
        os.set_blocking(process.stderr.fileno(), False)
        selector.register(process.stdout, selectors.EVENT_READ)
        selector.register(process.stderr, selectors.EVENT_READ)
        while not (self.answer or self.incompatible or self.silent or is_called_off()):
            for key, _ in selector.select(min(self._deadline - time.monotonic(), SLOW_PACE)):
                if key.fileobj is process.stdin:
                    if not self._write(key.fd):
                        selector.unregister(key.fileobj)
                elif key.fileobj is process.stderr:
                    if not self._read_stderr(key.fd):
                        selector.unregister(key.fileobj)
                elif data := os.read(key.fd, _CHUNK):
                    greeted = self.greeted
                    self._take(data)
                    if self.greeted and not greeted:
                        selector.register(process.stdin, selectors.EVENT_WRITE)
                else:
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(self._timeout)
                    self._read_stderr(process.stderr.fileno())
                    return
            self.silent = time.monotonic() >= self._deadline

    def _write(self, descriptor: int) -> bool:
        """Whether there is more to write."""
        try:
            self._unsent = self._unsent[os.write(descriptor, self._unsent[:_CHUNK]) :]
        except BrokenPipeError:
            return False
        return bool(self._unsent)

    def _read_stderr(self, descriptor: int) -> bool:
        """Whether there may be more. A shared connection's proxy keeps this pipe open."""
        try:
            data = os.read(descriptor, _CHUNK)
        except BlockingIOError:
            return True
        self.stderr = (self.stderr + data)[-_CHUNK:]
        return bool(data)

    def _take(self, data: bytes) -> None:
        self._unread += data
        if self.greeted:
            self._deadline = time.monotonic() + self._timeout
        if b"\n" not in data:
            return
        *lines, self._unread = self._unread.split(b"\n")
        for line in lines:
            try:
                frame = wire.read_frame(bytes(line))
            except ValueError:
                self.incompatible = True
                return
            if isinstance(frame, wire.Greeting):
                self.greeted = frame.version == wire.VERSION
                self.incompatible = not self.greeted
                self._deadline = time.monotonic() + self._timeout
            elif isinstance(frame, wire.Answer):
                self.answer = frame
