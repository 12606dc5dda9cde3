"""The tables of a harness file that say how to recognise an agent and read its screen."""

from typing import Annotated, Literal

from msgspec import Meta

from fm_deliver.model.rules import Pattern, Rules

Column = Annotated[int, Meta(ge=0, le=1000)]
Place = Literal[
    "above", "top-edge", "inside", "placeholder", "bottom-edge", "below", "title", "screen"
]


class ProcessRules(Rules, frozen=True, kw_only=True):
    names: tuple[Pattern, ...] = ()
    """One matches the whole name of the program, or of the script or module that it interprets.
    The name has no folder, no `.js` or `.exe`, and no `.NAME-wrapped` around it. It is also tried
    without what packagers add, such as `-unwrapped`, `-bin`, `.real`, a version or a platform."""
    paths: tuple[Pattern, ...] = ()
    """One is found in the path of that program or script, whatever its name."""


class FrameRule(Rules, frozen=True, kw_only=True):
    """One way in which the agent draws its composer."""

    shape: Literal[
        "rules", "band", "barred-band", "box", "margin", "bar", "bare", "line", "repeated"
    ]
    """`rules`: between two rows of `─`. `band`: between a row of `▄` and one of `▀`. `box`: with
    corners and sides. `bar`: right of `┃`, over a status row and `╹`. `bare`: only a glyph.
    `line`: a `prompt` and unindented rows at the end of the screen, as for a screen reader.
    `repeated`: under one row of `─`, with the same `prompt` on every row. A shell can look like
    that, so it counts only while the agent's process is seen, and runs no other program. A
    blank row will do for the `─` where the terminal is known to give the agent each key at once.
    `margin`: a `prompt`, then rows that start with a `margin`, however few hold text.
    `barred-band`: right of `┃`, between a row of `╻▄` and one of `╹▀`."""
    glyphs: str = ""
    """The characters that can stand before the text, with one space between. None if blank."""
    shell_glyphs: str = ""
    """The characters that take the glyph's place in shell mode."""
    typed_glyphs: str = ""
    """Those of `glyphs` that are the text's own first character, drawn in the glyph's place."""
    least_rows: Annotated[int, Meta(ge=1)] = 1
    """It is padded with blank rows to this height."""
    columns: tuple[Column, ...] = (0,)
    """Where the glyph can be, from 0. With no glyph, where the text starts. `bar` ignores it."""
    centred: bool = False
    """It stands in the middle of the pane, so the glyph can be in any column but the first."""
    footer: Pattern | None = None
    """Matches the first row under a `bare` composer, for when no blank row parts the two."""
    needs_footer: bool = False
    """Without `footer` under it, this `bare` composer could be a shell's prompt."""
    stale: Pattern = Pattern(r"^[^\s\[]")
    """Matches a row under the frame that only a later program would write. It is used when there
    is no cursor to go by."""
    prompt: Pattern | None = None
    """Matches the first row of a `line` or a `margin`, up to where the text starts. In `rules` it
    takes the place of `glyphs`, later rows are not indented, and marks find it `inside`."""
    margin: Pattern | None = None
    """The same for the later rows of a `margin`."""
    header: Pattern | None = None
    """Found in the eight rows above a `line`, less blank ones. It tells the `prompt` from a
    shell's, and from a row of a draft."""
    common: bool = False
    """Other programs draw the same. Where no process names the agent, it needs the `signature`."""
    no_break_space: bool = False
    """This agent puts U+00A0 after the glyph, which serves as its `signature` too."""


class Mark(Rules, frozen=True, kw_only=True):
    """Something that the agent shows at a known place."""

    where: Place = "above"
    """`above` and `below` are the 30 nearest rows outside the frame, less blank ones, so `\\Z`
    in `above` is the frame. `inside` is the composer's `aside`, or its status row in a `bar`.
    In a `margin` it is the first row's text, and `top-edge` is the row above.
    Two are for `other_conversations` alone: `placeholder` is the composer's text while none of it
    is typed, and `screen` is every row but blank ones, while no composer has the keyboard."""
    pattern: Pattern
    """Searched for there. Tie it to a column that messages and replies never start in."""


class KeyThief(Mark, frozen=True, kw_only=True):
    """A prompt that leaves the composer usable, but answers to some first characters."""

    keys: str
    """Those characters."""


class KeyMode(Mark, frozen=True, kw_only=True):
    """A mode of the composer, such as vim's normal mode, in which other keys erase.

    Choose keys that no dialog takes as an answer.
    """

    backspace_key: str
    """Removes the character before the cursor."""
    delete_key: str
    """Removes the one at the cursor."""
    leave_key: str | None = None
    """Ends the mode. It is used for text of several rows, where those keys stop at a line end."""


