"""An agent, as data: the whole of a harness file."""

import re
from typing import Literal

from fm_deliver.model.backend import Checked, Program
from fm_deliver.model.delivery_rules import (
    CommandRules,
    Hazard,
    PastDraftRules,
    PasteRules,
    ProofRules,
    SubmitRules,
)
from fm_deliver.model.rules import Pattern, Rules
from fm_deliver.model.screen_rules import ActivityRules, ComposerRules, DialogRule, ProcessRules


class LogRules(Rules, frozen=True, kw_only=True):
    reader: str | None = None
    """The `SessionLog` subclass that reads the agent's own log, as `module:Class`."""


class SharedRules(Rules, frozen=True, kw_only=True):
    arguments: Pattern | None = None
    """Found in the arguments of a process of the agent that runs the tools of several panes."""
    variables: tuple[str, ...] = ()
    """Variables in which that process gives a command the id of the calling conversation."""
    meta: tuple[str, ...] = ()
    """Keys of an MCP call's `_meta` that hold such an id."""
    avoid: tuple[str, ...] = ()
    """Arguments with which the agent starts no such process. `doctor --try` gives them."""


class LaunchRules(Rules, frozen=True, kw_only=True):
    command: tuple[str, ...] = ()
    """The program, by the name that it has on PATH, and the arguments that it always gets."""
    model: tuple[str, ...] = ()
    """The arguments that choose a model, which stands for `{model}`."""
    resume: tuple[str, ...] = ()
    """The arguments that resume a conversation, whose id stands for `{session}`."""
    resumes_late: bool = False
    """It takes messages before it has loaded a conversation, and writes to the log once it has."""
    steady_ms: int = 0
    """How long its first composer must stand, if a start-up dialog can still replace it."""
    model_options: tuple[str, ...] = ()
    """Other spellings of the option that chooses a model."""
    once: tuple[str, ...] = ()
    """Options that a relaunch drops with their values: a first prompt, a session, a worktree."""
    switches: tuple[str, ...] = ()
    """Options without a value. A word after one is a prompt, which a relaunch must not repeat."""
    with_value: tuple[str, ...] = ()
    """Options that take one value."""
    with_values: tuple[str, ...] = ()
    """Options that take every word up to the next option."""
    markers: tuple[str, ...] = ()
    """Variables that the agent sets for its own children. No new agent inherits them."""


class InterruptRules(Rules, frozen=True, kw_only=True):
    keys: tuple[str, ...] = ()
    """The keys that end a turn."""
    again: Pattern | None = None
    """Shows on the screen while the agent wants the keys a second time."""
    quits_within_ms: int = 0
    """A second press this soon ends the agent. So a turn has to show for this long first."""
    notice: Pattern | None = None
    """What the agent adds to the conversation on screen when a turn is interrupted."""
    spares_draft: bool = False
    """The keys leave a draft as it is. Without this, a draft defers the interrupt."""
    draft_hides_turn: bool = False
    """With a draft in the composer a turn may show no busy mark, so the log is asked."""
    puts_prompt_back: bool = False
    """A prompt that has no reply yet goes back to the composer."""
    queued: Pattern | None = None
    """In place of `proof.queued`, if that can stay on screen after the queue has emptied."""
    queue: Literal["sent", "returned", "kept", "unknown"] = "unknown"
    """Queued messages start the next turn, go back to the composer, or wait for a new message."""


class Confirmation(Rules, frozen=True, kw_only=True):
    dialog: str
    """Its kind, among `dialogs`."""
    key: str
    """Says yes to it."""


class ExitRules(Rules, frozen=True, kw_only=True):
    command: str | None = None
    """The command that ends the agent."""
    confirm: Confirmation | None = None
    """For an agent that then asks whether to quit."""


class HookRules(Rules, frozen=True, kw_only=True):
    wakes: Literal["exit_code", "channel"]
    """The agent runs the hook in the background, and wakes when it exits 2 with text on stderr.
    Or it would wait for the hook, which therefore ends at once, and uses `past_draft.channel`."""
    folder: str
    """The agent's folder, under the user's home."""
    variable: str = ""
    """The variable that names another folder."""
    file: str
    """What `hook --install` edits or writes, under that folder."""
    event: str = "Stop"
    """The list under `hooks` in that JSON file."""
    entry: str = ""
    """The JSON object to add to that list. `{command}` stands for the command, as a string."""
    script: str = ""
    """In place of `entry`, the whole file. `{argv}` stands for the command, as a JSON list."""
    session_variable: str = ""
    """Gives a command the id of the calling conversation, so a resumed lead keeps its workers."""
    next_step: str = ""
    """What the user has to do after `hook --install`."""


class Harness(Rules, frozen=True, kw_only=True):
    name: str
    """What `--harness` takes. It defaults to the file's name."""
    title: str = ""
    """The agent's full name."""
    extends: str | None = None
    """The harness whose rules this file is laid over, as an override is. Its `title`, `checked`,
    `program` and `process` are not taken over."""
    checked: Checked = Checked()
    program: Program = Program()
    process: ProcessRules = ProcessRules()
    composer: ComposerRules = ComposerRules()
    activity: ActivityRules = ActivityRules()
    dialogs: dict[str, DialogRule] = {}  # noqa: RUF012 - msgspec copies it for each instance
    """By kind. They only name a dialog: one that is not listed still stops a send."""
    paste: PasteRules = PasteRules()
    submit: SubmitRules = SubmitRules()
    proof: ProofRules = ProofRules()
    past_draft: PastDraftRules = PastDraftRules()
    commands: CommandRules = CommandRules()
    hazards: dict[str, Hazard] = {}  # noqa: RUF012
    """By any name. The first that matches decides."""
    log: LogRules = LogRules()
    shared: SharedRules = SharedRules()
    launch: LaunchRules = LaunchRules()
    interrupt: InterruptRules = InterruptRules()
    exit: ExitRules = ExitRules()
    hook: HookRules | None = None
    """How `fm-deliver hook` wakes it as a lead."""

    @property
    def program_names(self) -> tuple[str, ...]:
        """The commands that start it. A process name serves only if it is no real pattern."""
        if self.program.names is not None:
            return self.program.names
        first = (name.source for name in self.process.names[:1])
        return tuple(name for name in first if re.fullmatch(r"[\w-]+", name))
