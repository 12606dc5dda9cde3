"""A message as its sender hands it over: its id, its text and its limits."""

import hashlib
import os
import re
from typing import Any, TypedDict, TypeVar

import msgspec
from msgspec import Struct

from fm_deliver.model.config import MAX_SECONDS, AskConfig, SendConfig, WaitConfig
from fm_deliver.model.delivery_rules import MAX_MESSAGE_BYTES
from fm_deliver.model.errors import InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import WhenBusy

Limits = TypeVar("Limits", SendConfig, AskConfig, WaitConfig)

_LONGEST_ID = 200
_SUFFIX_DIGITS = 10
_COLOUR = re.compile(r"\x1b\[[0-9;:]*m|(?<=m)\x1b\[K|\x1b\(B(?=\x1b\[m)")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_LEADING_BLANK_LINES = re.compile(r"\A\s*\n")
_VISIBLE = re.compile(r"[^\s\u200b-\u200f\u2060-\u2064\ufeff]")
_RULES = {
    "wait": "Give a wait in seconds: 0 or more, and up to a year.",
    "timeout": "Give a timeout in seconds, over 0 and up to a year.",
    "dialog": "Give dialog in seconds: 0 or more, and up to a year.",
    "when_busy": "Give when_busy as auto, wait, refuse or force.",
}


class SendOptions(TypedDict, total=False):
    wait: float | None
    timeout: float | None
    when_busy: WhenBusy | None
    command: bool
    past_draft: bool
    durable: bool
    ttl: float | None


class Terms(Struct, frozen=True, kw_only=True):
    """The limits and policy of one attempt."""

    wait: float
    timeout: float
    when_busy: WhenBusy = "auto"
    command: bool = False
    past_draft: bool = False


class Request(Struct, frozen=True, kw_only=True):
    """Made once, by `request_for`. A limit that is None is the config's, on the pane's host."""

    id: str
    text: str
    """Clean, and with its sender's line."""
    digest: str
    """What the id stands for. It leaves out the reply address, which may differ in a repeat."""
    signed_by: str | None = None
    """The name in the sender's line."""
    wait: float | None = None
    timeout: float | None = None
    when_busy: WhenBusy | None = None
    command: bool = False
    past_draft: bool = False
    durable: bool = False
    ttl: float | None = None
    task: bool = False
    """It is stored, and gets a turn of its own."""
    first: bool = False
    """It goes ahead of what is stored."""
    dialog: float | None = None

    def terms(self, defaults: SendConfig) -> Terms:
        wait = 0 if self.durable and self.wait is None else self.wait
        given = limits(defaults, wait=wait, timeout=self.timeout, when_busy=self.when_busy)
        return Terms(
            wait=given.wait,
            timeout=given.timeout,
            when_busy=given.when_busy,
            command=self.command,
            past_draft=self.past_draft,
        )

    def as_arguments(self) -> dict[str, object]:
        """For another host, where `request_for` makes it anew."""
        fields = msgspec.structs.asdict(self)
        if self.digest == digest_of(self.text):
            del fields["digest"]
        return {name: value for name, value in fields.items() if value is not False}

    def is_known_by(self, digest: str) -> bool:
        return digest in (self.digest, digest_of(self.text))


def request_for(text: str | bytes, id: str, **options: object) -> Request:
    """Raises `InputError` for text, an id or a `ttl` that can't be used."""
    if not options.keys() <= set(Request.__struct_fields__):  # Only another host can ask that.
        detail = "The host's fm-deliver doesn't know this option. Install the same version on both."
        raise InputError(Reason.HOST_NOT_SET_UP, detail)
    text = clean(text)
    fields: dict[str, Any] = {"digest": options.pop("digest", None) or digest_of(text), **options}
    fields |= {switch: bool(fields.get(switch)) for switch in ("command", "past_draft")}
    request = Request(id=checked_id(id), text=text, **fields)
    if request.ttl is not None and not request.durable:
        detail = "A ttl is for stored messages only. `fm-deliver send --durable` stores one."
        raise InputError(Reason.BAD_ARGUMENT, detail)
    usable = isinstance(request.ttl, int | float) and 0 < request.ttl <= MAX_SECONDS
    if request.ttl is not None and not usable:
        raise InputError(Reason.BAD_ARGUMENT, "Give ttl in seconds: over 0, and up to a year.")
    return request


def first_message(message: str | bytes | None, id: str | None) -> Request | None:
    """What a verb sends once its own work is done."""
    if message is None and id is not None:
        raise InputError(Reason.BAD_ARGUMENT, "An id belongs to a message. Give a message too.")
    return None if message is None else request_for(message, new_id() if id is None else id)


def limits(defaults: Limits, **given: object) -> Limits:
    """The caller's values, checked, with the config's for those that are None."""
    for name, value in given.items():
        try:
            if value is not None:
                fields = msgspec.structs.asdict(defaults) | {name: value}
                defaults = msgspec.convert(fields, type(defaults))
        except msgspec.ValidationError as error:
            detail = _RULES[name]
            raise InputError(Reason.BAD_ARGUMENT, detail) from error
    return defaults


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def new_id() -> str:
    return os.urandom(6).hex()


def broadcast_id(id: str, pane: str) -> str:
    """The id of one pane's message in the broadcast `id`."""
    return f"{id}.{digest_of(ascii(pane))[:_SUFFIX_DIGITS]}"


def checked_id(id: str) -> str:
    if not (isinstance(id, str) and id.strip() and id.isprintable() and len(id) <= _LONGEST_ID):
        raise InputError(Reason.BAD_ARGUMENT, f"An id is 1 to {_LONGEST_ID} printable characters.")
    return id


def clean(message: str | bytes) -> str:
    """The text that will be sent, and that an id stands for."""
    if not isinstance(message, str | bytes):
        kind = type(message).__name__
        raise InputError(Reason.BAD_ARGUMENT, f"The message is of type {kind}. Give str or bytes.")
    data = message if isinstance(message, bytes) else message.encode(errors="surrogatepass")
    if len(data) > MAX_MESSAGE_BYTES:
        raise too_large(MAX_MESSAGE_BYTES, "a message")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(
            Reason.INVALID_UTF8,
            f"The message is not UTF-8, from byte {error.start + 1}. Convert it to UTF-8.",
        ) from None
    text = _COLOUR.sub("", text).replace("\r\n", "\n").replace("\r", "\n")
    if found := _CONTROL.search(text):
        line = text.count("\n", 0, found.start()) + 1
        column = found.start() - text.rfind("\n", 0, found.start())
        raise InputError(
            Reason.CONTROL_CHARACTER,
            f"The message has the control character U+{ord(found[0]):04X} at line {line}, "
            f"column {column}. Remove it; `fm-deliver key` presses keys.",
        )
    return trimmed(text)


def trimmed(text: str) -> str:
    if not _VISIBLE.search(text):
        raise InputError(Reason.BLANK_MESSAGE, "The message is blank. Give some text.")
    return _LEADING_BLANK_LINES.sub("", text).rstrip()


def too_large(limit: int, whose: str) -> InputError:
    return InputError(
        Reason.TOO_LARGE,
        f"The message is over the limit of {limit:,} bytes for {whose}. "
        "Put it in a file and send the file's path.",
    )
