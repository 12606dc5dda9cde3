"""A dialog's whole subject, from the tool call in the agent's log that it asks about."""

import json
from collections.abc import Sequence
from pathlib import PurePath

from msgspec.structs import replace

from fm_deliver.composer.dialogs import fingerprint
from fm_deliver.model.reading import Dialog, Reading
from fm_deliver.model.session_log import ToolCall

_DRAWN_AROUND_LINES = str.maketrans("", "", "·│┃")
_END = 20


def with_call(reading: Reading, pending: Sequence[ToolCall]) -> Reading:
    dialog = reading.dialog
    if dialog is None or not pending or reading.layout.question_rows:
        return reading
    if (call := call_for(reading, pending)) is None:
        # Two edits of one file can look the same. What waits in the log still tells them apart.
        id = f"{dialog.id}-{fingerprint([pending[0].id])}"
        return replace(reading, dialog=replace(dialog, id=id))
    shown, around = dialog.id, reading.layout.around_command
    if dialog.subject_cut and around is not None:
        # How much of a long command shows can change while its dialog stays open.
        shown = fingerprint([dialog.kind, _letters(around)])
    id = f"{shown}-{fingerprint([call.id, call.text])}"
    subject = f"{call.name} {call.text}" if call.about == "other" else call.text
    return replace(reading, dialog=replace(dialog, subject=subject, subject_cut=False, id=id))


def call_for(reading: Reading, pending: Sequence[ToolCall]) -> ToolCall | None:
    """The screen has to bear the call out, since a subagent's dialog is about none of them."""
    dialog = reading.dialog
    if dialog is None or not dialog.subject or reading.layout.question_rows:
        return None
    is_command = reading.layout.around_command is not None
    fits = [call for call in pending if _fits(call, dialog, is_command)]
    # A file's name or a plan's end is too little to pick one call out of several.
    fits = [call for call in fits if call.about == "command" or len(pending) == 1]
    return fits[0] if len({call.text for call in fits}) == 1 else None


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
    return not is_command and _shows_tool(call, _letters(dialog.subject).casefold())


def _shows_tool(call: ToolCall, shown: str) -> bool:
    """Its name shows, and so does the start or the end of each argument."""
    try:
        values = json.loads(call.text).values()
    except (ValueError, AttributeError):
        return False
    name = _letters(call.name.rpartition("__")[2]).casefold()
    words = (_letters(each if isinstance(each, str) else json.dumps(each)) for each in values)
    ends = ((each[:_END].casefold(), each[-_END:].casefold()) for each in words)
    return bool(name) and name in shown and all(a in shown or b in shown for a, b in ends)


def _bare(command: str) -> str:
    return "".join(command.translate(_DRAWN_AROUND_LINES).split())


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))
