"""What was said in a pane's conversation, by the agent's own log."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from msgspec import Struct

from fm_deliver.model.capture import AgentRun
from fm_deliver.model.errors import Error
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import with_target
from fm_deliver.model.result import TranscriptRow
from fm_deliver.model.session_log import SessionLog
from fm_deliver.places.endpoint import Endpoint
from fm_deliver.turns.tracker import Tracker

T = TypeVar("T")
_PEEK = "`fm-deliver peek TARGET` shows the screen."


class Bookmark(Struct, frozen=True, kw_only=True):
    """All that the next request needs, since a host keeps nothing between two."""

    harness: str
    run: AgentRun
    place: str | None = None
    position: int = 0
    since: float = 0
    """If the agent moves to another log, that one's rows up to this time are old."""


class Page(Struct, frozen=True, kw_only=True):
    rows: list[TranscriptRow]
    bookmark: Bookmark | None
    """None once the agent has gone."""


def log_of(endpoint: Endpoint, tracker: Tracker) -> SessionLog:
    """The log that the tracker has bound. Raises to say why there is none."""
    peek = with_target(_PEEK, endpoint.target)
    name = tracker.reading.harness
    if tracker.reading.activity == "gone" or name is None:
        reason = tracker.reading.reason if name else Reason.NO_AGENT
        cause = "and the session log of the last one was not found"
        raise Error(reason, f"No agent runs in {endpoint.target}, {cause}. {peek}")
    if tracker.log:
        return tracker.log
    if not endpoint.registry.harness(name).log.reader:
        raise Error(
            Reason.NO_LOG,
            f"{name} keeps no session log that fm-deliver can read. {peek}",
        )
    cause = (
        "It may not have had a message yet, or another agent of the same kind may run in its "
        "folder."
    )
    raise Error(
        Reason.NO_LOG,
        f"No session log could be matched to this agent. {cause} {peek}",
    )


@contextmanager
def reading(log: SessionLog) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # A reader is a plugin.
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise Error(
            Reason.NO_LOG, f"Can't read the session log {log.place}: {cause}. {_PEEK}"
        ) from error


def tail(
    log: SessionLog,
    read: Callable[[int], tuple[Sequence[T], int]],
    is_enough: Callable[[Sequence[T]], bool],
) -> tuple[Sequence[T], int]:
    """Read ever more of the log's end, until that is enough or is all of it."""
    end, span = log.end(), log.TAIL
    while span and span < end:
        found, position = read(end - span)
        if is_enough(found):
            return found, position
        span *= 4
    return read(0)


def encodable(text: str) -> str:
    """JavaScript leaves half of a surrogate pair in text that it cuts."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
