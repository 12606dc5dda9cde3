"""`[BACKEND[@SERVER]:]ADDRESS`."""

from collections.abc import Collection

from msgspec import Struct

from fm_deliver.model.errors import InputError
from fm_deliver.model.reasons import Reason


class Target(Struct, frozen=True, kw_only=True):
    backend: str | None = None
    server: str | None = None
    address: str

    def __str__(self) -> str:
        if self.backend is None:
            return self.address
        # The first colon ends the server, so one inside it is written as in a URL.
        server = f"@{self.server.replace(':', '%3A')}" if self.server else ""
        return f"{self.backend}{server}:{self.address}"


def parse_target(text: str, backends: Collection[str]) -> Target:
    """Addresses have colons too, so what precedes the first is a backend only if there is one."""
    head, colon, address = text.partition(":")
    name, at, server = head.partition("@")
    if not text.strip() or not text.isprintable():
        raise _bad(text, "is blank or has unprintable characters")
    if not colon or (name not in backends and not server.startswith("/")):
        return Target(address=text)
    if name not in backends:
        raise _bad(text, f"names none of the backends ({', '.join(sorted(backends))})")
    if not address or (at and not server):
        raise _bad(text, "lacks its server or its address")
    return Target(backend=name, server=server.replace("%3A", ":") or None, address=address)


def could_mean(wanted: Target, key: str, backends: Collection[str]) -> bool:
    """Whether `key`, the full target of a pane that may have gone, has all that `wanted` gives."""
    try:
        pane = parse_target(key, backends)
    except InputError:
        return False
    same = wanted.backend in (None, pane.backend) and wanted.server in (None, pane.server)
    return same and wanted.address == pane.address


def _bad(text: str, fault: str) -> InputError:
    return InputError(
        Reason.BAD_TARGET,
        f"The target {text!r} {fault}. Write [BACKEND[@SERVER]:]ADDRESS; "
        "`fm-deliver list` shows the agents.",
    )
