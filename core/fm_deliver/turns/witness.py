"""The agent's log as a witness of one delivery. Its failures never fail a send."""

import time
from contextlib import suppress

from fm_deliver.delivery.exactness import resembles
from fm_deliver.delivery.message import as_taken
from fm_deliver.journal.marks import Mark, Pin, Pins, Records, RunRecord, fingerprint
from fm_deliver.model.receipt import Receipt
from fm_deliver.model.session_log import AgentStatus, LogEvent, SessionLog
from fm_deliver.places.endpoint import Endpoint, Look
from fm_deliver.places.setup import Setup
from fm_deliver.places.waiting import looks
from fm_deliver.turns.binding import Binder, reader_of
from fm_deliver.turns.tracker import LOG_LAG_SECONDS, is_running

_STAMP_SECONDS = 1
"""An agent that shows a message has given it its time by then, though it may write it later."""
_MOST_PENDING = 16


class Witness:
    def __init__(self, setup: Setup, id: str) -> None:
        self._registry, self._state, self._id = setup.registry, setup.state, id
        self._pins = Pins(setup.state)
        self._binder: Binder | None = None

    def before_paste(self, endpoint: Endpoint, look: Look, text: str, command: bool) -> None:
        """Note where the logs end, once the same text is not on its way to a neighbour."""
        name = look.reading.harness
        if not (name and look.occupant.pid and self._registry.harnesses[name].log.reader):
            return
        with suppress(Exception):
            self._pins.drop(self._id)
            binder = self._binder_for(endpoint, look)
            if binder and command:
                # Any other command may start another conversation.
                if text != binder.harness.exit.command:
                    with binder.editing() as record:
                        record.place, record.pending = None, []
            elif binder:
                digest = fingerprint(as_taken(text, binder.harness))
                for _ in looks(stoppable=False):
                    if self._mark(binder, digest, idle=look.reading.activity == "idle"):
                        return

    def after(self, receipt: Receipt) -> None:
        if receipt.outcome == "unconfirmed":
            return
        with suppress(Exception):
            pin = self._pins.get(self._id)
            if pin and (binder := self._living(pin)):
                with binder.editing() as record:
                    for mark in (each for each in record.pending if each.id == self._id):
                        mark.proven = time.time()
                    if not receipt.ok:
                        record.pending = [each for each in record.pending if each.id != self._id]
            if pin and not receipt.ok:  # Else a later `ask` with its id finds the reply by it.
                self._pins.drop(self._id)

    def find(self) -> tuple[SessionLog, Mark] | None:
        """The log that has the message, if it has been seen in one."""
        with suppress(Exception):
            pin = self._pins.get(self._id)
            if pin and not pin.mark.place and (binder := self._living(pin)):
                binder.settled()
                pin = self._pins.get(self._id)
            reader = pin and reader_of(self._registry.harness(pin.harness))
            if not (pin and reader):
                return None
            mark = pin.mark
            if mark.place:
                return reader(mark.place), mark
            if mark.expected and not pin.run.lives():
                log = reader(mark.expected)
                events, _ = log.after(mark.positions.get(log.place, 0))
                if any(mark.fits(event, log.place) for event in events):
                    return log, mark
        return None

    def can_refuse(self, endpoint: Endpoint, look: Look) -> bool:
        with suppress(Exception):
            binder = self._binder_for(endpoint, look)
            return bool(binder and binder.reader.can_refuse(binder.agent))
        return False

    def status(self, endpoint: Endpoint, look: Look) -> AgentStatus | None:
        with suppress(Exception):
            if binder := self._binder_for(endpoint, look):
                return binder.reader.status_of(binder.agent)
        return None

    def is_queued(self) -> bool:
        """Whether the log that was bound at the paste has put the message in the agent's queue."""
        with suppress(Exception):
            pin = self._pins.get(self._id)
            if pin and pin.mark.expected and (binder := self._living(pin)):
                position = pin.mark.positions.get(pin.mark.expected, 0)
                texts = binder.reader(pin.mark.expected).queued(position)
                return pin.mark.digest in map(fingerprint, texts)
        return False

    def _binder_for(self, endpoint: Endpoint, look: Look) -> Binder | None:
        if not (self._binder and self._binder.run == look.occupant):
            self._binder = Binder.of(endpoint, look)
        return self._binder

    def is_marked(self) -> bool:
        return self._pins.get(self._id) is not None

    def hear(self, text: str, *, just_submitted: bool) -> LogEvent | None:
        """The message as the agent got it, or a hook's refusal of it.

        Only if ours was just submitted can a message that merely resembles it be taken for it.
        """
        with suppress(Exception):
            if found := self.find():
                log, mark = found
                events, _ = log.after(mark.positions.get(log.place, 0))
                return next(event for event in events if mark.fits(event, log.place))
            pin = self._pins.get(self._id)
            if pin and pin.mark.idle and (binder := self._living(pin)):
                event = _next_in_own_log(binder, pin.mark)
                if event and event.kind == "refused":
                    return event
                if event and just_submitted and resembles(text, event.text):
                    self._adopt(binder, pin, event)
                    return event
        return None

    def _adopt(self, binder: Binder, pin: Pin, event: LogEvent) -> None:
        """From now on the message is known by what the agent got, so that its reply is found."""
        pin.mark.digest = fingerprint(event.text)
        with binder.editing() as record:
            record.pending = [pin.mark if each.id == self._id else each for each in record.pending]
            self._pins.save(pin)

    def is_expected(self) -> bool:
        """Whether a log was bound at the paste, and so should come to have the message."""
        pin = self._pins.get(self._id)
        return pin is not None and pin.mark.expected is not None and pin.mark.place is None

    def is_missing(self) -> bool:
        """Whether no log has the message, though it could be told from every other."""
        pin = self._pins.get(self._id)
        return pin is not None and not pin.mark.contested and self.find() is None

    def last(self) -> LogEvent | None:
        """The newest event of the log that has the message."""
        with suppress(Exception):
            if found := self.find():
                return found[0].last()
        return None

    def messages_since(self, when: float) -> list[str]:
        """The later messages of the log that has this one."""
        with suppress(Exception):
            if found := self.find():
                log, mark = found
                events, _ = log.after(mark.positions.get(log.place, 0))
                return [e.text for e in events if e.kind == "message" and (e.time or 0) > when]
        return []

    def has_sequel(self) -> bool:
        """Whether the log goes on after the message. An agent that is quitting may log one and
        never give it to its model."""
        with suppress(Exception):
            if found := self.find():
                log, mark = found
                events, _ = log.after(mark.positions.get(log.place, 0))
                return any(mark.fits(event, log.place) for event in events[:-1])
        return False

    def was_never_taken(self) -> bool:
        """Whether its agent surely ended within the turn that the message was queued behind."""
        with suppress(Exception):
            pin = self._pins.get(self._id)
            reader = pin and reader_of(self._registry.harness(pin.harness))
            if not (pin and reader and pin.mark.expected and not pin.mark.place):
                return False
            # A person may have begun another conversation, so every log counts.
            for place, position in {pin.mark.expected: 0, **pin.mark.positions}.items():
                events, _ = reader(place).after(position)
                if any(pin.mark.fits(event, place) for event in events):
                    return False
                # Once the turn is over, it may have gone in edited, or joined to another.
                if place == pin.mark.expected and any(event.kind != "reply" for event in events):
                    return False
            return is_running(reader(pin.mark.expected).last())
        return False

    def _living(self, pin: Pin) -> Binder | None:
        if self._binder is None and pin.run.lives():
            record = Records(self._state, pin.harness, pin.cwd).get(pin.run)
            harness = self._registry.harness(pin.harness)
            self._binder = Binder(harness, pin.run, record.processes if record else (), self._state)
        return self._binder

    def _mark(self, binder: Binder, digest: str, *, idle: bool) -> bool:
        """False if a neighbour's copy of the text is about to be logged, and should be first."""
        with binder.editing() as record:
            owned, logs = binder.logs()
            binder.settle_by(record, owned, logs)
            earlier = [m for m in record.pending if m.digest == digest and m.id != self._id]
            if any(not idle or _is_due(mark) for mark in earlier):
                return True  # The log could not tell this copy from that one.
            rivals = []
            if not owned and _is_sent_next_door(binder, digest):
                rivals = _rivals(binder, digest)
                # Their copy may just have been found, in a log that was not there a moment ago.
                _, logs = binder.logs()
            if any(_is_due(m) and not (m.contested or _is_stamped(m)) for _, m in rivals):
                return False
            for neighbour, rival in rivals:
                if _is_stamped(rival):
                    rival.until = rival.until or time.time()
                else:
                    rival.contested = True
                binder.records.save(neighbour)
            mark = Mark(
                id=self._id,
                digest=digest,
                time=time.time(),
                positions={log.place: _end(log) for log in logs},
                idle=idle,
                expected=owned.place if owned else record.place,
                contested=not all(_is_stamped(rival) for _, rival in rivals),
                second=bool(rivals),
            )
            kept = [m for m in record.pending if m.digest != digest]
            record.pending = [*kept, mark][-_MOST_PENDING:]
            name, cwd = binder.harness.name, binder.agent.cwd
            self._pins.save(Pin(harness=name, cwd=cwd, run=binder.run, mark=mark))
        return True


