"""What a message may hold, and how it is made harmless for an agent. No I/O."""

import re
import unicodedata
from collections import Counter
from itertools import pairwise

from fm_deliver.delivery.echo import collapsed_if_disputed
from fm_deliver.model.delivery_rules import Hazard, PasteRules, SplitRules
from fm_deliver.model.errors import ConfigError, InputError
from fm_deliver.model.harness import Harness
from fm_deliver.model.reasons import Reason
from fm_deliver.model.request import too_large, trimmed

_PLAIN_WORD = re.compile(r"[\w'\"(-]+[\w.,!?)'\"]*")
_COMMAND = re.compile(r"/\s*(\S+)")
_MOST_PIECES = 256
_MOST_NAMED = 4


def as_kept(text: str, harness: Harness) -> str:
    """`text` without the characters that the agent would remove."""
    strips = harness.paste.strips
    if strips is None or text.isascii():
        return text
    try:
        return trimmed(strips.compiled.sub("", text))
    except re.error as error:
        detail = f"{harness.name}'s `paste.strips` is a bad pattern ({error}). Correct it."
        raise ConfigError(Reason.BAD_CONFIG, detail) from error


def command_name(text: str, harness: Harness) -> str | None:
    """The word that the agent would look up among its commands."""
    found = _COMMAND.match(_as_read(as_kept(text, harness)))
    return found[1].casefold() if found else None


def is_listed(text: str, harness: Harness) -> bool:
    """Whether `text` starts with a command that the harness names."""
    rules = harness.commands
    return command_name(text, harness) in {n.casefold() for n in (*rules.names, *rules.picked)}


def payload_for(text: str, harness: Harness, *, command: bool) -> str:
    """What to paste so that the agent takes `text` as a message, or as a command if asked."""
    text = as_kept(text, harness)
    if len(text.encode()) > harness.paste.max_bytes:
        raise too_large(harness.paste.max_bytes, harness.name)
    name = command_name(text, harness)
    lead = "\n" if harness.paste.newline_before_slash and name else ""
    if command:
        return lead + text.lstrip() + _popup_closer(text, harness)
    hazard = _hazard_of(text, harness)
    if hazard and hazard.cure == "refuse":
        raise _unsafe(harness, hazard.effect)
    lead += hazard.lead if hazard else ""
    # A listed name is most likely a forgotten --command.
    listed = name in {each.casefold() for each in harness.commands.names}
    if listed or (name and harness.commands.files and not lead.strip(" \n")):
        raise _unsafe(harness, "run it as a command")
    if rewrites := harness.paste.rewrites:
        text = rewrites.pattern.compiled.sub(lambda words: words[0] + rewrites.guard, text)
    # A last word such as `@main.py`, `$x` or `a\` opens a popup or escapes the submit key.
    plain = _PLAIN_WORD.fullmatch(text.rsplit(None, 1)[-1])
    trail = "" if plain and not harness.paste.completes_words else " "
    payload, split = lead + text + trail, harness.paste.split
    if split and split.required and _small_pieces(payload, harness) is None:
        raise InputError(
            Reason.TOO_LARGE,
            f"{harness.name} takes at most {_MOST_PIECES} pastes of {split.newlines} lines or "
            f"{split.chars} characters. Put the text in a file, and send its path.",
        )
    return collapsed_if_disputed(_with_paths_guarded(payload, harness), harness.paste)


def as_taken(text: str, harness: Harness) -> str:
    """The message as the agent will show and log it, white space aside."""
    return _lasting_lead(text, harness) + as_kept(text, harness)


def _lasting_lead(text: str, harness: Harness) -> str:
    hazard = _hazard_of(as_kept(text, harness), harness)
    return hazard.lead.strip() if hazard and hazard.cure != "refuse" else ""


