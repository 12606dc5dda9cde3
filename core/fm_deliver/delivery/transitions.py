"""Every route to a write, on one page.

What must be true before a write:

- PASTE: the composer is provably empty, and no submit key was ever pressed for this message.
  An agent that is leaving or hung looks just the same, and its shell would run every line. So
  before text with a line end, and after a draft has just gone, we knock: we paste one character,
  see it, erase it and see that too.
- SUBMIT: the composer holds exactly our text, with the cursor at its end.
- RESUBMIT: the same, in a recovery, with the agent idle and shown to be responsive. Only once.
  A send starts that recovery itself if the agent shows that the key came too early.
- WITHDRAW: the cursor is at the composer's end, and it is certain which keys remove only ours.
- MOVE_BACK: our withdrawal shows, and has left the cursor inside a person's text. Only once.
- PROBE: an earlier sender's write may still wait in the terminal's input, behind a frozen screen.
  We paste one character and erase it. Once it shows, the agent has read all that came before.
- MOVE_QUEUE: an idle agent with an empty composer has queued our message. Only once.
- DISCARD: a hook has refused our message, and the dialog that holds it is open. Only once.
- PASS_DRAFT: the sender asked, the agent is idle, and the draft has stood still. Only once. Either
  the message goes round the composer, or the stash key is pressed while the stash is provably free.
  Nobody presses that key to bring a draft back: after a person's key it would replace the draft.
  Once a submit key has brought the draft back, nothing more is written.
- CLEAR_PROMPT: the agent has left, and what we pasted stands unrun at its shell's prompt.

No write is made while the multiplexer shows that a person is typing, until the time is up.
"""

from enum import Enum, StrEnum, auto
from typing import NamedTuple


class Phase(StrEnum):
    """Journalled by value."""

    WAITING = "waiting"
    KNOCKED = "knocked"
    HEARD = "heard"
    """The knock was seen and erased."""
    PASTED = "pasted"
    COVERED = "covered"
    """A dialog opened after the paste, which it has either hidden or swallowed."""
    CUT_SHORT = "cut_short"
    """The pane took the first pieces of the paste, and refused a later one."""
    SUBMITTED = "submitted"
    REFUSED = "refused"
    """A hook has refused the message, and the agent may put it back in the composer."""
    WITHDRAWING = "withdrawing"
    MOVED_BACK = "moved_back"
    """Our text was seen to go, and the cursor was sent back to the end of a person's."""
    PROMPT_CLEARED = "prompt_cleared"
    LEFT_PASTED = "left_pasted"
    """A recovery starts here if no submit key can have been pressed."""
    LEFT_EDITED = "left_edited"
    """Or here, if a probe or an erasure may still be on its way to the screen."""
    LEFT_SUBMITTED = "left_submitted"
    PROBING = "probing"
    RESPONSIVE = "responsive"
    UNRESPONSIVE = "unresponsive"


class Sight(Enum):
    """A reading, as it bears on our message."""

    GONE = auto()
    OURS_AT_PROMPT = auto()
    DIALOG = auto()
    UNREADABLE = auto()
    EMPTY = auto()
    EMPTY_BUT_BUSY = auto()
    FORGOTTEN_DRAFT = auto()
    OLD_NOTICE = auto()
    """The composer is empty, but a refusal of ours would look just like the one that shows."""
    OURS = auto()
    OURS_BUT_BUSY = auto()
    OURS_AFTER_EARLY_KEY = auto()
    """The agent took the submit key for the end of the paste, or said that it is not ready.
    Or a hook may have given the text back, or the key may be rebound. A probe shows whether
    the key has been read."""
    PART_OF_OURS = auto()
    """Nothing but pieces of our text, and chips that may stand for the rest."""
    MIXED = auto()
    """A person's text is beside ours, which can be taken out exactly."""
    FOREIGN = auto()
    KNOCK = auto()
    PROBE = auto()
    WITHDRAWN = auto()
    CURSOR_ASTRAY = auto()
    """Ours has gone, and the cursor is not yet back where the person had it."""
    REJECTED = auto()
    TAKEN_OVER = auto()
    """After a command, the composer has given way to something that no rule knows."""
    AWAITING_HOOK = auto()
    """It shows as sent, and only the agent's log can say whether it was."""
    STALLED_IN_QUEUE = auto()
    REFUSED = auto()
    HELD_BY_DIALOG = auto()
    """The agent asks what to do with our refused message."""
    PROVEN = auto()


