"""An agent, as data: the whole of a harness file."""

import re

from fm_deliver.model.backend import Checked, Program
from fm_deliver.model.delivery_rules import (
    CommandRules,
    Hazard,
    PasteRules,
    ProofRules,
    SubmitRules,
)
from fm_deliver.model.lifecycle_rules import ExitRules, InterruptRules, LaunchRules, LogRules
from fm_deliver.model.rules import Rules
from fm_deliver.model.screen_rules import ActivityRules, ComposerRules, DialogRule, ProcessRules


class Harness(Rules, frozen=True, kw_only=True):
    name: str
    """What `--harness` takes. It defaults to the file's name."""
    title: str = ""
    """The agent's full name."""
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
    commands: CommandRules = CommandRules()
    hazards: dict[str, Hazard] = {}  # noqa: RUF012
    """By any name. The first that matches decides."""
    log: LogRules = LogRules()
    launch: LaunchRules = LaunchRules()
    interrupt: InterruptRules = InterruptRules()
    exit: ExitRules = ExitRules()

    @property
    def program_names(self) -> tuple[str, ...]:
        """The commands that start it. A process name serves only if it is no real pattern."""
        if self.program.names is not None:
            return self.program.names
        first = (name.source for name in self.process.names[:1])
        return tuple(name for name in first if re.fullmatch(r"[\w-]+", name))
