"""Whether a message may go past a person's draft now, and whether the agent holds one aside."""

import os
import time
from contextlib import suppress
from pathlib import Path

from fm_deliver import sending
from fm_deliver.delivery.progress import Way
from fm_deliver.model.delivery_rules import StashRules
from fm_deliver.model.reasons import Reason
from fm_deliver.model.request import Terms
from fm_deliver.places.endpoint import Endpoint, Look
from fm_deliver.plugin.processes import facts_of
from fm_deliver.screen.grid import Grid
from fm_deliver.turns.tracker import Tracker

_ROWS_ABOVE = 2


def shows_stash(endpoint: Endpoint, look: Look) -> bool:
    name = look.reading.harness
    rules = endpoint.registry.harnesses[name].past_draft.stash if name else None
    return bool(rules and rules.taken.search(_around_composer(look)))


class DraftWatch:
    """Follows one pane's draft from look to look."""

    def __init__(self) -> None:
        self._seen: object = None
        self._since = 0.0
        self._tracker: Tracker | None = None

    def forget(self) -> None:
        self._seen = self._tracker = None

    def way_past(self, endpoint: Endpoint, look: Look, terms: Terms, id: str = "") -> Way | None:
        """`id` is the message's own, which is journalled before its write."""
        reading, capture = look.reading, look.capture
        is_draft = reading.composer == "pending" and reading.reason is Reason.DRAFT
        # A command may end the conversation or the agent, and a stash with it.
        if not (terms.past_draft and is_draft and reading.harness) or terms.command:
            self.forget()
            return None
        seen = (look.occupant, reading.text, capture.cursor and capture.cursor[0])
        if seen != self._seen or self._tracker is None:
            self._seen, self._since, self._tracker = seen, look.time, Tracker(endpoint)
        least = endpoint.setup.config.send.draft_still
        typed_of_late = capture.typed_at is not None and time.time() - capture.typed_at < least
        if look.time - self._since < least or typed_of_late:
            return None
        self._tracker.note(look)
        # What looks like a draft may hold an earlier sender's text.
        left = (each.receipt.id != id for each in endpoint.journal.left_in(endpoint.key))
        if not self._tracker.is_idle(other_than=id) or any(left):
            return None
        rules = endpoint.registry.harnesses[reading.harness].past_draft
        if rules.channel and sending.channel.is_open(rules.channel, endpoint, look):
            return "channel"
        return "stash" if rules.stash and _can_stash(rules.stash, look) else None


def _can_stash(rules: StashRules, look: Look) -> bool:
    """A second stash replaces the first, so the screen has to show that there is none."""
    shown = _around_composer(look)
    readable = rules.in_view.search(shown) and (look.capture.cols or 0) >= rules.least_columns
    free = readable and not rules.taken.search(shown)
    return bool(free) and not (look.reading.layout.stolen_keys or _may_be_rebound(rules, look))


def _may_be_rebound(rules: StashRules, look: Look) -> bool:
    if (keymap := rules.keymap) is None:
        return False
    with suppress(Exception):
        if look.occupant.pid:
            cwd, env, _ = facts_of(look.occupant.pid)
            folder = env.get(keymap.variable) or os.path.join(env["HOME"], keymap.folder)
            path = Path(cwd, folder, keymap.file)
            if not path.exists():
                return False
            if path.is_file():
                return keymap.rebound.search(path.read_text("utf-8")) is not None
    return True


def _around_composer(look: Look) -> str:
    top = max(len(look.reading.layout.history) - _ROWS_ABOVE, 0)
    return "\n".join(filter(None, Grid(look.capture).rows[top:]))