class Step(Enum):
    WAIT = auto()
    PASTE = auto()
    PASS_DRAFT = auto()
    ERASE_KNOCK = auto()
    START_OVER = auto()
    NOTE_COVER = auto()
    NOTE_REFUSAL = auto()
    CLEAR_PROMPT = auto()
    MOVE_QUEUE = auto()
    DISCARD = auto()
    SUBMIT = auto()
    RESUBMIT = auto()
    WITHDRAW = auto()
    WITHDRAW_IF_UNPRESSED = auto()
    MOVE_BACK = auto()
    PROBE = auto()
    ERASE_SEEN_PROBE = auto()
    ERASE_UNSEEN_PROBE = auto()
    SUCCEED = auto()
    REFUSE = auto()
    """Nothing of ours was submitted or is left in the pane."""
    REFUSE_IF_UNPRESSED = auto()
    REJECT = auto()
    GIVE_UP = auto()
    """Unconfirmed."""


class Rule(NamedTuple):
    now: Step = Step.WAIT
    steady: Step = Step.WAIT
    """Once the sight has stood for so long that it can't be a half-drawn frame."""
    late: Step = Step.GIVE_UP
    """At the phase's time limit."""


# `None` stands for every sight that a phase doesn't list.
_Rules = dict[Sight | None, Rule]

_AFTER_WRITE: _Rules = {
    None: Rule(),
    # The shell needs a moment to show what the agent left unread.
    Sight.GONE: Rule(steady=Step.REFUSE_IF_UNPRESSED, late=Step.REFUSE_IF_UNPRESSED),
    Sight.OURS_AT_PROMPT: Rule(now=Step.CLEAR_PROMPT),
    Sight.DIALOG: Rule(now=Step.NOTE_COVER),
    Sight.MIXED: Rule(steady=Step.WITHDRAW),
    Sight.FOREIGN: Rule(steady=Step.GIVE_UP),
}
_AFTER_PASTE: _Rules = {
    **_AFTER_WRITE,
    Sight.OURS: Rule(now=Step.SUBMIT),
    Sight.OURS_BUT_BUSY: Rule(late=Step.WITHDRAW),
    Sight.PART_OF_OURS: Rule(late=Step.WITHDRAW),
    # Somebody else pressed the submit key.
    Sight.PROVEN: Rule(steady=Step.SUCCEED),
}
_IN_RECOVERY: _Rules = {
    None: Rule(),
    Sight.GONE: Rule(now=Step.REFUSE_IF_UNPRESSED),
    Sight.PROVEN: Rule(now=Step.SUCCEED),
    Sight.REFUSED: Rule(now=Step.NOTE_REFUSAL),
    Sight.PROBE: Rule(steady=Step.ERASE_SEEN_PROBE),
    Sight.FOREIGN: Rule(steady=Step.GIVE_UP),
    Sight.MIXED: Rule(steady=Step.WITHDRAW_IF_UNPRESSED),
    Sight.PART_OF_OURS: Rule(steady=Step.WITHDRAW_IF_UNPRESSED),
}

