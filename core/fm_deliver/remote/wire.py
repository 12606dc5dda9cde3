"""What two copies of fm-deliver say to each other over ssh.

The host greets, and only then gets the request, as one line on its stdin. So a request to a host
that never greeted has surely not arrived. The host then shows that it is alive until it answers.
Each of its frames is a marked line: all else on its stdout is a login script's noise.
"""

import binascii
import json
import os
from typing import Any

import msgspec
from msgspec import Struct

from fm_deliver.model import errors
from fm_deliver.model.reasons import Reason

VERSION = 1
SUBCOMMAND = "serve-request"
_MARK = b"\x1efm-deliver "


class Request(Struct, frozen=True, kw_only=True):
    version: int = VERSION
    id: str
    """The same in every attempt."""
    operation: str
    arguments: dict[str, Any]
    spent: float = 0
    """Seconds since the first attempt that handed it over began."""
    recallable: bool = False
    """A later request, `recall`, may call it off."""


class Fault(Struct, frozen=True, kw_only=True):
    """An `Error` on its way between hosts."""

    kind: str
    reason: Reason
    detail: str
    maybe_written: bool = False

    @classmethod
    def of(cls, error: errors.Error) -> "Fault":
        return cls(
            kind=type(error).__name__,
            reason=error.reason,
            detail=error.detail,
            maybe_written=error.outcome == "unconfirmed",
        )

    def error(self) -> errors.Error:
        if self.maybe_written:
            return errors.BackendError(self.reason, self.detail, maybe_written=True)
        kinds: dict[str, type[errors.Error]] = {
            name: kind for name, kind in vars(errors).items() if name.endswith("Error")
        }
        return kinds.get(self.kind, errors.Error)(self.reason, self.detail)


class Greeting(Struct, frozen=True, tag="greeting"):
    version: int


class Alive(Struct, frozen=True, tag="alive"):
    pass


class Answer(Struct, frozen=True, kw_only=True, tag="answer"):
    value: Any = None
    fault: Fault | None = None
    turned_away: bool = False
    """The request was not looked up, so the fault says nothing about an earlier attempt."""


Frame = Greeting | Alive | Answer


def frame_line(frame: Frame) -> bytes:
    return _MARK + _line(frame)


def read_frame(line: bytes) -> Frame | None:
    """None for noise. Raises `ValueError` for a frame that this version doesn't know."""
    _, mark, data = line.rpartition(_MARK)
    frame: Frame | None = msgspec.convert(json.loads(data), Frame) if mark else None
    return frame


def request_line(request: Request) -> bytes:
    return _line(msgspec.structs.asdict(request))


def read_request(line: bytes) -> Request:
    return msgspec.convert(json.loads(line, object_hook=_with_bytes), Request)


def _line(value: object) -> bytes:
    # Unlike msgspec, json keeps the lone surrogates that stand for an argument's stray bytes.
    return json.dumps(value, default=_plain).encode() + b"\n"


def _plain(value: object) -> object:
    if isinstance(value, bytes):
        return {"$bytes": binascii.b2a_base64(value, newline=False).decode()}
    return os.fspath(value) if isinstance(value, os.PathLike) else msgspec.to_builtins(value)


def _with_bytes(fields: dict[str, Any]) -> object:
    return binascii.a2b_base64(fields["$bytes"]) if "$bytes" in fields else fields