def _next_in_own_log(binder: Binder, mark: Mark) -> LogEvent | None:
    """The first message or refusal since the mark, in a log that can't be a neighbour's."""
    owned, logs = binder.logs()
    if not owned and any(each.run.lives() for each in binder.records.beside(binder.run)):
        logs = [log for log in logs if log.place == mark.expected]
    for log in logs:
        with suppress(FileNotFoundError):
            for event in log.after(mark.positions.get(log.place, 0))[0]:
                certain = owned or log.place == mark.expected
                wanted = event.kind == "message" or (event.kind == "refused" and certain)
                if wanted and not mark.is_after(event, log.place):
                    return event
    return None


def _is_sent_next_door(binder: Binder, digest: str) -> bool:
    records = binder.records.beside(binder.run)
    return any(mark.digest == digest for record in records for mark in record.pending)


def _rivals(binder: Binder, digest: str) -> list[tuple[RunRecord, Mark]]:
    return [
        (record, mark)
        for record in binder.neighbours()
        for mark in record.pending
        if mark.digest == digest and record.run.lives()
    ]


def _is_due(mark: Mark) -> bool:
    return mark.idle and 0 <= time.time() - mark.time < LOG_LAG_SECONDS


def _is_stamped(mark: Mark) -> bool:
    return mark.idle and mark.proven is not None and time.time() - mark.proven > _STAMP_SECONDS


def _end(log: SessionLog) -> int:
    try:
        return log.end()
    except FileNotFoundError:
        return 0