TRANSITIONS: dict[Phase, _Rules] = {
    Phase.WAITING: {
        Sight.EMPTY: Rule(now=Step.PASTE),
        Sight.FORGOTTEN_DRAFT: Rule(now=Step.PASS_DRAFT),
        Sight.OLD_NOTICE: Rule(late=Step.PASTE),
        Sight.GONE: Rule(now=Step.REFUSE),
        None: Rule(late=Step.REFUSE),
    },
    Phase.KNOCKED: {**_AFTER_WRITE, Sight.KNOCK: Rule(now=Step.ERASE_KNOCK)},
    Phase.HEARD: {
        **_AFTER_WRITE,
        Sight.EMPTY: Rule(now=Step.PASTE),
        Sight.EMPTY_BUT_BUSY: Rule(now=Step.START_OVER),
        Sight.KNOCK: Rule(late=Step.WITHDRAW),
        Sight.FOREIGN: Rule(steady=Step.START_OVER),
    },
    Phase.PASTED: _AFTER_PASTE,
    Phase.COVERED: {
        **_AFTER_PASTE,
        Sight.DIALOG: Rule(),
        Sight.KNOCK: Rule(steady=Step.ERASE_KNOCK),
        Sight.EMPTY: Rule(steady=Step.PASTE),
    },
    Phase.CUT_SHORT: {
        Sight.PART_OF_OURS: Rule(steady=Step.WITHDRAW, late=Step.WITHDRAW),
        Sight.MIXED: Rule(steady=Step.WITHDRAW),
        Sight.FOREIGN: Rule(steady=Step.GIVE_UP),
        Sight.GONE: Rule(now=Step.GIVE_UP),
        None: Rule(),
    },
    Phase.SUBMITTED: {
        Sight.PROVEN: Rule(now=Step.SUCCEED),
        Sight.TAKEN_OVER: Rule(steady=Step.SUCCEED),
        Sight.REJECTED: Rule(now=Step.REJECT),
        Sight.REFUSED: Rule(now=Step.NOTE_REFUSAL),
        Sight.STALLED_IN_QUEUE: Rule(steady=Step.MOVE_QUEUE),
        Sight.OURS_AFTER_EARLY_KEY: Rule(steady=Step.PROBE),
        # The agent has read a person's key that came with ours, and has submitted nothing.
        Sight.MIXED: Rule(steady=Step.WITHDRAW),
        Sight.GONE: Rule(now=Step.GIVE_UP),
        None: Rule(),
    },
    Phase.REFUSED: {
        Sight.OURS: Rule(now=Step.WITHDRAW),
        Sight.OURS_BUT_BUSY: Rule(now=Step.WITHDRAW),
        Sight.HELD_BY_DIALOG: Rule(now=Step.DISCARD),
        Sight.PART_OF_OURS: Rule(steady=Step.WITHDRAW),
        Sight.MIXED: Rule(steady=Step.WITHDRAW),
        Sight.EMPTY: Rule(steady=Step.REFUSE, late=Step.REFUSE),
        Sight.EMPTY_BUT_BUSY: Rule(steady=Step.REFUSE, late=Step.REFUSE),
        Sight.FOREIGN: Rule(steady=Step.REFUSE, late=Step.REFUSE),
        Sight.GONE: Rule(now=Step.REFUSE),
        None: Rule(),
    },
    Phase.PROMPT_CLEARED: {None: Rule(now=Step.REFUSE_IF_UNPRESSED)},
    Phase.WITHDRAWING: {
        Sight.WITHDRAWN: Rule(now=Step.REFUSE),
        Sight.CURSOR_ASTRAY: Rule(now=Step.MOVE_BACK),
        # A person may have submitted it just before our keys. The log is asked last.
        Sight.AWAITING_HOOK: Rule(steady=Step.GIVE_UP),
        Sight.GONE: Rule(now=Step.GIVE_UP),
        None: Rule(),
    },
    Phase.MOVED_BACK: {
        Sight.CURSOR_ASTRAY: Rule(steady=Step.REFUSE, late=Step.REFUSE),
        None: Rule(now=Step.REFUSE),
    },
    Phase.LEFT_PASTED: {
        **_IN_RECOVERY,
        Sight.OURS: Rule(now=Step.SUBMIT),
        Sight.EMPTY: Rule(now=Step.PROBE),
    },
    Phase.LEFT_EDITED: {
        **_IN_RECOVERY,
        Sight.OURS: Rule(steady=Step.PROBE),
        Sight.EMPTY: Rule(steady=Step.PROBE),
        # A second erasure, on top of one that a frozen agent has yet to read, would take the draft.
        Sight.MIXED: Rule(steady=Step.GIVE_UP),
    },
    Phase.LEFT_SUBMITTED: {
        **_IN_RECOVERY,
        Sight.OURS: Rule(steady=Step.PROBE),
        Sight.EMPTY: Rule(steady=Step.GIVE_UP),
        Sight.EMPTY_BUT_BUSY: Rule(steady=Step.GIVE_UP),
    },
    Phase.PROBING: {
        Sight.PROBE: Rule(now=Step.ERASE_SEEN_PROBE),
        Sight.OURS: Rule(late=Step.ERASE_UNSEEN_PROBE),
        Sight.OURS_BUT_BUSY: Rule(late=Step.ERASE_UNSEEN_PROBE),
        Sight.PART_OF_OURS: Rule(late=Step.ERASE_UNSEEN_PROBE),
        Sight.EMPTY: Rule(late=Step.ERASE_UNSEEN_PROBE),
        Sight.GONE: Rule(now=Step.GIVE_UP),
        None: Rule(),
    },
    Phase.RESPONSIVE: {
        **_IN_RECOVERY,
        Sight.PROBE: Rule(),
        Sight.OURS: Rule(now=Step.RESUBMIT),
        Sight.EMPTY: Rule(now=Step.REFUSE_IF_UNPRESSED),
    },
    Phase.UNRESPONSIVE: {None: Rule(now=Step.GIVE_UP)},
}

LEFT = (Phase.LEFT_PASTED, Phase.LEFT_EDITED, Phase.LEFT_SUBMITTED)


def rule_for(phase: Phase, sight: Sight) -> Rule:
    rules = TRANSITIONS[phase]
    return rules.get(sight, rules[None])
