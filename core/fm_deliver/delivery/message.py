"""What a message may hold, and how it is made harmless for an agent. No I/O."""

import re
from collections.abc import Iterable

from fm_deliver.model.delivery_rules import MAX_MESSAGE_BYTES, SplitRules
from fm_deliver.model.errors import InputError
from fm_deliver.model.harness import Harness
from fm_deliver.model.reasons import Reason

_COLOUR = re.compile(r"\x1b\[[0-9;:]*m|(?<=m)\x1b\[K|\x1b\(B(?=\x1b\[m)")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_LEADING_BLANK_LINES = re.compile(r"\A\s*\n")
_VISIBLE = re.compile(r"[^\s\u200b-\u200f\u2060-\u2064\ufeff]")
_PLAIN_WORD = re.compile(r"[\w'\"(-]+[\w.,!?)'\"]*")
_COMMAND = re.compile(r"[\s\ufeff]*/\s*([^\s\ufeff]+)")
_MOST_PIECES = 256


def clean(message: str | bytes) -> str:
    """The text that will be sent, and that an id stands for."""
    if not isinstance(message, str | bytes):
        kind = type(message).__name__
        raise InputError(Reason.BAD_ARGUMENT, f"The message is of type {kind}. Give str or bytes.")
    data = message if isinstance(message, bytes) else message.encode(errors="surrogatepass")
    if len(data) > MAX_MESSAGE_BYTES:
        raise _too_large(MAX_MESSAGE_BYTES, "a message")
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
    return _trimmed(text)


def _trimmed(text: str) -> str:
    if not _VISIBLE.search(text):
        raise InputError(
            Reason.BLANK_MESSAGE, "The message is blank. Give text, `-` for stdin, or --file."
        )
    return _LEADING_BLANK_LINES.sub("", text).rstrip()


def as_kept(text: str, harness: Harness) -> str:
    """`text` without the characters that the agent would remove."""
    strips = harness.paste.strips
    return _trimmed(strips.compiled.sub("", text)) if strips else text


def command_name(text: str, harness: Harness) -> str | None:
    """The word that the agent would look up among its commands."""
    found = _COMMAND.match(as_kept(text, harness))
    return found[1].casefold() if found else None


def payload_for(
    text: str, harness: Harness, *, command: bool, own_commands: Iterable[str] = ()
) -> str:
    """What to paste so that the agent takes `text` as a message, or as a command if asked."""
    text = as_kept(text, harness)
    if len(text.encode()) > harness.paste.max_bytes:
        raise _too_large(harness.paste.max_bytes, harness.name)
    lead = "\n" if harness.paste.newline_before_slash and _COMMAND.match(text) else ""
    if command:
        # A last word such as `$skill` opens a popup that would take the submit key.
        return lead + text.lstrip() + (" " if re.search(r"(?:\A|\s)\$\S+\Z", text) else "")
    known = {name.casefold() for name in (*harness.commands.names, *own_commands)}
    if command_name(text, harness) in known:
        raise _unsafe(harness, "run it as a command")
    hazard = next((h for h in harness.hazards.values() if h.pattern.match(text.lstrip())), None)
    if hazard and hazard.cure == "refuse":
        raise _unsafe(harness, hazard.effect)
    lead += " " if hazard else ""
    # A last word such as `@main.py`, `$x` or `a\` opens a popup or escapes the submit key.
    trail = "" if _PLAIN_WORD.fullmatch(text.rsplit(None, 1)[-1]) else " "
    return lead + text + trail


def pieces_of(payload: str, rules: SplitRules | None) -> tuple[str, ...]:
    if rules is None or len(payload.encode()) > rules.up_to_bytes:
        return (payload,)
    pieces = []
    start = 0
    while start < len(payload):
        end = _piece_end(payload, start, rules)
        pieces.append(payload[start:end])
        start = end
    return tuple(pieces) if len(pieces) <= _MOST_PIECES else (payload,)


def _piece_end(payload: str, start: int, rules: SplitRules) -> int:
    size = newlines = 0
    word_start = None
    for index in range(start, len(payload)):
        character = payload[index]
        size += 4 if character == "\t" else 1 + (character > "\uffff")
        newlines += character == "\n"
        if index > start and (size > rules.chars or newlines > rules.newlines):
            return word_start or index
        if character.isspace():
            word_start = index + 1
    return len(payload)


def _unsafe(harness: Harness, effect: str) -> InputError:
    return InputError(
        Reason.UNSAFE_TEXT,
        f"{harness.name} would {effect}. Start with other words, or pass --command "
        "if that is what you want.",
    )


def _too_large(limit: int, whose: str) -> InputError:
    return InputError(
        Reason.TOO_LARGE,
        f"The message is over the limit of {limit:,} bytes for {whose}. "
        "Put it in a file and send the file's path.",
    )
