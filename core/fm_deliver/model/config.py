"""The user's `config.toml`."""

from typing import Annotated

from msgspec import Meta

from fm_deliver.model.receipt import WhenBusy
from fm_deliver.model.rules import Rules

MAX_SECONDS = 365 * 86400

Seconds = Annotated[float, Meta(ge=0, le=MAX_SECONDS)]


class SendConfig(Rules, frozen=True, kw_only=True):
    wait: Seconds = 10
    """How long `send` waits until it is safe to type. `--wait` overrides it."""
    timeout: Annotated[float, Meta(gt=0, le=MAX_SECONDS)] = 15
    """How long `send` waits for its text to show, and then for proof. `--timeout` overrides it."""
    when_busy: WhenBusy = "auto"
    """What `send` does if the agent is working. `--when-busy` overrides it."""
    draft_still: Annotated[float, Meta(ge=1, le=MAX_SECONDS)] = 5
    """How long a draft must stay unchanged before `--past-draft` sends."""


class WaitConfig(Rules, frozen=True, kw_only=True):
    timeout: Seconds = 600
    """How long `wait` waits. `--timeout` overrides it."""
    dialog: Seconds = 2
    """A wait for `idle` gives up when a dialog has been open this long."""


class AskConfig(Rules, frozen=True, kw_only=True):
    wait: Seconds = 600
    """How long `ask` waits for the agent to be free, at most its timeout. `--wait` overrides it."""
    timeout: Seconds = 600
    """How long `ask` waits for the reply. `--timeout` overrides it."""
    dialog: Seconds = 2
    """`ask` gives up when a dialog has been open this long. `--dialog` overrides it."""


class WatchConfig(Rules, frozen=True, kw_only=True):
    quiet: Seconds = 900
    """Record an event when an agent that isn't busy shows nothing new for this long. 0 is off."""
    busy: Seconds = 3600
    """Record an event when an agent has been busy this long without a break. 0 is off."""
    held: Seconds = 60
    """Record an event when a stored message has waited this long. 0 is off."""
    revive: bool = False
    """Resume an agent that crashes while it has tasks, as `--revive` does."""
    exec: str = ""
    """A command to run for each event of a `kind` below. `--exec` overrides it."""
    exec_timeout: Annotated[float, Meta(gt=0, le=MAX_SECONDS)] = 300
    """How long that command may run before it is killed."""
    digest_to: str = ""
    """An agent to tell about those events, several in one message. `--digest-to` overrides it."""
    digest_after: Seconds = 5
    """How long to collect events before telling that agent."""
    digest_stuck: Annotated[float, Meta(gt=0, le=MAX_SECONDS)] = 300
    """Record an event when that message has waited this long to be delivered."""
    kind: Annotated[tuple[str, ...], Meta(min_length=1)] = ("needs_person",)
    """The kinds of event that `exec` and `digest_to` get. `--kind` overrides it."""


class QueueConfig(Rules, frozen=True, kw_only=True):
    backoff: Annotated[float, Meta(gt=0, le=MAX_SECONDS)] = 5
    """The wait after a rate limit that gives no end time. It doubles each time, up to 30 min."""
    retries: Annotated[int, Meta(ge=0, le=1000)] = 20
    """How many times in a row to retry after a rate limit. After that, the queue waits for you."""
    revivals: Annotated[int, Meta(ge=0, le=1000)] = 3
    """How many times in a row to resume a crashed agent. A successful turn resets the count."""


class InboxConfig(Rules, frozen=True, kw_only=True):
    ring_every: Annotated[float, Meta(gt=0, le=MAX_SECONDS)] = 90
    """With firstmate: `watch` reminds an agent when its inbox has been unread this long."""
    rings: Annotated[int, Meta(ge=0, le=1000)] = 3
    """How many reminders `watch` sends before it records an event instead."""


class JournalConfig(Rules, frozen=True, kw_only=True):
    keep_days: Annotated[float, Meta(gt=0, le=36500)] = 30
    """Days to keep events and finished messages' receipts. After that, an id can send again."""


class PluginsConfig(Rules, frozen=True, kw_only=True):
    disabled: tuple[str, ...] = ()
    """The names of plugins not to load."""
    timeout: Annotated[float, Meta(gt=0, le=3600)] = 10
    """A plugin is skipped if its import or one of its hooks takes longer than this."""


class HostConfig(Rules, frozen=True, kw_only=True):
    command: Annotated[str, Meta(pattern=r"\A[^\x00\n]+\Z")] | None = None
    """The shell command that runs fm-deliver there. Default: look on PATH and in ~/.local/bin."""
    timeout: Annotated[float, Meta(gt=0, le=3600)] = 10
    """A connection counts as lost after this much silence. Reconnecting may take as long again."""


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
    """Settings for other machines, each under the name that you give to `--host`."""
