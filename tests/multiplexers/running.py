"""What the tests need of each multiplexer, real or stand-in.

Every other module at the top of this folder is one multiplexer, and has:

    MARKS                  the pytest marks for what it needs from the machine
    serve(folder, env)     a context manager that starts a server and yields `Running`

`folder` is the server's own, and short enough for sockets. `env` is the whole environment to start
it with, HOME and PATH included. Panes are opened with the backend's own `open`.
"""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Running:
    backend: str
    """The backend's registered name."""
    server: str | None
    """What follows `@` in a target."""
    env: dict[str, str] = field(default_factory=dict)
    """What a client must have in its environment, such as PATH or a socket folder."""
    upheavals: tuple = ()
    """As the conformance kit's fixture of that name."""

    def target(self, address):
        server = f"@{self.server.replace(':', '%3A')}" if self.server else ""
        return f"{self.backend}{server}:{address}"
