"""Answering a dialog.

Every key rests on a fresh look at the dialog that was first seen. The selection moves one step at
a time, and no key is repeated: one that is only late would land on something else.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from fm_deliver.control.pressing import DRAWN_SECONDS, Grip, obstacle
from fm_deliver.journal import answers
from fm_deliver.model.errors import Error, InputError, NotNowError
from fm_deliver.model.reading import Dialog, Reading
from fm_deliver.model.reasons import Reason
from fm_deliver.model.request import clean, new_id
from fm_deliver.model.result import Result
from fm_deliver.model.rules import Pattern
from fm_deliver.model.screen_rules import DialogRule
from fm_deliver.places.endpoint import Endpoint, Look
from fm_deliver.places.waiting import stop_if_called_off, tidying_up
from fm_deliver.screen.graphemes import graphemes
from fm_deliver.turns.binding import bound_log
from fm_deliver.turns.subjects import call_for, on_screen, with_call

LONGEST_TEXT = 500
_END_COMPARED = 20
_LONGEST_SUBJECT_LOGGED = 200
_KEYS_MISS_THE_AGENT = (Reason.COPY_MODE, Reason.INPUT_OFF, Reason.SUSPENDED)
_NO_SELECTION = (
    "The dialog's choices can't be read. See it with `fm-deliver peek TARGET`, and press keys "
    "with `fm-deliver key TARGET KEY`."
)
_CHANGED = "The dialog changed or closed. Read it with `fm-deliver state TARGET`, and try again."


class _Wish(Struct, frozen=True, kw_only=True):
    choices: Sequence[str] = ()
    yes: bool = False
    no: bool = False
    text: str | None = None
    expect: str | None = None


def answer(
    endpoint: Endpoint,
    choice: str | Sequence[str] | None = None,
    timeout: float | None = None,
    *,
    yes: bool = False,
    no: bool = False,
    text: str | None = None,
    expect: str | None = None,
) -> Result:
    wish = _checked(choice, yes, no, text, expect)
    grip, id = Grip(endpoint, timeout), f"answer-{new_id()}"
    logged: list[str] = []

    def log(result: Result) -> None:
        result = replace(result, detail=f"{result.detail} {logged[0]}")
        answers.record(endpoint.journal.database, id, endpoint.key, endpoint.asked, result)

    def begin() -> Result:
        answering = _Answering(grip, wish.expect)
        act, dialog = answering.plan(wish), answering.dialog
        about = " ".join(dialog.subject.split())[:_LONGEST_SUBJECT_LOGGED]
        logged.append(f"It was the {dialog.kind} dialog {dialog.id}: {about}".removesuffix(": "))
        log(grip.result("unconfirmed", Reason.INTERRUPTED, "An answer was begun."))
        said = act() + _submit_review(grip, answering)
        if not wish.yes:
            _finish_refusal(grip, answering)
        another = " Another dialog is open now." if grip.seen.reading.dialog else ""
        return grip.result("done", Reason.ANSWERED, said + another)

    result = grip.hold(begin)
    if logged:
        # The keys have been pressed, so the caller needs this result more than an error.
        with suppress(Error):
            log(result)
    if result.dialog:
        result = replace(result, dialog=_with_log(grip, grip.seen).dialog)
    return result


def _checked(
    choice: str | Sequence[str] | None, yes: bool, no: bool, text: str | None, expect: str | None
) -> _Wish:
    choices = [choice] if isinstance(choice, str) else () if choice is None else choice
    if not (isinstance(choices, list | tuple) and all(isinstance(each, str) for each in choices)):
        raise InputError(Reason.BAD_ARGUMENT, "Give a choice as its label, in a string.")
    if not (isinstance(yes, bool) and isinstance(no, bool)):
        raise InputError(Reason.BAD_ARGUMENT, "Give `yes` and `no` as true or false.")
    if bool(choices) + yes + no + (text is not None) != 1:
        raise InputError(Reason.BAD_ARGUMENT, "Give one of a choice, `yes`, `no` and `text`.")
    if expect is not None and not (isinstance(expect, str) and expect):
        raise InputError(
            Reason.BAD_ARGUMENT, "Give the dialog's id, as `fm-deliver state` shows it."
        )
    if text is not None:
        text = clean(text).strip()
        if not 0 < len(text) <= LONGEST_TEXT or "\n" in text or "\t" in text:
            detail = (
                f"An answer in words is one line of 1 to {LONGEST_TEXT} characters, with no tab."
            )
            raise InputError(Reason.BAD_ARGUMENT, detail)
    return _Wish(choices=choices, yes=yes, no=no, text=text, expect=expect)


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
            Reason.AMBIGUOUS_CHOICE, f"That matches several options. Use one of {listed}."
        )
    raise InputError(Reason.NO_SUCH_CHOICE, f"No option has that label. Use one of {listed}.")


def _folded(label: str) -> str:
    return " ".join(label.replace("’", "'").casefold().split())


def _labels_for(words: Sequence[str], dialog: Dialog) -> list[str]:
    """Several words are one label unless the question takes several, and they can be several."""
    if dialog.ticked is None:
        return [label_for(" ".join(words), dialog.choices)]
    if not {*map(_folded, words)} <= {*map(_folded, dialog.choices)}:
        with suppress(InputError):
            return [label_for(" ".join(words), dialog.choices)]
    return [label_for(word, dialog.choices) for word in words]


class _Answering:
    """The keys for one dialog."""

    def __init__(self, grip: Grip, expect: str | None = None) -> None:
        self._grip = grip
        try:
            shown = _open_dialog(grip)
            if expect and shown.subject_cut:  # A long one may still be finding its height.
                grip.watch(lambda look: [_subject(look.reading)], steady=DRAWN_SECONDS)
                shown = _open_dialog(grip)
        except Error as error:
            if expect and error.reason is Reason.NO_DIALOG and not grip.seen.reading.dialog:
                raise NotNowError(Reason.DIALOG_CHANGED, _CHANGED) from None
            raise
        self._first = grip.seen.reading
        self.dialog = _with_log(grip, grip.seen).dialog or shown
        self.rule = grip.harness.dialogs[shown.kind]
        # An id that was read before the log had the call will do, if the screen shows it all.
        if expect not in (None, self.dialog.id, None if shown.subject_cut else shown.id):
            raise NotNowError(Reason.DIALOG_CHANGED, _CHANGED)

    def plan(self, wish: _Wish) -> Callable[[], str]:
        """Refuses what the dialog can't take. The result presses keys, and says what it did."""
        dialog, rule = self.dialog, self.rule
        if self._shows(self.rule.typing, self._grip.seen):
            raise NotNowError(Reason.DRAFT, "Somebody is typing an answer. Try again after that.")
        if wish.text is not None:
            text, field = wish.text, rule.other
            if not (field and self._shows(rule.scrolls, self._grip.seen)):
                self._only(field, "takes no answer in words")
            if field is None or dialog.ticked is not None:
                raise InputError(Reason.UNSUPPORTED, "This question needs a choice, not text.")
            return lambda: self._write(field, text)
        if wish.yes or wish.no:
            pattern = None if self._needs_a_label() else rule.yes if wish.yes else rule.no
            if wish.no and rule.no_is_last and (last := pattern):
                return lambda: self._choose(self._seek(last))
            labels = [self._only(pattern, f"has no plain {'yes' if wish.yes else 'no'}")]
        else:
            labels = _labels_for(wish.choices, dialog)
        if rule.other and any(map(rule.other.fullmatch, labels)) and not rule.other_stands_alone:
            raise InputError(
                Reason.NO_SUCH_CHOICE,
                "That option asks for text. Give it with `fm-deliver answer TARGET --text TEXT`.",
            )
        if dialog.ticked is not None:
            if rule.done_choice and any(map(rule.done_choice.fullmatch, labels)):
                raise InputError(Reason.NO_SUCH_CHOICE, "Give the options to tick, and no other.")
            return lambda: self._tick(labels)
        if not rule.shortcut(labels[0]) and dialog.selected is None:
            raise Error(Reason.NO_DIALOG, _NO_SELECTION)
        return lambda: self._choose(labels[0])

    def _needs_a_label(self) -> bool:
        """A dialog about a usage limit may look like any other, and a choice may cost money."""
        with suppress(Exception):
            log = bound_log(self._grip.endpoint, self._grip.seen)
            if log and call_for(self._first, log.pending_calls()):
                return False
            if log and (last := log.last()) and last.kind == "failed":
                return True
        words = "\n".join([*self._first.layout.dialog_text, *self.dialog.choices])
        return bool(self.rule.by_label_only and self.rule.by_label_only.search(words))

    @property
    def _has_call(self) -> bool:
        return self.dialog.id != on_screen(self.dialog.id)

    def _only(self, pattern: Pattern | None, lack: str) -> str:
        fits = [label for label in self.dialog.choices if pattern and pattern.fullmatch(label)]
        if len(fits) != 1:
            listed = ", ".join(f'"{label}"' for label in self.dialog.choices)
            raise InputError(Reason.NO_SUCH_CHOICE, f"This dialog {lack}. Use one of {listed}.")
        return fits[0]

    def _choose(self, label: str) -> str:
        self._await_hearing()
        shortcut = self.rule.shortcut(label)
        if not shortcut:
            self._reach(label)
        self._confirm(shortcut or self.rule.confirm_key, label)
        return f'Chose "{label}".'

    def _tick(self, labels: Sequence[str]) -> str:
        self._await_hearing()
        rule = self.rule
        for label in [*labels, *(_ticked(self.dialog) - {*labels})]:
            if (label in _ticked(self._now())) != (label in labels):
                self._toggle(label)
        if rule.done_choice:
            self._confirm(rule.confirm_key, self._seek(rule.done_choice))
        else:
            # Where the key that leaves also ticks the selected choice, that has to be one of ours.
            on = labels[-1] if rule.done_key == rule.confirm_key else None
            if on:
                self._reach(on)
            self._confirm(rule.done_key, on)
        return f"Chose {', '.join(map(_quoted, labels))}."

    def _toggle(self, label: str) -> None:
        if self.rule.tick_key:
            self._reach(label)
        now = self._now(label)
        self._step(
            self.rule.tick_key or str(now.choices.index(label) + 1),
            lambda after: (label in _ticked(after)) != (label in _ticked(now)),
        )
        self._grip.so_far = "Options were ticked, and nothing was confirmed."

    def _write(self, field: Pattern, text: str) -> str:
        grip, ending = self._grip, _squeezed([text])[-_END_COMPARED:]
        self._await_hearing()
        self._seek(field)
        if self.rule.other_key:
            self._step(self.rule.other_key, lambda _: self._shows(self.rule.typing, grip.seen))
        self._now()
        before = _squeezed(grip.seen.reading.layout.question_rows)

        def shows(look: Look) -> bool:
            rows = _squeezed(look.reading.layout.question_rows)
            return _is_same(self._first, look.reading) and rows != before and ending in rows

        grip.paste(text)
        try:
            if not grip.watch(shows, steady=DRAWN_SECONDS):
                raise Error(
                    Reason.NO_EFFECT,
                    "Your text did not appear in the dialog, so nothing was confirmed.",
                )
            stop_if_called_off()
        except Error as error:
            with tidying_up():
                if error.reason is Reason.INTERRUPTED and grip.watch(shows, steady=DRAWN_SECONDS):
                    grip.press(["Backspace"] * len(graphemes(text)))
                    grip.watch(lambda look: not shows(look))
            raise
        with tidying_up():  # It is too late to take them back.
            self._confirm(self.rule.confirm_key)
        return "Answered in words."

    @staticmethod
    def _shows(pattern: Pattern | None, look: Look) -> bool:
        return bool(pattern and pattern.search("\n".join(look.reading.layout.question_rows)))

    def _await_hearing(self) -> None:
        heard = self._grip.seen.time + self.rule.deaf_ms / 1000
        if self.rule.deaf_ms and not self._grip.watch(
            lambda look: look.time >= heard or not _is_same(self._first, look.reading)
        ):
            raise NotNowError(Reason.TIMED_OUT, "The dialog is not accepting keys yet. Try again.")

    def _now(self, label: str | None = None) -> Dialog:
        """A fresh look, which has to show the same dialog, and `label` once in it."""
        grip, selects = self._grip, self.dialog.selected is not None

        def is_whole(look: Look) -> bool:
            now = look.reading.dialog
            if now is None or not _is_same(self._first, look.reading):
                return False
            listed = label is None or now.choices.count(label) == 1
            return listed and (now.selected is not None or not selects)

        same = grip.expect(is_whole)
        if same and self._has_call:
            # Another look follows the log, so that nothing slow stands between it and a key.
            same = self._logged_id() == self.dialog.id and grip.expect(is_whole)
        if same and grip.seen.reading.dialog:
            return grip.seen.reading.dialog
        raise NotNowError(Reason.DIALOG_CHANGED, _CHANGED)

    def _logged_id(self) -> str | None:
        dialog = _with_log(self._grip, self._grip.seen).dialog
        return dialog.id if dialog else None

    def _reach(self, label: str) -> None:
        while _selected(now := self._now(label)) != label:
            self._move(now, back=label in now.choices[: now.selected])

    def _seek(self, pattern: Pattern) -> str:
        """Reach a choice of the agent's own. Those come last, and may be out of sight."""
        passed: set[str | None] = set()
        while True:
            now = self._now()
            if label := next(filter(pattern.fullmatch, reversed(now.choices)), None):
                self._reach(label)
                return label
            if _selected(now) in passed:
                raise InputError(Reason.NO_SUCH_CHOICE, "This dialog has no such option.")
            passed.add(_selected(now))
            self._move(now, back=False)

    def _move(self, now: Dialog, *, back: bool) -> None:
        if now.selected is None:
            raise NotNowError(Reason.DIALOG_CHANGED, _CHANGED)
        if self._grip.seen.time >= self._grip.deadline:
            raise NotNowError(
                Reason.TIMED_OUT, "Time ran out before the option was selected. Try again."
            )
        self._step(
            self.rule.previous_key if back else self.rule.next_key,
            lambda after: (
                after.selected is not None
                and (after.selected, after.choices) != (now.selected, now.choices)
            ),
        )

    def _step(self, key: str, has_worked: Callable[[Dialog], bool]) -> None:
        def has_moved(look: Look) -> bool:
            now = look.reading.dialog
            return now is not None and _is_same(self._first, look.reading) and has_worked(now)

        def is_another(look: Look) -> bool:
            return not _is_same(self._first, look.reading)

        self._grip.press([key])
        while not has_moved(self._grip.seen):
            if not self._grip.watch(lambda look: has_moved(look) or is_another(look)):
                detail = "The selection did not move, so nothing was confirmed."
                raise Error(Reason.NO_EFFECT, detail)
            # A half-drawn frame is no sign that the key has arrived.
            if is_another(self._grip.seen) and not self._grip.expect(lambda at: not is_another(at)):
                break
        self._grip.in_doubt = False
        self._grip.so_far = "The selection was moved, and nothing was confirmed."

    def _confirm(self, key: str, label: str | None = None) -> None:
        grip, now = self._grip, self._now(label)
        if label and not self.rule.shortcut(label) and _selected(now) != label:
            raise NotNowError(Reason.DIALOG_CHANGED, _CHANGED)
        if self.rule.line and self._shows(self.rule.typing, grip.seen):
            raise NotNowError(Reason.DIALOG_CHANGED, _CHANGED)
        grip.press([key, self.rule.confirm_key] if self.rule.line else [key])

        def has_gone(look: Look) -> bool:
            if _has_gone(self._first, look.reading):
                return True
            # Only the log tells one dialog from the next that looks the same.
            known = (None, self.dialog.id, on_screen(self.dialog.id))
            return self._has_call and self._logged_id() not in known

        if not grip.watch(has_gone, steady=DRAWN_SECONDS):
            what = _quoted(label) if label else "The answer"
            raise Error(Reason.NO_EFFECT, f"{what} was confirmed, but the dialog is still open.")


