"""The tables of a harness file that say how a message goes in."""

from typing import Annotated, Literal

from msgspec import Meta

from fm_deliver.model.pattern import Pattern
from fm_deliver.model.rules import Rules

MAX_MESSAGE_BYTES = 1_048_576

Count = Annotated[int, Meta(ge=1)]


class SplitRules(Rules, frozen=True, kw_only=True):
    """For an agent that shows the model a large paste as pasted material, not as a request."""

    up_to_bytes: Count
    """Longer messages go in as one paste."""
    chars: Count
    """The most UTF-16 units in one piece."""
    newlines: Count
    """The most line ends in one piece."""


class PasteRules(Rules, frozen=True, kw_only=True):
    chips: tuple[Pattern, ...] = ()
    """What stands for a collapsed paste. A group named `lines`, `newlines`, `chars`, `kb` or `mb`
    must fit the text. The composer's white space is removed first, so write the pattern without."""
    chip_backspaces: Count = 1
    """How many presses of Backspace remove a chip."""
    knock_erasure: tuple[str, ...] = ("Backspace",)
    """The keys that erase the one character that is pasted to see whether the agent reads. Erasing
    from the start spares a person's key that has not been drawn yet."""
    tab_width: Count = 1
    """How many presses of Backspace remove a pasted tab."""
    max_bytes: Count = MAX_MESSAGE_BYTES
    """The largest message that reaches the model whole."""
    split: SplitRules | None = None
    """When and how to paste in pieces."""
    strips: Pattern | None = None
    """Invisible characters that stop the agent from submitting or garble it. None is pasted."""
    newline_before_slash: bool = False
    """Text that starts with a slash goes on the second line, where it opens no command popup."""


class SubmitRules(Rules, frozen=True, kw_only=True):
    key: str = "Enter"
    """Submits a message."""
    command_key: str = "Enter"
    """Submits text sent with `--command`."""
    mid_turn: bool = False
    """During a turn `key` queues the message, and can't answer a dialog that opens meanwhile."""
    beside_dialog: bool = False
    """While a dialog is open and the composer holds text, `key` submits that text."""
    hooks_run_late: bool = False
    """A hook sees a queued message only as it leaves the queue. With hooks, none is queued."""
    stalled_queue_key: str | None = None
    """Sends a message that the agent has queued although no turn is running."""
    least_gap_ms: Annotated[int, Meta(ge=0, le=5000)] = 0
    """The agent takes the key for a newline if it comes sooner than this after the paste."""
    too_early: Pattern | None = None
    """What a starting agent says, above its composer, when it turns the key down."""
    ms_per_char: Annotated[int, Meta(ge=0, le=1000)] = 0
    """For an agent that is slow to take long text: the wait for proof grows by this much for each
    character, by five minutes at most."""


class ProofRules(Rules, frozen=True, kw_only=True):
    sent: Pattern = Pattern(r"\W*")
    """Matches the start of a row, up to the text, where a sent or queued message begins."""
    queued: Pattern | None = None
    """Shows above the composer while a message waits in the agent's queue."""
    rejected: Pattern | None = None
    """What the agent says to a command that it doesn't have."""
    refused: Pattern | None = None
    """What it says when a hook refuses a message. A group named `words` has the hook's own."""


class CommandRules(Rules, frozen=True, kw_only=True):
    """For an agent that runs `/name` whatever spaces surround it. Such a message is refused."""

    names: tuple[str, ...] = ()
    """Its built-in commands and their aliases, without the slash. Case is ignored."""
    files: tuple[str, ...] = ()
    """Globs for the user's own commands: under the home if they start with `~/`, or else under the
    pane's directory and its parents. A file's stem is a command, as is a `SKILL.md`'s folder and
    the name that it declares."""


class Hazard(Rules, frozen=True, kw_only=True):
    """Text that the agent would not take as a message."""

    pattern: Pattern
    """Matched at the start of the message, with its outer white space removed."""
    cure: Literal["leading-space", "refuse"]
    """A space before the text makes it harmless, or nothing does."""
    effect: str = "run it as a command"
    """Completes "The agent would ..." in the refusal."""
