"""The loop of `watch`. What it does on each round is up to its duties."""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, nullcontext

from fm_deliver.fleet.duties import Servers
from fm_deliver.fleet.event_filter import as_kinds
from fm_deliver.fleet.observer import Observation
from fm_deliver.fleet.revival import REVIVING
from fm_deliver.fleet.stored_delivery import StoredDelivery
from fm_deliver.fleet.telling import Telling
from fm_deliver.fleet.watched_pane import QuietExcuse
from fm_deliver.fleet.when_claims import KilledWhens
from fm_deliver.journal import events
from fm_deliver.journal.outbox import Outbox
from fm_deliver.model.errors import DiskFullError, JournalError
from fm_deliver.model.event import Event
from fm_deliver.model.extensions import Duty
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import Receipt
from fm_deliver.places import aliases
from fm_deliver.places.endpoint import Endpoint, Look
from fm_deliver.places.locks import present, watching
from fm_deliver.places.setup import Setup
from fm_deliver.plugin.calls import FAULTS, described

_ROUND_SECONDS = 0.1
_EXCUSE_SECONDS = 1
_FULL_DISK_SECONDS = 1


def watch(
    report: Callable[[Receipt], None] | None = None,
    *,
    once: bool = False,
    until_done: bool = False,
    revive: bool | None = None,
    exec: str | Sequence[str] | None = None,
    digest_to: str | None = None,
    kind: str | Iterable[str] | None = None,
    stop: threading.Event | None = None,
    setup: Setup | None = None,
) -> None:
    """Deliver stored messages and record events, until `stop` is set.

    `once` makes a single pass. `until_done` stops when no stored message is left. `revive` resumes
    an agent that crashes while it has tasks.

    `report` gets the receipt of each message that arrives or is stuck. It is called from other
    threads, one call at a time. It must not send to that message's pane, or cancel a message for
    it.

    The command `exec` runs for each event that needs a person. The agent `digest_to` is told about
    those events. `kind` chooses other events instead.
    """
    setup, stop = setup or Setup(), stop or threading.Event()
    revive = setup.config.watch.revive if revive is None else revive
    telling = Telling(setup, exec, digest_to, as_kinds(kind))
    try:
        _work(setup, report, telling, stop, once=once, until_done=until_done, revive=revive)
        # By now this watch counts as ended, so a task that is added meanwhile starts another.
        telling.pass_on_the_rest(stop, once=once)
    finally:
        telling.finish()


def _work(
    setup: Setup,
    report: Callable[[Receipt], None] | None,
    telling: Telling,
    stop: threading.Event,
    *,
    once: bool,
    until_done: bool,
    revive: bool,
) -> None:
    turn, outbox = threading.Lock(), Outbox(setup.journal)

    def has_ended() -> bool:
        telling.tick()
        return once or stop.wait(_ROUND_SECONDS) or (until_done and not outbox.panes_to_serve())

    def report_in_turn(receipt: Receipt) -> None:
        if report:
            with turn:
                report(receipt)

    while True:
        try:
            telling.start()
            with present(setup.state, REVIVING) if revive else nullcontext():
                duties = _duties(setup, report_in_turn, once=once, revive=revive)
                _serve(setup, duties, has_ended, once=once)
            # Whoever stored a task just now may have seen this watch, and started none.
            if once or stop.is_set() or not outbox.panes_to_serve():
                return
        except DiskFullError:
            # Nothing is typed that the journal can't record, so waiting for room loses nothing.
            if once:
                raise
            if stop.wait(_FULL_DISK_SECONDS):
                return


def _serve(setup: Setup, duties: list[Duty], has_ended: Callable[[], bool], *, once: bool) -> None:
    with ExitStack() as stack:
        if not once:
            stack.enter_context(watching(setup.state))
        for duty in duties:
            stack.callback(duty.finish)
        while True:
            for duty in duties:
                duty.tick()
            if has_ended():
                return


def _duties(
    setup: Setup, report: Callable[[Receipt], None], *, once: bool, revive: bool
) -> list[Duty]:
    """All that a watch does. A duty records events of any kind with `journal.events.record`."""
    servers = Servers(setup)
    quiet_excuses: list[QuietExcuse] = [AliasExcuse(setup)]
    return [
        StoredDelivery(setup, servers, report, once=once, revive=revive),
        Observation(setup, servers, quiet_excuses, once=once),
        KilledWhens(setup.journal),
        *plugin_duties(setup, once=once),
    ]


def plugin_duties(setup: Setup, *, once: bool) -> list[Duty]:
    offers: dict[str, list[Duty]] = setup.registry.ask(
        "register_duties", list, setup=setup, once=once
    )
    return [_Guarded(setup, plugin, duty) for plugin, own in offers.items() for duty in own]


class _Guarded:
    def __init__(self, setup: Setup, plugin: str, duty: Duty) -> None:
        self._setup, self._plugin, self._duty = setup, plugin, duty
        self._broken = False

    def tick(self) -> None:
        if not self._broken:
            self._run(lambda: self._duty.tick())

    def finish(self) -> None:
        self._run(lambda: self._duty.finish())

    def _run(self, step: Callable[[], None]) -> None:
        try:
            step()
        except JournalError:
            raise
        except FAULTS as fault:
            self._broken = True
            what = described(fault, quoting=False)
            self._setup.registry.skip(self._plugin, f"Its job in `watch` {what}")
            # Skipped plugins are named as a command ends, and a watch may run for weeks.
            detail = (
                f"A job that the plugin {self._plugin} runs in `watch` {what}. Fix the plugin, "
                "then restart `fm-deliver watch`."
            )
            event = Event(
                kind="duty_failed", reason=Reason.BAD_PLUGIN, detail=detail, needs_person=True
            )
            events.record(self._setup.journal.database, event)


class AliasExcuse:
    """A pane is asked about on every round, so an excuse stands for a second. A refusal is new."""

    def __init__(self, setup: Setup) -> None:
        self._setup, self._registry = setup, setup.registry
        self._excused: frozenset[str] = frozenset()
        self._until = 0.0

    def __call__(self, endpoint: Endpoint, look: Look) -> bool:
        if endpoint.key in self._excused and time.monotonic() < self._until:
            return True
        excused = filter(self._is_excused, aliases.everything(self._registry))
        self._excused = panes = frozenset(aliases.by_pane(self._setup, excused))
        self._until = time.monotonic() + _EXCUSE_SECONDS
        return endpoint.key in panes

    def _is_excused(self, found: aliases.Found) -> bool:
        answers = self._registry.ask("excuse_quiet", bool, found.plugin, name=found.alias.name)
        return any(answers.values())
