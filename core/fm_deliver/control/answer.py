"""Choosing a dialog's option by its label.

Every key rests on a fresh look at the dialog that was first seen. The selection moves one step at
a time, and no key is repeated: one that is only late would land on something else.
"""

from collections.abc import Sequence

from fm_deliver.control.pressing import DRAWN_SECONDS, Grip, obstacle
from fm_deliver.model.errors import Error, InputError, NotNowError
from fm_deliver.model.reading import Dialog, Reading
from fm_deliver.model.reasons import Reason
from fm_deliver.model.result import Result
from fm_deliver.places.endpoint import Endpoint, Look

_KEYS_MISS_THE_AGENT = (Reason.COPY_MODE, Reason.INPUT_OFF, Reason.SUSPENDED)
_NO_SELECTION = "No choices with a selection can be read. Use `fm-deliver peek` and `key`."


def answer(endpoint: Endpoint, choice: str, timeout: float | None = None) -> Result:
    if not isinstance(choice, str):
        raise InputError(Reason.BAD_ARGUMENT, "Give the choice as its label, in a string.")
    grip = Grip(endpoint, timeout)
    return grip.hold(lambda: _answer(grip, choice))


def label_for(choice: str, labels: Sequence[str]) -> str:
    """The one label that is `choice`, or else starts with it. Case and spacing don't count."""
    wanted = _folded(choice)
    fits = (
        [label for label in labels if label == choice]
        or [label for label in labels if _folded(label) == wanted]
        or [label for label in labels if wanted and _folded(label).startswith(wanted)]
    )
    if len(fits) == 1:
        return fits[0]
    listed = ", ".join(f'"{label}"' for label in labels)
    if fits:
        raise InputError(
            Reason.AMBIGUOUS_CHOICE, f"That fits several options. Use one of {listed}."
        )
    raise InputError(Reason.NO_SUCH_CHOICE, f"No option has that label. Use one of {listed}.")


def _folded(label: str) -> str:
    return " ".join(label.replace("’", "'").casefold().split())


def _answer(grip: Grip, choice: str) -> Result:
    dialog = _open_dialog(grip)
    first, rule = grip.seen.reading, grip.harness.dialogs[dialog.kind]
    label = label_for(choice, dialog.choices)
    shortcut = rule.shortcuts.get(label)
    if shortcut is None and dialog.selected is None:
        raise Error(Reason.NO_DIALOG, _NO_SELECTION)

    def steps(look: Look) -> int | None:
        """How far the option is from the selection, if this is still the same dialog."""
        now = look.reading.dialog
        if now is None or not _is_same(first, look.reading) or now.choices.count(label) != 1:
            return None
        if shortcut:
            return 0
        return None if now.selected is None else now.choices.index(label) - now.selected

    def steps_now() -> int:
        grip.expect(lambda look: steps(look) is not None or look.reading.reason is Reason.DIALOG)
        if (left := steps(grip.seen)) is None:
            detail = "The dialog changed or closed. Read it with `fm-deliver state`, and try again."
            raise NotNowError(Reason.DIALOG_CHANGED, detail)
        return left

    if rule.deaf_ms:
        heard = grip.seen.time + rule.deaf_ms / 1000
        if not grip.watch(lambda look: look.time >= heard or steps(look) is None):
            raise NotNowError(Reason.TIMED_OUT, "The dialog takes no keys yet. Raise --timeout.")
    while left := steps_now():
        if grip.seen.time >= grip.deadline:
            raise NotNowError(Reason.TIMED_OUT, "The option was not reached. Raise --timeout.")
        grip.press([rule.next_key if left > 0 else rule.previous_key])
        if not grip.watch(lambda look: steps(look) != left):
            raise Error(Reason.NO_EFFECT, "The selection did not move, so nothing was confirmed.")
        grip.in_doubt, grip.so_far = False, "The selection was moved, and nothing was confirmed."
    grip.press([shortcut or rule.confirm_key])
    if not grip.watch(lambda look: _has_gone(first, look.reading), steady=DRAWN_SECONDS):
        raise Error(Reason.NO_EFFECT, f'"{label}" was confirmed, and the dialog still shows.')
    another = " Another dialog is open now." if grip.seen.reading.dialog else ""
    return grip.result("done", Reason.ANSWERED, f'Chose "{label}".{another}')


def _open_dialog(grip: Grip) -> Dialog:
    if not _is_answerable(grip.seen):
        grip.expect(_is_answerable)
    reading = grip.seen.reading
    if reading.dialog and _is_answerable(grip.seen):
        return reading.dialog
    if reading.reason in (*_KEYS_MISS_THE_AGENT, Reason.AGENT_GONE, Reason.NO_AGENT):
        raise obstacle(grip.seen)
    if reading.layout.beside_dialog:
        detail = "A draft beside the dialog has the keyboard. Try again once it is sent or cleared."
        raise NotNowError(Reason.DRAFT, detail)
    if reading.composer == "unknown":
        raise Error(Reason.NO_DIALOG, _NO_SELECTION)
    raise Error(
        Reason.NO_DIALOG, "No dialog is open. `fm-deliver wait --until blocked` awaits one."
    )


def _is_answerable(look: Look) -> bool:
    reading = look.reading
    takes_keys = reading.reason is Reason.DIALOG and not reading.layout.beside_dialog
    return takes_keys and bool(reading.harness and reading.dialog and reading.dialog.choices)


def _is_same(first: Reading, now: Reading) -> bool:
    return now.reason is Reason.DIALOG and _subject(now) == _subject(first)


def _has_gone(first: Reading, now: Reading) -> bool:
    return now.reason not in _KEYS_MISS_THE_AGENT and _subject(now) != _subject(first)


def _subject(reading: Reading) -> tuple[str, ...]:
    """What a dialog is about. Its choices may scroll, so they are no part of that."""
    dialog = reading.dialog
    return (dialog.kind, dialog.question, *reading.layout.dialog_text) if dialog else ()
