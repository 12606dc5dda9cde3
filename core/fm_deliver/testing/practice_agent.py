"""Giving orders to a practice agent, and learning what really happened in it."""

import json
import shutil
import socket
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec

from fm_deliver.testing.practice.faults import Moment

T = TypeVar("T")

PATIENCE = 20.0
"""Seconds before waiting for the agent fails with `TimeoutError`."""


class Event(msgspec.Struct, frozen=True, kw_only=True):
    event: str
    """`key`, `paste`, `message`, `command`, `reply`, `turn_started`, `turn_ended`,
    `dialog_opened` or `dialog_answered`."""
    time: float
    text: str = ""
    in_dialog: bool = False
    queued: bool = False
    interrupted: bool = False
    choice: str = ""
    approved: bool = False


class Status(msgspec.Struct, frozen=True, kw_only=True):
    pid: int
    composer: str
    """With chips expanded, and even while a dialog hides it."""
    busy: bool
    dialog: bool
    queue: tuple[str, ...]
    stalled: bool


class PracticeAgent:
    """Start `argv` in a pane of any backend on this machine, then steer it from here.

    An order returns once the agent has handled the input that reached it earlier, obeyed, and
    drawn. A multiplexer may show that drawing a moment later.
    """

    def __init__(self) -> None:
        # Its own folder, because a socket's path may be only about 100 bytes long.
        self.folder = Path(tempfile.mkdtemp(prefix="fm-practice-"))
        self._events = self.folder / "events.jsonl"
        self._orders = self.folder / "orders"
        self._events.touch()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Remove the record. The process ends with its pane."""
        shutil.rmtree(self.folder, ignore_errors=True)

    @property
    def argv(self) -> list[str]:
        options = ["--events", str(self._events), "--orders", str(self._orders)]
        return [sys.executable, "-m", "fm_deliver.testing.practice", *options]

    def events(self, *names: str) -> list[Event]:
        """What has happened so far, in order: all of it, or the events with these names."""
        whole_lines = self._events.read_bytes().split(b"\n")[:-1]
        events = (msgspec.json.decode(line, type=Event) for line in whole_lines)
        return [event for event in events if not names or event.event in names]

    def messages(self) -> list[str]:
        """Every submitted message, queued ones too, without its outer white space."""
        return [event.text for event in self.events("message")]

    def commands(self) -> list[str]:
        return [event.text for event in self.events("command")]

    def replies(self) -> list[str]:
        return [event.text for event in self.events("reply")]

    def keys(self) -> list[str]:
        """Every key from the terminal, swallowed ones too."""
        return [event.text for event in self.events("key")]

    def pastes(self) -> list[str]:
        """Every paste, swallowed ones too."""
        return [event.text for event in self.events("paste")]

    def answers(self) -> list[str]:
        """The choice made in each dialog."""
        return [event.choice for event in self.events("dialog_answered")]

    def approvals(self) -> list[str]:
        """The answers that were not a dialog's last choice, its refusal."""
        return [event.choice for event in self.events("dialog_answered") if event.approved]

    def interruptions(self) -> int:
        return sum(event.interrupted for event in self.events("turn_ended"))

    def wait_until(self, condition: Callable[[], T], what: str = "the condition") -> T:
        """Poll until `condition` gives something true, and return that."""
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            if time.monotonic() > deadline:
                raise TimeoutError(f"Waited {PATIENCE:g} s in vain for {what}.")
            time.sleep(0.005)
        return result

    def order(self, name: str, *arguments: object) -> Status:
        """Give an order, first waiting for the agent to start. Each has a method below."""
        self.wait_until(self._orders.exists, "the practice agent to start")
        with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as lines:
            connection.settimeout(PATIENCE)
            connection.connect(str(self._orders))
            connection.sendall(json.dumps([name, *arguments]).encode() + b"\n")
            line = lines.readline()
        if not line:
            raise ConnectionError("The practice agent has ended.")
        answer: dict[str, Any] = json.loads(line)
        if "error" in answer:
            raise ValueError(f"The practice agent refused the order {name!r}: {answer['error']}")
        return msgspec.convert(answer, Status)

    def on(self, moment: Moment, name: str, *arguments: object) -> Status:
        """Obey an order once, at the next such moment: `on("after_paste", "type", "x")`."""
        return self.order("on", moment, name, *arguments)

    def status(self) -> Status:
        return self.order("status")

    def stall(self) -> Status:
        """Stop reading the terminal. What is written meanwhile takes effect on `resume`."""
        return self.order("stall")

    def resume(self) -> Status:
        return self.order("resume")

    def die(self) -> Status:
        """End by SIGKILL just after answering, with the composer still drawn."""
        return self.order("die")

    def swallow_paste(self, count: int = 1) -> Status:
        return self.order("swallow_paste", count)

    def swallow_submit(self, count: int = 1) -> Status:
        return self.order("swallow_submit", count)

    def submit_as_newline(self, count: int = 1) -> Status:
        return self.order("submit_as_newline", count)

    def open_dialog(self) -> Status:
        """Ask for permission. The dialog hides a draft and swallows pastes; Enter approves."""
        return self.order("open_dialog")

    def close_dialog(self) -> Status:
        """Take the dialog away unanswered."""
        return self.order("close_dialog")

    def busy(self) -> Status:
        """Be in a turn until `release`."""
        return self.order("busy")

    def release(self) -> Status:
        return self.order("release")

    def give_back(self) -> Status:
        """From now on, an interrupt returns the queue, or else the prompt, to the composer."""
        return self.order("give_back")

    def reply(self, text: str) -> Status:
        """End the next turn with this text."""
        return self.order("reply", text)

    def type(self, text: str) -> Status:
        """Put text in the composer, as a person would. `keys` leaves it out."""
        return self.order("type", text)

    def press(self, key: str) -> Status:
        """Press a key, as a person would. `keys` leaves it out."""
        return self.order("press", key)

    def clear(self) -> Status:
        return self.order("clear")
