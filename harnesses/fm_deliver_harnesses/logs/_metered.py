"""Which model a conversation uses, and how large its requests have become."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import ClassVar, NamedTuple

from fm_deliver.plugin import JsonLinesLog, Record, Usage


class Meter(NamedTuple):
    time: float | None
    model: str | None = None
    tokens: int | None = None


def usage_of(newest_first: Iterable[Meter]) -> Usage:
    model = tokens = None
    for meter in newest_first:
        if model is None and isinstance(meter.model, str):
            model = meter.model
        # A request that failed is counted as nothing.
        if tokens is None and isinstance(meter.tokens, int) and meter.tokens > 0:
            tokens = meter.tokens
        if model and tokens:
            break
    return Usage(model=model, context_tokens=tokens)


def changed_model(newest_first: Iterable[Meter], since: float, given: str | None) -> str | None:
    """The newest model, unless the run began with it."""
    models: Sequence[str] = [m.model for m in newest_first if m.model and (m.time or 0) >= since]
    if not models:
        return None
    # What was given may be a part of the name, with a level of effort after a colon.
    as_given = given is None or given.partition(":")[0].lower() in models[0].lower()
    return None if models[0] == models[-1] and as_given else models[0]


class MeteredLog(JsonLinesLog):
    METERED: ClassVar[tuple[str, ...]]
    """Only a line with one of these words is parsed."""

    @abstractmethod
    def meter(self, record: Record) -> Meter | None:
        """It may index freely: a record of another shape is passed over."""

    def usage(self) -> Usage:
        return usage_of(self._meters(whole=False))

    def chosen_model(self, since: float, given: str | None) -> str | None:
        return changed_model(self._meters(whole=True), since, given)

    def _meters(self, *, whole: bool) -> Iterator[Meter]:
        for record in self.newest(*self.METERED, whole=whole):
            with suppress(LookupError, TypeError, ValueError, AttributeError):
                if meter := self.meter(record):
                    yield meter
