"""What goes into the state machine, and what comes out."""

from typing import Literal

from msgspec import Struct

from fm_deliver.delivery.proof import Baseline
from fm_deliver.delivery.transitions import Phase
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import Outcome

Way = Literal["stash", "channel"]


class Signs(Struct, frozen=True, kw_only=True):
    """What is known besides the screen."""

    typing: bool = False
    """The multiplexer shows that a person has just pressed a key in the pane."""
    turn_due: bool = False
    """The agent's log has a turn running or about to, which the screen may not show yet."""
    hooked: bool = False
    """A hook can refuse a message that the screen already shows as sent."""
    refused: bool = False
    """The agent's log says that one has refused ours."""
    way_past: Way | None = None
    """The draft has stood still, and the message may go past it like this."""
    stashed: bool = False
    """The agent shows that it holds a draft aside."""


class Progress(Struct, frozen=True, kw_only=True):
    """How far a message has got. It is journalled before each write, as if that had happened."""

    phase: Phase = Phase.WAITING
    knocking: bool = False
    """Only the probe has been written, and none of the message."""
    presses: int = 0
    """Of the submit key."""
    forced: bool = False
    """It was pressed at a moment when a dialog could have taken it."""
    hooked: bool = False
    """A hook could refuse it, so a new row on the screen proves nothing."""
    refused: bool = False
    nudged: bool = False
    """The one key was pressed that moves a stalled queue, or that drops a refused message."""
    probed: bool = False
    withdrawn: bool = False
    """Its erasure was begun, once every earlier submit key was known to have failed."""
    baseline: Baseline = Baseline()
    refusals: int = 0
    """How many refusals by hooks the screen showed before the paste."""
    over_stash: bool = False
    """The submit key brings a person's draft back into the composer."""
    by_channel: bool = False
    """It was handed to the agent's own program. None of it is ever in the composer."""

    @property
    def may_be_submitted(self) -> bool:
        return self.presses > 0 and not self.withdrawn

    @property
    def recovery_phase(self) -> Phase:
        if self.may_be_submitted:
            return Phase.REFUSED if self.refused else Phase.LEFT_SUBMITTED
        return Phase.LEFT_EDITED if self.probed or self.withdrawn else Phase.LEFT_PASTED


class Write(Struct, frozen=True, kw_only=True):
    """Paste these pieces, press these keys or use the channel, and then tell the machine."""

    then: Progress
    pieces: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
    plainer_keys: tuple[str, ...] = ()
    """Pressed in place of `keys`, where the backend lacks one of those."""


class Verdict(Struct, frozen=True):
    outcome: Outcome
    reason: Reason
