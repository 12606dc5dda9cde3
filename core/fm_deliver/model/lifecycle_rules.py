"""The tables of a harness file that say how an agent is started, followed and stopped."""

from typing import Literal

from fm_deliver.model.pattern import Pattern
from fm_deliver.model.rules import Rules


class LogRules(Rules, frozen=True, kw_only=True):
    reader: str | None = None
    """The `SessionLog` subclass that reads the agent's own log, as `module:Class`."""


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


class ExitRules(Rules, frozen=True, kw_only=True):
    command: str | None = None
    """The command that ends the agent."""