def lead_alters(text: str, harness: Harness) -> str | None:
    """How the lead that makes a message harmless changes it, if by more than white space."""
    added = _lasting_lead(text, harness)
    points = " ".join(f"U+{ord(character):04X}" for character in added)
    return f"{points} was put first, so that the agent takes it as text" if added else None


def pieces_of(payload: str, harness: Harness, *, idle: bool = True) -> tuple[str, ...]:
    """The pastes that make up `payload`. None of them holds a path that would be attached."""
    rules = harness.paste
    # During a turn, a dialog that opened between two pieces would split the message.
    whole = not (rules.split and rules.split.required)
    if whole and not (idle or (rules.attaches and rules.attaches.search(payload))):
        return (payload,)
    pieces = _small_pieces(payload, harness)
    collapses = rules.collapse_chars and len(payload) >= rules.collapse_chars
    if pieces is None and (rules.attach_guard or collapses):
        return (payload,)
    return tuple(part for piece in pieces or [payload] for part in _cut_in_paths(piece, rules))


def _as_read(text: str) -> str:
    """Without the outer white space and the invisible characters that an agent may skip."""
    if not text.isascii():
        unseen = (c for c in set(text) if unicodedata.category(c) == "Cf")
        text = text.translate(dict.fromkeys(map(ord, unseen)))
    return text.strip()


def _hazard_of(text: str, harness: Harness) -> Hazard | None:
    read = _as_read(text)
    return next((each for each in harness.hazards.values() if each.pattern.match(read)), None)


def _popup_closer(command: str, harness: Harness) -> str:
    """What keeps the submit key from picking something that only resembles the last word."""
    if re.fullmatch(r"\s*/\S+", command):
        return "" if is_listed(command, harness) else harness.commands.closes_popup
    return " " if re.search(r"(?:\A|\s)\$\S+\Z", command) else ""


def _with_paths_guarded(payload: str, harness: Harness) -> str:
    attaches, guard = harness.paste.attaches, harness.paste.attach_guard
    if not (attaches and guard and attaches.search(payload)) or _small_pieces(payload, harness):
        return payload
    return attaches.compiled.sub(lambda path: path[0] + guard, payload)


def _cut_in_paths(piece: str, rules: PasteRules) -> list[str]:
    paths = rules.attaches.compiled.finditer(piece) if rules.attaches else ()
    # Before the last two characters, which leaves no extension whole even before a quote.
    cuts = [0, *(max(path.end() - 2, 0) for path in paths), len(piece)]
    return [piece[start:end] for start, end in pairwise(cuts) if start < end]


def _small_pieces(payload: str, harness: Harness) -> list[str] | None:
    """None where the payload goes in as one paste."""
    rules = harness.paste.split
    if rules is None or len(payload.encode()) > rules.up_to_bytes:
        return None
    if any(
        "\n" in each.lead and payload.startswith(each.lead) for each in harness.hazards.values()
    ):
        return None
    pieces = []
    start = 0
    while start < len(payload):
        end = _piece_end(payload, start, rules)
        pieces.append(payload[start:end])
        start = end
    return pieces if len(pieces) <= _MOST_PIECES else None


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
    return InputError(Reason.UNSAFE_TEXT, f"{harness.name} would {effect}. Start with other words.")


def alteration(text: str, harness: Harness) -> str | None:
    """A phrase for people. None if the agent gets exactly `text`, white space aside."""
    if text.isascii():
        return None
    words = as_kept(text, harness).split()
    changes = []
    if removed := sorted(Counter("".join(text.split())) - Counter("".join(words))):
        names = ", ".join(f"U+{ord(character):04X}" for character in removed[:_MOST_NAMED])
        changes.append(f"removes {names}" + (" and others" if removed[_MOST_NAMED:] else ""))
    if harness.paste.composes and not all(unicodedata.is_normalized("NFC", w) for w in words):
        changes.append("joins accents to their letters (Unicode NFC)")
    return "the agent " + " and ".join(changes) if changes else None
