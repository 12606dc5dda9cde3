"""The tables of a harness file that say how a message goes in."""

from typing import Annotated, Literal

from msgspec import Meta

from fm_deliver.model.rules import Pattern, Rules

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
    required: bool = False
    """A message that can't go in as 256 pieces or fewer is refused."""


class Rewrite(Rules, frozen=True, kw_only=True):
    """Words that the agent would replace, anywhere in a message."""

    pattern: Pattern
    """Finds them."""
    guard: str
    """White space that goes after each match, so that the agent doesn't know them."""


class PasteRules(Rules, frozen=True, kw_only=True):
    chips: tuple[Pattern, ...] = ()
    """What stands for a collapsed paste. A group named `lines`, `newlines`, `chars`, `kb` or `mb`
    must fit the text, and one named `start` must begin it. The composer's white space is removed
    first, so write the pattern without."""
    chip_backspaces: Count = 1
    """How many presses of Backspace remove a chip."""
    chip_spaces: Count | None = None
    """For a chip that is plain text, which Backspace removes a character at a time: how many
    spaces it has at most."""
    knock_erasure: tuple[str, ...] = ("Backspace",)
    """The keys that erase the one character that is pasted to see whether the agent reads. Erasing
    from the start spares a person's key that has not been drawn yet."""
    row_erasure: tuple[str, ...] = ()
    """For a mode that the screen doesn't show, in which Backspace only moves the cursor: the keys
    that then remove the row after it. They must do nothing in an empty composer."""
    lone_keys: bool = False
    """The agent takes keys that arrive together for text. So each key of an erasure, or of
    `fm-deliver key`, waits until the one before it has been drawn."""
    uneven_backspace: bool = False
    """Backspace may remove more or less than one grapheme cluster."""
    tab_width: Count = 1
    """How many presses of Backspace remove a pasted tab."""
    tab_drawn: str = " "
    """What the composer shows for a tab."""
    mode_lapses: bool = False
    """The agent turns bracketed paste off while it prints, but still reads the brackets. A
    backend that can then always writes them."""
    completes_words: bool = False
    """Any last word can open a popup that covers the text, so a space follows every message."""
    max_bytes: Count = MAX_MESSAGE_BYTES
    """The largest message that reaches the model whole."""
    split: SplitRules | None = None
    """When and how to paste in pieces."""
    strips: Pattern | None = None
    """Invisible characters, outside ASCII, that the agent won't submit. None is pasted."""
    rewrites: Rewrite | None = None
    """How to keep the agent from changing the text as it submits it."""
    composes: bool = False
    """The agent normalises a message to NFC."""
    collapse_chars: Count | None = None
    """A paste of this many characters becomes a chip, even if most are closing spaces. Text that
    the agent and the terminal may draw differently is padded so, and is then never drawn."""
    collapse_lines: Count | None = None
    """The same, for an agent that doesn't trim the spaces: a paste of this many lines."""
    collapse_if: Pattern | None = None
    """Found in other text that is padded so, as it is safe or quick to erase only as a chip."""
    doubles: Pattern | None = None
    """A character that the agent takes for an escape as it expands a chip. It is pasted twice, and
    the text is padded."""
    newline_before_slash: bool = False
    """Text that starts with a slash goes on the second line, where it opens no command popup."""
    attaches: Pattern | None = None
    """A path, up to the end of its extension or closing quote, that the agent would turn into an
    attachment. The paste is cut in two inside it."""
    attach_guard: str = ""
    """White space that the agent doesn't trim. Where `split` doesn't apply, it goes after such a
    path in place of the cut."""


class SubmitRules(Rules, frozen=True, kw_only=True):
    key: str = "Enter"
    """Submits a message."""
    second_key: str | None = None
    """Submits a message to an idle agent that has read `key` and ignored it, as it is rebound."""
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
    typed_after_a_key: bool = False
    """Straight after a person's key, the agent takes a submit key for text: a tab or a newline."""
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
    """What it says when a hook refuses a message. A group named `words` has the hook's own. One
    named `passing` marks a notice that soon goes, and that the next would replace unseen: a send
    lets it go first."""


