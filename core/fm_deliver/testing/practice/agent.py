"""How the practice agent behaves when nothing is ordered to go wrong."""

import math
import re
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from fm_deliver.testing.practice.editor import Editor

HELP = "SLOW n in a message makes a turn of n seconds. TOOL asks for permission. /quit leaves."
QUESTION = "Allow this command? touch tool-ran"
CHOICES = ("Yes", "Yes, and don't ask again", "No")

Record = Callable[..., None]
"""Takes an event's name, and its fields as keywords."""


class Entry(NamedTuple):
    kind: Literal["message", "reply", "notice"]
    text: str


class Dialog(NamedTuple):
    question: str
    choices: Sequence[str]
    selected: int = 0


class Agent:
    def __init__(self, record: Record) -> None:
        self.record = record
        self.editor = Editor()
        self.history = deque([Entry("notice", "Practice agent. Nothing here is real.")], 200)
        self.queue: deque[str] = deque()
        self.next_replies: deque[str] = deque()
        self.dialog: Dialog | None = None
        self.turn_ends: float | None = None
        """When the running turn's work is done, on the monotonic clock."""
        self.running = True
        self.gives_back = False
        """An interrupt returns the queue, or else the prompt, to the composer."""
        self._turns = 0
        self._wants_tool = False

    @property
    def busy(self) -> bool:
        return self.turn_ends is not None

    def paste(self, text: str) -> None:
        if not self.dialog:
            self.editor.paste(text)

    def press(self, key: str) -> None:
        if self.dialog:
            self._press_in_dialog(self.dialog, key)
        elif key == "Enter":
            self._submit()
        elif key == "C-c" and self.editor.pieces:
            self.editor.clear()
        elif key in ("Escape", "C-c") and self.busy:
            self._end_turn(interrupted=True)
        else:
            self.editor.press(key)

    def advance(self) -> float | None:
        """Do what is due. Returns the seconds until more is, or None if that takes input."""
        while self.turn_ends is not None and not self.dialog:
            if (left := self.turn_ends - time.monotonic()) > 0:
                return min(left, 3600)
            if not self._wants_tool:
                self._end_turn()
            elif self.editor.pieces:
                # Holding its own dialog back is what makes Enter safe during a turn.
                break
            else:
                self._wants_tool = False
                self.open_dialog()
        return None

    def start_turn(self, seconds: float = math.inf) -> None:
        self._turns += 1
        self.turn_ends = time.monotonic() + seconds
        self.record("turn_started")

    def open_dialog(self, question: str = QUESTION, choices: Sequence[str] = CHOICES) -> None:
        self.dialog = Dialog(question, choices)
        self.record("dialog_opened")

    def _press_in_dialog(self, dialog: Dialog, key: str) -> None:
        count = len(dialog.choices)
        answers = {str(index + 1): index for index in range(count)}
        answers |= {"Enter": dialog.selected, "Escape": count - 1, "C-c": count - 1}
        if key in ("Up", "Down"):
            step = 1 if key == "Down" else -1
            self.dialog = dialog._replace(selected=(dialog.selected + step) % count)
        elif key in answers:
            choice, approved = dialog.choices[answers[key]], answers[key] != count - 1
            self.dialog = None
            self.history.append(Entry("notice", f"Answered: {choice}"))
            self.record("dialog_answered", choice=choice, approved=approved)

    def _submit(self) -> None:
        typed = self.editor.text
        if not (text := typed.strip()):
            return
        self.editor.clear()
        if typed.startswith("/"):
            self._run_command(text)
            return
        self.record("message", text=text, queued=self.busy)
        if self.busy:
            self.queue.append(text)
        else:
            self._take_up(text)

    def _run_command(self, text: str) -> None:
        name = text.split()[0]
        self.record("command", text=text)
        if name == "/quit":
            self.running = False
        else:
            notice = HELP if name == "/help" else f"Unknown command: {name}"
            self.history.append(Entry("notice", notice))

    def _take_up(self, text: str) -> None:
        self.history.append(Entry("message", text))
        self._wants_tool = bool(re.search(r"\bTOOL\b", text))
        slow = re.search(r"\bSLOW (\d+(?:\.\d+)?)", text)
        self.start_turn(float(slow[1]) if slow else 0)

    def _end_turn(self, *, interrupted: bool = False) -> None:
        self.turn_ends, self._wants_tool = None, False
        if interrupted and self.gives_back:
            self._give_back()
        elif interrupted:
            self.history.append(Entry("notice", "Interrupted."))
        else:
            reply = self.next_replies.popleft() if self.next_replies else f"Reply {self._turns}."
            self.history.append(Entry("reply", reply))
            self.record("reply", text=reply)
        self.record("turn_ended", interrupted=interrupted)
        if self.queue:
            self._take_up(self.queue.popleft())

    def _give_back(self) -> None:
        if self.queue:
            self.editor.paste("\n".join(self.queue))
            self.queue.clear()
        elif self.history[-1].kind == "message" and not self.editor.pieces:
            self.editor.paste(self.history.pop().text)
