"""The agents as one person follows them: who is chosen, and whose finished turn is still unread.

A choice is an agent and never a position, so it stays with that agent however the rows move.
"""

import time
from collections import Counter
from collections.abc import Iterator

from fm_deliver.api.pane import Pane, attach
from fm_deliver.fleet.filters import Only
from fm_deliver.fleet.listing import Hosts, overviews
from fm_deliver.fleet.relisting import Relisting
from fm_deliver.fleet.rows import AgentRow, Overview
from fm_deliver.journal.looked import Looked
from fm_deliver.model.errors import InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.result import Result
from fm_deliver.places.setup import Setup

Key = tuple[str | None, str, str | None]
_YES_OR_NO = {"y": True, "yes": True, "n": False, "no": False}


def key_of(row: AgentRow) -> Key:
    return row.reading.host, row.full_target, row.reading.harness


def follow(hosts: Hosts, setup: Setup) -> Iterator[Overview]:
    return overviews(hosts, setup=setup, here=Relisting(setup).listing)


class Board:
    def __init__(self, setup: Setup, only: Only) -> None:
        self.only = only
        self.overview: Overview | None = None
        """None until a machine has answered."""
        self.filter = ""
        self.turns = Counter[Key]()
        """How many have been seen to end."""
        self._looked = Looked(setup.state)
        self._rows: dict[Key, AgentRow] = {}
        self._chosen: Key | None = None
        self._unread: set[Key] = set()
        self._working: set[Key] = set()
        self._last_idle: dict[Key, AgentRow] = {}

    @property
    def rows(self) -> list[AgentRow]:
        """Those that fit `only`, and hold every word of the filter."""
        words, rows = self.filter.casefold().split(), self.overview.rows if self.overview else []
        return [row for row in rows if all(word in _words(row) for word in words)]

    @property
    def chosen(self) -> AgentRow | None:
        """None once that agent has left the list. Nobody takes its place unasked."""
        return next((row for row in self.rows if key_of(row) == self._chosen), None)

    def take(self, overview: Overview) -> None:
        self.overview = self.only.narrow(overview)
        self._rows = {key_of(row): row for row in overview.rows}
        for key, row in self._rows.items():
            self._note_turn(key, row)
        if self._chosen is None:
            self._chosen = next(map(key_of, self.rows), None)

    def move(self, steps: int) -> None:
        """Both the agent that is left and the one that is reached count as looked at."""
        keys = [key_of(row) for row in self.rows]
        if not keys:
            return
        self.mark_read()
        place = keys.index(self._chosen) + steps if self._chosen in keys else 0
        self._chosen = keys[max(0, min(place, len(keys) - 1))]
        self.mark_read()

    def narrow(self, words: str) -> None:
        self.filter = words
        if self.chosen is None:
            self._chosen = next(map(key_of, self.rows), self._chosen)

    def mark_read(self) -> None:
        if (row := self.chosen) and self.is_unread(row):
            self._unread.remove(key_of(row))
            self._looked.note(repr(key_of(row)))

    def is_unread(self, row: AgentRow) -> bool:
        return key_of(row) in self._unread

    def lists(self, row: AgentRow) -> bool:
        return key_of(row) in self._rows

    def _note_turn(self, key: Key, row: AgentRow) -> None:
        activity, turn = row.reading.activity, row.reading.last_turn
        if activity == "busy":
            self._working.add(key)
        if activity != "idle":
            return
        if key in self._working or _had_a_quick_turn(self._last_idle.get(key), row):
            self._working.discard(key)
            self.turns[key] += 1
            if turn is None or turn.outcome == "finished":
                self._unread.add(key)
        elif key not in self._last_idle and self._has_finished_unseen(row):
            self._unread.add(key)
        self._last_idle[key] = row

    def _has_finished_unseen(self, row: AgentRow) -> bool:
        """For a turn that ended before the agent was first listed."""
        turn = row.reading.last_turn
        if turn is None or turn.outcome != "finished":
            return False
        if (looked := self._looked.when(repr(key_of(row)))) is None:
            return True
        return row.activity_ms is not None and time.time() - row.activity_ms / 1000 > looked


def _had_a_quick_turn(before: AgentRow | None, row: AgentRow) -> bool:
    """Only a log shows a turn that ran between two looks."""
    if before is None or row.reading.last_turn is None:
        return False
    was, now = before.reading, row.reading
    younger = row.activity_ms is not None and row.activity_ms < (before.activity_ms or 0)
    return younger or (was.last_turn, was.context_tokens) != (now.last_turn, now.context_tokens)


def _words(row: AgentRow) -> str:
    reading = row.reading
    told = (reading.host, reading.target, reading.harness, reading.activity)
    return " ".join(filter(None, (row.name, row.window, row.cwd, *told))).casefold()


def target_of(row: AgentRow) -> str:
    return row.reading.target or row.full_target


def pane_of(row: AgentRow, setup: Setup) -> Pane:
    return attach(target_of(row), host=row.reading.host, setup=setup)


def answer(row: AgentRow, typed: str, setup: Setup) -> Result:
    """Answer this row's dialog and no other: with yes, no, the numbers of choices, or words."""
    dialog, words = row.reading.dialog, typed.replace(",", " ").split()
    if dialog is None:
        raise InputError(Reason.BAD_ARGUMENT, "No dialog is open. Nothing was pressed.")
    pane = pane_of(row, setup)
    if (yes := _YES_OR_NO.get(typed.strip().casefold())) is not None:
        return pane.answer(yes=yes, no=not yes, expect=dialog.id)
    if not all(word.isdecimal() for word in words):
        return pane.answer(text=typed, expect=dialog.id)
    labels = {str(number): label for number, label in enumerate(dialog.choices, 1)}
    if missing := [word for word in words if word not in labels]:
        detail = f"There is no choice {missing[0]}. Nothing was pressed."
        raise InputError(Reason.BAD_ARGUMENT, detail)
    return pane.answer([labels[word] for word in words], expect=dialog.id)