class CommandRules(Rules, frozen=True, kw_only=True):
    """The agent's slash commands. It is `hazards` that keeps a message from running as one."""

    names: tuple[str, ...] = ()
    """Its built-in commands and their aliases, without the slash. Case is ignored. A message that
    starts with one is refused, as a forgotten `--command`."""
    picked: tuple[str, ...] = ()
    """Built-in commands that run only when the submit key picks them from the popup."""
    files: tuple[str, ...] = ()
    """Globs for the user's own commands. They are not read: with any, a message that starts with a
    slash is refused unless its hazard's `lead` is more than spaces and line ends."""
    closes_popup: str = ""
    """White space that follows a name that is not in `names` or `picked`, so that the submit key
    doesn't pick a similar command from the popup."""
    unknown: Literal["stays", "dropped", "message"] = "stays"
    """A command that the agent doesn't have stays in the composer, is dropped with the words of
    `proof.rejected`, or goes to the model as a message."""


class Hazard(Rules, frozen=True, kw_only=True):
    """Text that the agent would not take as a message."""

    pattern: Pattern
    """Matched at the start of the message, without its outer white space and format characters."""
    cure: Literal["leading-space", "refuse"]
    """`lead` before the text makes it harmless, or nothing does."""
    lead: str = " "
    """For an agent that trims spaces, give white space that it doesn't trim. Anything else makes
    the receipt `altered`. With line ends in it, the paste is not split, so that it collapses."""
    effect: str = "run it as a command"
    """Completes "The agent would ..." in the refusal."""


class KeymapRules(Rules, frozen=True, kw_only=True):
    """The file in which a person can give the stash key another meaning."""

    variable: str
    """The variable that names the agent's folder."""
    folder: str
    """That folder, under the home, if the variable is not set."""
    file: str
    """The file's name in it."""
    rebound: Pattern
    """Found in the file if the key may do something else. It is then never pressed."""


class StashRules(Rules, frozen=True, kw_only=True):
    """For an agent that sets a draft aside, and puts it back by itself after the next message.

    The patterns are searched for from two rows above the composer down, less blank rows.
    """

    key: str
    """Sets the draft aside, and brings it back into an empty composer."""
    taken: Pattern
    """Shows while something is set aside. The key is then never pressed."""
    in_view: Pattern
    """Shows only while nothing covers or cuts the place where `taken` would be."""
    least_columns: Count = 1
    """A narrower pane may leave `taken` out."""
    keymap: KeymapRules | None = None
    """Where the key can be rebound."""


class Exchange(Rules, frozen=True, kw_only=True):
    say: str
    """A line for the program's input. `{session}`, `{text}` and `{id}` become JSON strings: the
    conversation, the message, and a new id."""
    answer: Pattern
    """Found in the line of its output that answers."""


class ChannelRules(Rules, frozen=True, kw_only=True):
    """For an agent whose program can queue a message for a running conversation. It needs a log."""

    arguments: tuple[str, ...]
    """The agent's own program is run with these, in the agent's directory and environment."""
    greeting: Exchange
    """What comes first. It must not hold the text."""
    message: Exchange
    """What hands the message in."""
    refused: Pattern
    """Found in that answer only if the message was surely not taken."""
    moves_after: tuple[Literal["finished", "failed", "interrupted"], ...] = ("finished",)
    """The ends of a turn after which the agent takes from that queue by itself."""


class PastDraftRules(Rules, frozen=True, kw_only=True):
    """How `--past-draft` gets a message in. With neither way, a draft defers it."""

    stash: StashRules | None = None
    """By setting the draft aside."""
    channel: ChannelRules | None = None
    """By going round the composer."""
