"""A model of an agent and a person, which knows the truth that the state machine has to infer."""

from collections import deque

from fm_deliver.model.delivery_rules import ProofRules, SubmitRules
from fm_deliver.model.harness import Harness
from fm_deliver.model.reading import Layout, Reading
from fm_deliver.model.reasons import Reason
from fm_deliver.model.rules import Pattern

DRAFT = "ж"


def harness(**submit):
    proof = ProofRules(sent=Pattern("> |queued: "), queued=Pattern("^queued: "))
    return Harness(name="model", submit=SubmitRules(**submit), proof=proof)


def empty(*history, activity="idle"):
    return Reading(
        harness="model",
        composer="empty",
        activity=activity,
        reason=Reason.EMPTY,
        layout=Layout(history=history, cursor_at_end=True),
    )


def pending(text, *history, activity="idle", **layout):
    return Reading(
        harness="model",
        composer="pending",
        text=text,
        activity=activity,
        reason=Reason.DRAFT,
        layout=Layout(history=history, **{"cursor_at_end": True} | layout),
    )


def unknown(reason, activity, *history):
    layout = Layout(history=history)
    return Reading(
        harness="model", composer="unknown", activity=activity, reason=reason, layout=layout
    )


class World:
    def __init__(self):
        self.composer = ""
        self.history = []
        self.submitted = []
        self.unread = deque()
        self.busy = self.dialog = self.stalled = self.dead = self.torn = False
        self.swallow_paste = self.swallow_submit = self.newline = False
        self.approvals = self.draft_lost = self.knocks_read = 0

    def happen(self, event):
        if event in ("busy", "stalled", "torn", "swallow_paste", "swallow_submit", "newline"):
            setattr(self, event, not getattr(self, event))
        elif event == "die":
            self.dead = True
        elif self.stalled or self.unread:
            pass  # a frozen agent draws nothing, and reads its input in order
        elif event == "dialog":
            self.dialog = not self.dialog
        elif event == "type" and not self.dialog:
            self.composer += DRAFT
        elif event == "clear" and not self.dialog:
            self.composer = ""
        self._read_input()

    def write(self, write):
        self.unread += [("paste", piece) for piece in write.pieces]
        self.unread += [("key", key) for key in write.keys]
        self._read_input()

    def reading(self):
        if self.dead:
            return unknown(Reason.AGENT_GONE, "gone", *self.history)
        if self.dialog:
            return unknown(Reason.DIALOG, "blocked", *self.history)
        if self.torn:
            return unknown(Reason.NO_COMPOSER, "unknown", *self.history, f"> {self.composer}")
        activity = "busy" if self.busy else "idle"
        if self.composer:
            return pending(self.composer, *self.history, activity=activity)
        return empty(*self.history, activity=activity)

    def _read_input(self):
        while self.unread and not (self.stalled or self.dead):
            kind, value = self.unread.popleft()
            if self.dialog:
                self.approvals += value == "Enter"
            elif kind == "paste":
                self.composer += "" if self.swallow_paste else value
                self.knocks_read += value == "¬"
                self.swallow_paste = False
            elif value == "Backspace":
                self.draft_lost += self.composer.endswith(DRAFT)
                self.composer = self.composer[:-1]
            elif self.swallow_submit:
                self.swallow_submit = False
            elif self.newline:
                self.composer += "\n"
            elif self.composer:
                self.submitted.append(self.composer.strip())
                self.history.append(("queued: " if self.busy else "> ") + self.composer.strip())
                self.composer = ""
