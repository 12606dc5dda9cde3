"""The tables of a harness file that say how an agent is started, followed and stopped."""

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


class InterruptRules(Rules, frozen=True, kw_only=True):
    keys: tuple[str, ...] = ()
    """The keys that end a turn."""


class ExitRules(Rules, frozen=True, kw_only=True):
    command: str | None = None
    """The command that ends the agent."""