class OtherConversation(Mark, frozen=True, kw_only=True):
    """Says that the screen shows a subagent, a side chat or a list of sessions.

    A name that ends a status line `below` can read like one of the line's own items. Groups named
    `separator` and `label` tell them apart: the name has the separator's colour, and on a line
    of one colour it is not taken from the pane's title.
    """

    also: Mark | None = None
    """Has to show as well."""
    unless: Mark | None = None
    """Says that it is the main conversation after all."""
    blocks: bool = False
    """It is a list that waits for a person's choice, so the agent is `blocked`."""


class ScrollRules(Rules, frozen=True, kw_only=True):
    above: Pattern | None = None
    """Shows in the top edge while rows are hidden above."""
    below: Pattern | None = None
    """Shows in the bottom edge, or the last row's gutter, while rows are hidden below."""
    gutter: str = ""
    """The characters of a scrollbar or of arrows at the composer's right edge."""
    full_rows: Annotated[int, Meta(ge=1)] | None = None
    """For an agent that scrolls with no mark: from this many rows on, it may have."""
    half_pane_less: Annotated[int, Meta(ge=0)] | None = None
    """For one whose composer grows with the pane: it may have at exactly half the pane's rows less
    this many. `full_rows` is then the least that this can be."""


class ComposerRules(Rules, frozen=True, kw_only=True):
    frames: dict[str, FrameRule] = {}  # noqa: RUF012 - msgspec copies it for each instance
    """By any name. The first that fits is used."""
    cursor: Literal["inside", "visible", "parked"] = "inside"
    """While the composer has the keyboard, the terminal's cursor is at the insertion point
    (`inside`), there and never hidden (`visible`), or hidden somewhere else (`parked`)."""
    parks_unfocused: bool = False
    """In a terminal without focus it draws no caret, and hides the cursor after its last row."""
    focus_elsewhere: Pattern | None = None
    """With `parks_unfocused`: found in a row while another part of the agent has the keyboard."""
    shaded_by_dialogs: bool = False
    """A dialog darkens the rest of the screen. That gives it away where there is no cursor."""
    redrawn: Pattern | None = None
    """Matches all the text of a frame that is another editor: an extension's, or a dialog's."""
    arrows: bool = False
    """Left and Right move through the text, so ours can be taken out of a person's."""
    late_right: bool = False
    """Right is ignored until the agent has drawn the cursor away from the end of the text."""
    full_row_focus: Mark | None = None
    """For a `visible` cursor that hides when text fills a box's last row: says that the composer
    still has the keyboard."""
    placeholders: tuple[Pattern, ...] = ()
    """One matches the whole of a placeholder, with its rows joined by a space."""
    always_placeholder: bool = False
    """An empty composer always shows one, so a blank composer holds white space."""
    ghost_styles: tuple[Literal["dim", "italic"], ...] = ("dim",)
    """Styles that typed text never has. A faded colour counts only for placeholders and hints."""
    grey_ghosts: bool = False
    """Nor is typed text ever a faded grey."""
    uncoloured: bool = False
    """Typed text has no colour, so coloured text in the frame is a menu."""
    decoration: Pattern | None = None
    """Matches a character that the agent scatters over the composer, in colour."""
    end_caret: str = ""
    """What the agent draws as its caret at the end of a row. Elsewhere it restyles a character."""
    argument_hint: Pattern | None = None
    """Matches all that follows the cursor after a command, if that is a hint with no style."""
    aside: Pattern | None = None
    """Matches a note at the right end of the first row, which is not part of the text."""
    scroll: ScrollRules = ScrollRules()
    """How a composer shows that it holds more than fits."""
    stale_cells: bool = False
    """Any character of earlier text can stay on screen, past the cursor or a faded placeholder."""
    attachments: Mark | None = None
    """Matches files that would go with the next message. They are a draft, even with no text."""
    suggestion: Mark | None = None
    """Says that the text in the composer is only suggested. It counts if styles can't tell."""
    key_hint: Mark | None = None
    """Names, in a group called `key`, the key that queues a message in place of `submit.key`."""
    shell_mode: Mark | None = None
    """Says that the composer is in shell mode, where no glyph does."""
    beside_dialog: Mark | None = None
    """Says that a dialog waits while the composer has the keyboard."""
    starting: dict[str, Mark] = {}  # noqa: RUF012
    """By any name. While all of them show, the agent is loading and ignores the submit key."""
    key_thieves: dict[str, KeyThief] = {}  # noqa: RUF012
    """By any name."""
    key_modes: dict[str, KeyMode] = {}  # noqa: RUF012
    """By any name."""
    other_conversations: dict[str, OtherConversation] = {}  # noqa: RUF012
    """By any name. While any one of them shows, nothing is typed."""
    divider: str = ""
    """The character of a line down the whole screen, which has the main conversation on its left
    and another on its right."""
    signature: Mark | None = None
    """Tells this agent from others by the screen alone. A frame with no glyph needs it for that."""


