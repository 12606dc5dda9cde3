"""The user's `config.toml`."""

from typing import Annotated

from msgspec import Meta

from fm_deliver.model.receipt import WhenBusy
from fm_deliver.model.rules import Rules

MAX_SECONDS = 365 * 86400

Seconds = Annotated[float, Meta(ge=0, le=MAX_SECONDS)]


class SendConfig(Rules, frozen=True, kw_only=True):
    wait: Seconds = 10
    """The default of `--wait`."""
    timeout: Annotated[float, Meta(gt=0, le=MAX_SECONDS)] = 15
    """The default of `--timeout`."""
    when_busy: WhenBusy = "auto"
    """The default of `--when-busy`."""
    draft_still: Annotated[float, Meta(ge=1, le=MAX_SECONDS)] = 5
    """How long a draft has to stand still before `--past-draft` goes past it."""


class WaitConfig(Rules, frozen=True, kw_only=True):
    timeout: Seconds = 600
    """The default of `wait --timeout`."""
    dialog: Seconds = 2
    """How long a dialog may stay open before it ends a wait for `idle`."""


class AskConfig(Rules, frozen=True, kw_only=True):
    wait: Seconds = 600
    """The default of `ask --wait`, unless the timeout is shorter."""
    timeout: Seconds = 600
    """The default of `ask --timeout`."""
    dialog: Seconds = 2
    """How long a dialog may stay open before it ends an ask."""


class WatchConfig(Rules, frozen=True, kw_only=True):
    quiet: Seconds = 900
    """How long an agent that is not busy may show nothing new before that is an event. 0: never."""
    busy: Seconds = 3600
    """How long an agent may be busy without a break before that is an event. 0: never."""
    held: Seconds = 60
    """How long a stored message may wait before that is an event. 0: never."""
    revive: bool = False
    """Resume an agent that crashes while it has tasks, as `--revive` does."""
    exec: str = ""
    """The default of `--exec`: a command that is run for each event."""
    exec_timeout: Annotated[float, Meta(gt=0, le=MAX_SECONDS)] = 300
    """How long that command may run before it is killed."""
    digest_to: str = ""
    """The default of `--digest-to`: a lead agent that is told of events."""
    digest_after: Seconds = 5
    """How long an event waits for others to join it in a digest."""
    digest_stuck: Annotated[float, Meta(gt=0, le=MAX_SECONDS)] = 300
    """How long a digest may wait for the lead before that is an event."""
    kind: Annotated[tuple[str, ...], Meta(min_length=1)] = ("needs_person",)
    """The default of `--kind`: the events that the command and the lead get."""


class QueueConfig(Rules, frozen=True, kw_only=True):
    backoff: Annotated[float, Meta(gt=0, le=MAX_SECONDS)] = 5
    """The first wait after a limit with no stated end. Each further one doubles, up to 30 min."""
    retries: Annotated[int, Meta(ge=0, le=1000)] = 20
    """How often in a row an agent is told to go on after a limit. Then it takes a person."""
    revivals: Annotated[int, Meta(ge=0, le=1000)] = 3
    """How often a crashed agent is resumed with no good turn in between."""


class InboxConfig(Rules, frozen=True, kw_only=True):
    ring_every: Annotated[float, Meta(gt=0, le=MAX_SECONDS)] = 90
    """How long a record in a task's inbox may stay unread before `watch` rings again."""
    rings: Annotated[int, Meta(ge=0, le=1000)] = 3
    """How often `watch` rings again before the unread record is an event."""


class JournalConfig(Rules, frozen=True, kw_only=True):
    keep_days: Annotated[float, Meta(gt=0, le=36500)] = 30
    """How long events and settled receipts are kept, and so how long an id guards a message."""


class PluginsConfig(Rules, frozen=True, kw_only=True):
    disabled: tuple[str, ...] = ()
    """Plugins that are not loaded."""
    timeout: Annotated[float, Meta(gt=0, le=3600)] = 10
    """Seconds that a plugin has for an import or a hook, before it is skipped."""


class HostConfig(Rules, frozen=True, kw_only=True):
    command: Annotated[str, Meta(pattern=r"\A[^\x00\n]+\Z")] | None = None
    """What runs fm-deliver, as the host's shell reads it. By default, PATH and ~/.local/bin."""
    timeout: Annotated[float, Meta(gt=0, le=3600)] = 10
    """Seconds of silence before a connection counts as lost, and then for getting it back."""


class Config(Rules, frozen=True, kw_only=True):
    send: SendConfig = SendConfig()
    wait: WaitConfig = WaitConfig()
    ask: AskConfig = AskConfig()
    watch: WatchConfig = WatchConfig()
    queue: QueueConfig = QueueConfig()
    inbox: InboxConfig = InboxConfig()
    journal: JournalConfig = JournalConfig()
    plugins: PluginsConfig = PluginsConfig()
    hosts: dict[str, HostConfig] = {}  # noqa: RUF012
    """By the name that `--host` is given."""