def _rule_in_view(grip: Grip) -> DialogRule | None:
    dialog = grip.seen.reading.dialog
    return grip.harness.dialogs.get(dialog.kind) if dialog and grip.seen.reading.harness else None


def _finish_refusal(grip: Grip, answered: _Answering) -> None:
    """Some agents ask for a reason before they take a no."""
    rule = _rule_in_view(grip)
    if rule and rule.after_no and not answered.rule.after_no:
        _Answering(grip).plan(_Wish(no=True))()


def _submit_review(grip: Grip, answered: _Answering) -> str:
    """After the last question, some agents show the answers once more."""
    rule = _rule_in_view(grip)
    if rule is None or not rule.review or answered.rule.review:
        return ""
    try:
        submit = _Answering(grip).plan(_Wish(yes=True))
    except InputError:
        return ""
    submit()
    return " The answers were submitted."


def _with_log(grip: Grip, look: Look) -> Reading:
    # A reader is a plugin. Whatever goes wrong in it only leaves us with the screen.
    with suppress(Exception):
        if log := bound_log(grip.endpoint, look):
            return with_call(look.reading, log.pending_calls())
    return look.reading


def _selected(dialog: Dialog) -> str | None:
    return None if dialog.selected is None else dialog.choices[dialog.selected]


def _ticked(dialog: Dialog) -> set[str]:
    return {dialog.choices[index] for index in dialog.ticked or ()}


def _quoted(label: str) -> str:
    return f'"{label}"'


def _squeezed(rows: Sequence[str]) -> str:
    return "".join(each for row in rows for each in row if each not in " │┃█")


def _open_dialog(grip: Grip) -> Dialog:
    if not _is_answerable(grip.seen):
        grip.expect(_is_answerable)
    reading = grip.seen.reading
    if reading.dialog and _is_answerable(grip.seen):
        return reading.dialog
    if reading.reason in (*_KEYS_MISS_THE_AGENT, Reason.AGENT_GONE, Reason.NO_AGENT):
        raise obstacle(grip.seen)
    if reading.layout.beside_dialog:
        detail = (
            "There is a draft in the input box, and keys would go there instead of to the "
            "dialog. Try again once it is sent or cleared."
        )
        raise NotNowError(Reason.DRAFT, detail)
    if reading.composer == "unknown":
        raise Error(Reason.NO_DIALOG, _NO_SELECTION)
    raise Error(
        Reason.NO_DIALOG,
        "No dialog is open. To wait for one, run `fm-deliver wait TARGET --until blocked`.",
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