class ActivityRules(Rules, frozen=True, kw_only=True):
    busy: dict[str, Mark] = {}  # noqa: RUF012
    """By any name. Any one of them shows that a turn is running."""
    busy_untitled: dict[str, Mark] = {}  # noqa: RUF012
    """Weaker marks, which count only where the backend gives no title."""
    stale_title: Mark | None = None
    """Says that no turn is running, whatever the pane's title still shows."""
    failed: Mark | None = None
    """For a log that records no failure: says that the latest turn failed. A group named `words`
    has the cause."""
    interrupted: Mark | None = None
    """For a log that records no interrupt: says that the latest turn was interrupted."""
    hides_cursor: bool = False
    """For an agent that draws no input box during a turn: a hidden cursor shows one too. So does
    a mark in `busy` whose place is `screen`. So does a terminal in line mode, under a sent
    message. All count only while its process is seen."""
    mark_scrolls_away: bool = False
    """A turn may show no busy mark at all, so an interrupt goes by the agent's status and log."""
    always_marked: bool = False
    """Every turn shows a busy mark, so an idle screen overrules a turn that the log leaves open."""


class DialogRule(Rules, frozen=True, kw_only=True):
    question: Pattern | None = None
    """Matches the question's row; a group named `question` narrows it. Without this, the rule
    takes any numbered list with a selected row."""
    footer: Pattern | None = None
    """For a dialog in the model's own words: matches its row of key hints, among the last four on
    the screen. `choice` then reads its choices, if `top` and `question` match where given."""
    line: Pattern | None = None
    """For a question that is answered by typing: matches the whole of the screen's last line. Its
    groups are `question` and `choices`, such as `(Y)es/(N)o`. A key from `shortcuts` is typed, and
    then `confirm_key`. What it asks about stands above it, in reverse video."""
    marks: str = ""
    """The characters that can stand before the selected choice. Its neighbours are the others."""
    choice: Pattern | None = None
    """In place of `marks`: matches each choice under the question, with a group named `label`.
    The selected one fills a group named `mark`, or else has a background of its own. With
    `footer`, a group named `box` holds a tick or a space, and one named `number` counts from 1."""
    overlay: bool = False
    """It is drawn over the screen, leaves the composer in sight, and may have no choices."""
    boxed: bool = False
    """Only the box around its question belongs to it, and not what shows on either side."""
    top: Pattern | None = None
    """Matches its first row, if what it asks about stands above the question."""
    tall: bool = False
    """Its question can scroll off the screen. It is then known by its `yes` choice."""
    command: Pattern | None = None
    """Finds a group named `command` in its rows, which are joined without their margins."""
    cut: Pattern | None = None
    """Matches a row that stands for others, which are left out."""
    cuts_silently: bool = False
    """It may leave rows out with no sign, so only the agent's log can give its whole subject."""
    yes: Pattern | None = None
    """The whole label that approves this once, and never more."""
    no: Pattern | None = None
    """The whole label that refuses this once."""
    no_is_last: bool = False
    """That label ends a list that scrolls in a short pane, so it may be out of sight."""
    by_label_only: Pattern | None = None
    """Words in a dialog that is about no logged tool call, which rule out `yes` and `no`."""
    hint: Pattern | None = None
    """Matches a row of the agent's own under a question, which is no part of it."""
    other: Pattern | None = None
    """The whole label of the choice that takes an answer in words."""
    other_stands_alone: bool = False
    """That choice is an answer without words too."""
    other_key: str | None = None
    """Opens that choice's field, if selecting it is not enough."""
    typing: Pattern | None = None
    """Matches while that field is open."""
    tick_key: str | None = None
    """Ticks the selected choice of a question that takes several. Without it, its number does."""
    done_key: str = "Tab"
    """Leaves such a question."""
    done_choice: Pattern | None = None
    """In place of `done_key`: the label to choose."""
    scrolls: Pattern | None = None
    """Matches a row that says that a question has more choices than it shows."""
    review: bool = False
    """It only sums up the answers to questions. After the last of them, its `yes` is chosen."""
    after_no: bool = False
    """It only follows a refusal, to ask for a reason. Its `no` is then chosen too."""
    next_key: str = "Down"
    """Moves the selection to the next choice."""
    previous_key: str = "Up"
    """Moves it back."""
    confirm_key: str = "Enter"
    """Takes the selected choice."""
    shortcuts: dict[str, str] = {}  # noqa: RUF012
    """For a dialog that has no selection: the key that takes each choice, by its label."""
    discard_key: str | None = None
    """For a dialog that holds a message which a hook has refused: the key that drops it."""
    deaf_ms: Annotated[int, Meta(ge=0, le=5000)] = 0
    """It ignores keys for this long after it opens."""

    def shortcut(self, label: str) -> str | None:
        """A narrow pane wraps a long label, and only its first row is read."""
        wrapped = (key for whole, key in self.shortcuts.items() if whole.startswith(f"{label} "))
        return self.shortcuts.get(label) or next(wrapped, None)
