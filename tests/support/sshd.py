"""A real sshd on a loopback port, with its own keys and config, whose connections can be cut."""

import os
import shlex
import shutil
import socket
import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support import needs
from tests.support.command import EXECUTABLE

HOST = "box"
SERVER = """\
HostKey {folder}/host_key
AuthorizedKeysFile {folder}/key.pub
AuthenticationMethods publickey
StrictModes no
UsePAM no
PermitUserRC no
Banner {folder}/banner
SetEnv HOME={folder}
ForceCommand /bin/sh {folder}/login
"""
CLIENT = """\
Host {host}
    HostName 127.0.0.1
    Port {port}
    HostKeyAlias {host}
    IdentityFile {folder}/key
    IdentitiesOnly yes
    IdentityAgent none
    UserKnownHostsFile {folder}/known_hosts
    GlobalKnownHostsFile /dev/null
    KexAlgorithms curve25519-sha256
"""
LOGIN = """\
printf '%s\\n' "$SSH_ORIGINAL_COMMAND" >> {folder}/commands
export {env}
. {folder}/profile
exec /bin/sh -c "$SSH_ORIGINAL_COMMAND"
"""


class Sshd:
    """`with Sshd() as sshd:`. With `client_env`, ssh knows it as `HOST` and reads no other config.

    Commands there get a home of their own, and `env`. `profile` is their login script.
    """

    def __init__(self, env=None):
        self._env = env or {}
        self.accepting = True
        self.connections = []

    def __enter__(self):
        # Not under pytest's folder: a socket's path must be short.
        self.folder = folder = Path(tempfile.mkdtemp(prefix="fm-ssh-", dir="/tmp")).resolve()
        if os.getuid() == 0:
            os.makedirs("/run/sshd", mode=0o755, exist_ok=True)  # Its service would make this.
        for key in ("key", "host_key"):
            subprocess.run(["ssh-keygen", "-qted25519", "-N", "", "-f", folder / key], check=True)
        self._listener = socket.create_server(("127.0.0.1", 0))
        port = self._listener.getsockname()[1]
        self.installed = folder / ".local/bin/fm-deliver"
        self.installed.parent.mkdir(parents=True)
        self.installed.symlink_to(EXECUTABLE)
        path = f"{Path(shutil.which('tmux') or '/bin/tmux').parent}:/usr/bin:/bin"
        env = {"PATH": path, "TMUX_TMPDIR": str(folder), **self._env}
        exports = shlex.join(f"{name}={value}" for name, value in env.items())
        (folder / "bin").mkdir()
        for name, text in {
            "server_config": SERVER.format(folder=folder),
            "client_config": CLIENT.format(folder=folder, host=HOST, port=port),
            "known_hosts": f"{HOST} {(folder / 'host_key.pub').read_text()}",
            "login": LOGIN.format(folder=folder, env=exports),
            "banner": "Authorised users only.\n",
            "profile": "",
            "commands": "",
            # ssh finds ~/.ssh through the password file, whatever HOME says.
            "bin/ssh": f'#!/bin/sh\nexec {shutil.which("ssh")} -F {folder}/client_config "$@"\n',
        }.items():
            (folder / name).write_text(text)
        (folder / "bin/ssh").chmod(0o755)
        self.profile = folder / "profile"
        self.client_env = {
            "PATH": f"{folder}/bin:{os.environ['PATH']}",
            "XDG_RUNTIME_DIR": str(folder),
        }
        self._open = True
        self._acceptor = threading.Thread(target=self._accept)
        self._acceptor.start()
        return self

    def __exit__(self, *_):
        self._open = False
        socket.create_connection(self._listener.getsockname()).close()
        self._acceptor.join()
        self._listener.close()
        self.cut()
        for connection, server in self.connections:
            for process in _sshd_processes(server):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            server.wait()
            connection.close()
        shutil.rmtree(self.folder, ignore_errors=True)

    @property
    def commands(self):
        """The command line of each session so far."""
        return (self.folder / "commands").read_text().splitlines()

    def cut(self):
        """Drop every open connection."""
        for connection, _ in list(self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def freeze(self):
        """Leave every open connection open, and silent."""
        for _, server in list(self.connections):
            for process in _sshd_processes(server):
                with suppress(psutil.NoSuchProcess):
                    process.suspend()

    def _accept(self):
        while True:
            connection, _ = self._listener.accept()
            if not (self._open and self.accepting):
                connection.close()
                if self._open:
                    continue
                return
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            config, log = self.folder / "server_config", self.folder / "log"
            argv = [needs.SSHD, "-i", "-f", config, "-E", log]
            server = subprocess.Popen(argv, stdin=connection, stdout=connection)
            self.connections.append((connection, server))


def _sshd_processes(server):
    with suppress(psutil.NoSuchProcess):
        if server.poll() is None:
            first = psutil.Process(server.pid)
            return [p for p in (first, *first.children(recursive=True)) if "sshd" in _name(p)]
    return []


def _name(process):
    with suppress(psutil.NoSuchProcess):
        return process.name()
    return ""
