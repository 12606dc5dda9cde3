"""What a screen says about its agent."""

from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import asdict

from fm_deliver.model.reasons import Reason

Composer = Literal["empty", "pending", "unknown"]
Activity = Literal["idle", "busy", "blocked", "gone", "unknown"]
Until = Literal["idle", "busy", "blocked", "gone"]
"""An activity that can be waited for."""
Source = Literal["process", "log", "screen"]
Cause = Literal["rate_limit", "overloaded", "login", "context_full", "other"]


class LastTurn(Struct, frozen=True, kw_only=True):
    outcome: Literal["finished", "failed", "interrupted"]
    cause: Cause | None = None
    """Why it failed."""
    retry_at: float | None = None
    """When the limit ends, in seconds since the epoch, if the agent was told."""


class Dialog(Struct, frozen=True, kw_only=True):
    kind: str
    """The name of the rule that knows it, such as `permission`, `trust` or `model`."""
    question: str = ""
    choices: tuple[str, ...] = ()
    """The labels, without their numbers, selection marks and key hints."""
    selected: int | None = None
    ticked: tuple[int, ...] | None = None
    """The choices that are ticked, in a question that takes several. Else None."""
    subject: str = ""
    """What it asks about: the command, the path or the plan, or else the dialog's own text."""
    subject_cut: bool = False
    """A part of the subject is missing, or may be."""
    id: str = ""
    """A fingerprint of this very dialog, for `answer` to expect."""


class Layout(Struct, frozen=True, kw_only=True):
    """The parts of a screen that a delivery needs beyond the verdict."""

    history: tuple[str, ...] = ()
    """Plain rows above the composer's frame; with no composer, every row."""
    cursor_at_end: bool | None = None
    """Nothing but blanks and ghost text follows the insertion point."""
    clipped: bool = False
    """The composer has, or may have, scrolled its first rows out of sight."""
    beside_dialog: bool = False
    """A dialog is open, and yet the composer, with `text` in it, has the keyboard."""
    dialog_text: tuple[str, ...] = ()
    """A dialog's rows down to its first choice, which say what it is about."""
    around_command: str | None = None
    """If a dialog's subject is a command, the rest of its text."""
    question_rows: tuple[str, ...] = ()
    """All the rows of a question, with what has been typed into it."""
    debris: str = ""
    """Characters that an empty composer shows, because the agent failed to erase them."""
    stolen_keys: str = ""
    """Characters that something on screen takes as its answer if the text starts with one."""
    key_mode: str | None = None
    """The one of the harness's `key_modes` that the composer is in."""
    submit_key: str | None = None
    """The key that the agent offers for queueing the composer's text."""
    shows_every_turn: bool = False
    """A turn could not be running here without a busy mark."""
    failure: str | None = None
    """The words with which the screen says that the latest turn failed."""
    interrupted: bool = False
    """The screen says that the latest turn was interrupted."""


class Reading(Struct, frozen=True, kw_only=True):
    target: str | None = None
    host: str | None = None
    """Where `target` is, if not on this machine."""
    harness: str | None
    composer: Composer
    text: str | None = None
    """The visible typed text, a line for each row, without ghost text. `!` leads in shell mode."""
    activity: Activity
    source: Source = "screen"
    """Where `activity` comes from."""
    reason: Reason
    dialog: Dialog | None = None
    last_turn: LastTurn | None = None
    """How the latest turn ended. None while a turn runs, and where no log tells."""
    model: str | None = None
    """The model in use, where the log tells."""
    context_tokens: int | None = None
    """The size of the model's last request, where the log tells."""
    evidence: tuple[str, ...] = ()
    """The steps to the verdict, for people. They name rows and rules, and quote no typed text."""
    layout: Layout = Layout()
    """For fm-deliver's own use, and no part of what is promised."""


def reported_fields(reading: Reading, *, explain: bool = False) -> dict[str, Any]:
    """What a report shows of a reading."""
    hidden = ("layout",) if explain else ("layout", "evidence")
    return {name: value for name, value in asdict(reading).items() if name not in hidden}
