"""A dialog's whole subject, from the tool call in the agent's log that it asks about."""

from collections.abc import Sequence
from pathlib import PurePath

from msgspec.structs import replace

from fm_deliver.composer.dialogs import fingerprint
from fm_deliver.model.reading import Dialog, Reading
from fm_deliver.model.session_log import ToolCall

_DRAWN_AROUND_LINES = str.maketrans("", "", "·│┃")


def with_call(reading: Reading, pending: Sequence[ToolCall]) -> Reading:
    """The screen has to bear the call out, since a subagent's dialog is about none of them."""
    dialog = reading.dialog
    if dialog is None or not dialog.subject or reading.layout.question_rows:
        return reading
    around = reading.layout.around_command
    fits = [call for call in pending if _fits(call, dialog, around is not None)]
    # A file's name or a plan's end is too little to pick one call out of several.
    fits = [call for call in fits if call.about == "command" or len(pending) == 1]
    if len({call.text for call in fits}) != 1:
        return reading
    shown = dialog.id
    if dialog.subject_cut and around is not None:
        # How much of a long command shows can change while its dialog stays open.
        shown = fingerprint([dialog.kind, _letters(around)])
    id = f"{shown}-{fingerprint([fits[0].id, fits[0].text])}"
    return replace(reading, dialog=replace(dialog, subject=fits[0].text, subject_cut=False, id=id))


def on_screen(id: str) -> str:
    """The part of a dialog's id that needs no log."""
    return id.partition("-")[0]


def _fits(call: ToolCall, dialog: Dialog, is_command: bool) -> bool:
    if call.about == "command":
        shown, whole = _bare(dialog.subject), _bare(call.text)
        return (
            is_command
            and bool(shown)
            and (shown in whole if dialog.subject_cut else shown == whole)
        )
    if call.about == "path" and not is_command:
        names = (PurePath(word.rstrip("?")).name for word in dialog.subject.split())
        return PurePath(call.text).name in filter(None, names)
    if call.about == "plan" and not is_command:
        ending = _letters(call.text)[-80:]
        return bool(ending) and ending in _letters(dialog.subject)
    return False


def _bare(command: str) -> str:
    return "".join(command.translate(_DRAWN_AROUND_LINES).split())


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))
