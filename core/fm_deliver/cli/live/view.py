"""The keys of the view. Whatever writes to a pane asks first, and goes ahead on Enter.

From the question on, the agent and its dialog are fixed: they stay on view, and the library is
given those, whatever the list does meanwhile.
"""

import io
import signal
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar, TypeVar

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.message import Message

from fm_deliver.api.pane import send
from fm_deliver.api.queue import queue_add
from fm_deliver.cli import list_table, output
from fm_deliver.cli.live import drawing
from fm_deliver.cli.live.widgets import AgentList, Entry, Panel
from fm_deliver.cli.output import harmless
from fm_deliver.fleet.board import Board, Key, answer, follow, key_of, pane_of, target_of
from fm_deliver.fleet.filters import Only
from fm_deliver.fleet.listing import Hosts
from fm_deliver.fleet.rows import AgentRow, Overview
from fm_deliver.model.errors import Error
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import Receipt
from fm_deliver.model.result import Result
from fm_deliver.places.setup import Setup
from fm_deliver.places.waiting import heeding_signals, is_called_off
from fm_deliver.plugin.calls import Call

T = TypeVar("T")
_SIGNAL_SECONDS = 0.2
_WAIT_SECONDS = 2
"""For a draft or a dialog to go. The person is here, and can see to it."""
_QUESTIONS = {
    "send": "Send to {}:",
    "queue": "Queue a task for {}:",
    "answer": "Answer {} with y, n, the number of a choice, or words:",
    "interrupt": "Interrupt {}? Type what it should do instead, or just press Enter:",
    "filter": "Show the agents with these words:",
}
_MESSAGES = ("send", "queue", "interrupt")
_WHILE_TYPING = ("submit", "cancel", "scroll", "stop")


def show(hosts: Hosts, only: Only, setup: Setup) -> int:
    """What is under way when the view closes is seen through, or taken back on a signal."""
    with heeding_signals():
        view = View(follow(hosts, setup), Board(setup, only), setup)
        view.run(mouse=False)
        if view.under_way:
            output.tell("Waiting for your last action to finish. Ctrl-C cancels it.")
        for call in view.under_way.values():
            output.tell(call.result().said)
    if view.failure:
        raise view.failure
    return view.return_code or 0


@dataclass
class Question:
    verb: str
    row: AgentRow | None


@dataclass
class Listed(Message):
    overview: Overview | Exception


@dataclass
class Replied(Message):
    about: tuple[object, ...]
    text: Text


@dataclass
class Ended(Message):
    deed: object
    key: Key
    said: str
    ok: bool
    unsent: str
    """A message that is known not to have gone in."""


class View(App[None]):
    CSS_PATH = "view.tcss"
    AUTO_FOCUS = None
    ENABLE_COMMAND_PALETTE = False
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (80, "wide")]  # noqa: RUF012
    # With priority, a key has had its effect before the next is routed, however fast they come.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)", show=False, priority=True),
        Binding("down,j", "move(1)", show=False, priority=True),
        Binding("pageup", "scroll(-1)", show=False, priority=True),
        Binding("pagedown", "scroll(1)", show=False, priority=True),
        Binding("f", "go", "focus", priority=True),
        Binding("s", "ask('send')", "send", priority=True),
        Binding("t", "ask('queue')", "queue task", priority=True),
        Binding("a", "ask('answer')", "answer", priority=True),
        Binding("i", "ask('interrupt')", "interrupt", priority=True),
        Binding("slash", "ask('filter')", "filter", priority=True),
        Binding("q", "quit", "quit", priority=True),
        # These two wait their turn behind what was typed. `Entry` takes the first itself.
        Binding("enter", "submit", "go ahead", key_display="enter"),
        Binding("escape", "cancel", "cancel"),
        Binding("ctrl+c", "stop", show=False, priority=True),
    ]

    def __init__(self, overviews: Iterator[Overview], board: Board, setup: Setup) -> None:
        super().__init__(ansi_color=True)  # Without this, NO_COLOR draws black on black.
        self.theme = "ansi-dark"
        self.under_way: dict[object, Call[Ended]] = {}
        self.failure: Exception | None = None
        self._overviews, self._setup, self._board = overviews, setup, board
        self._question: Question | None = None
        self._notices: dict[object, Text] = {}
        self._unsent: dict[Key, list[str]] = {}
        self._reply: Text | None = None
        self._reply_about: tuple[object, ...] = ()
        self._keys = Panel(id="keys")
        self._troubles, self._details = Panel(id="troubles"), Panel()
        self._agents, self._status, self._entry = (
            AgentList(self._board),
            Panel(id="status"),
            Entry(),
        )
        self._side = VerticalScroll(self._details, id="chosen", can_focus=False)

    def compose(self) -> ComposeResult:
        yield self._troubles
        yield Horizontal(self._agents, self._side, id="sides")
        yield self._status
        yield self._entry
        yield self._keys

    def on_mount(self) -> None:
        # Textual's stand-in, which it undoes at the end, has no `encoding`. Libraries ask for that.
        sys.stdout = io.TextIOWrapper(io.BytesIO(), "utf-8")
        self.set_interval(_SIGNAL_SECONDS, self._heed_signals)
        Call(self._follow)
        self._draw()

    def on_resize(self) -> None:
        self.call_after_refresh(self._draw)

    def on_listed(self, listed: Listed) -> None:
        if isinstance(listed.overview, Exception):
            self.failure = listed.overview
            self.exit()
        else:
            self._board.take(listed.overview)
            self._draw()

    def on_replied(self, replied: Replied) -> None:
        if replied.about == self._reply_about:
            self._reply = replied.text
            self._draw()

    def on_ended(self, ended: Ended) -> None:
        del self.under_way[ended.deed]
        if ended.unsent:
            self._unsent.setdefault(ended.key, []).append(ended.unsent)
        self._notices[ended.deed] = Text(harmless(ended.said), "" if ended.ok else "red")
        self._draw()

    def on_text_area_changed(self) -> None:
        if self._question and self._question.verb == "filter":
            self._board.narrow(self._entry.text)
            self._draw()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if self._question:
            return action in _WHILE_TYPING
        row = self._board.chosen
        if parameters == ("answer",):
            return bool(row and row.reading.dialog)
        if action == "go" or (action == "ask" and parameters != ("filter",)):
            return row is not None
        return action != "submit" and (action != "cancel" or bool(self._board.filter))

    def action_move(self, steps: int) -> None:
        self._board.move(steps)
        self._drop_read_notices()
        self._draw()

    def action_scroll(self, pages: int) -> None:
        self._board.mark_read()
        self._side.scroll_relative(y=pages * (self._side.size.height - 1), animate=False)
        self._draw()

    def action_go(self) -> None:
        self._board.mark_read()
        self._drop_read_notices()
        if row := self._board.chosen:
            self._begin(row, "", lambda: pane_of(row, self._setup).focus())

    def action_ask(self, verb: str) -> None:
        row = None if verb == "filter" else self._board.chosen
        self._question = Question(verb, row)
        self._drop_read_notices()
        if row is None:
            self._entry.text = self._board.filter
        else:
            self._board.mark_read()
            unsent = self._unsent.pop(key_of(row), []) if verb in _MESSAGES else []
            self._entry.text = "\n".join(unsent)
        self._entry.move_cursor(self._entry.document.end)
        self._entry.display = True
        self.screen.set_focus(self._entry)
        self._draw()

    def action_cancel(self) -> None:
        if self._question is None or self._question.row is None:
            self._board.narrow("")
        self._close_question()

    def on_entry_submitted(self, submitted: Entry.Submitted) -> None:
        question, typed = self._question, submitted.text
        if question and question.row is None:
            self._board.narrow(typed)
            self._board.mark_read()
        elif question and question.row and (typed.strip() or question.verb == "interrupt"):
            if not self._board.lists(question.row):
                self.bell()
                return
            message = typed if question.verb in _MESSAGES else ""
            self._begin(
                question.row, message, partial(self._act, question.verb, question.row, typed)
            )
        self._close_question()

    def action_stop(self) -> None:
        signal.raise_signal(signal.SIGINT)
        self.exit()

    def _act(self, verb: str, row: AgentRow, typed: str) -> Receipt | Result:
        if verb == "answer":
            return answer(row, typed, self._setup)
        if verb == "interrupt":
            return pane_of(row, self._setup).interrupt(message=typed if typed.strip() else None)
        target, host = target_of(row), row.reading.host
        if verb == "queue":
            return queue_add(target, typed, host=host, setup=self._setup)
        return send(target, typed, wait=_WAIT_SECONDS, host=host, setup=self._setup)

    def _begin(self, row: AgentRow, message: str, act: Callable[[], Receipt | Result]) -> None:
        deed = object()

        def see_through() -> Ended:
            try:
                result = act()
                outcome, ok, said = result.outcome, result.ok, _said(result)
            except Error as error:
                outcome, ok, said = error.outcome, False, f"{error.outcome}. {error.detail}"
            unsent = message if outcome in ("failed", "deferred") else ""
            ended = Ended(deed, key_of(row), f"{drawing.label(row)}: {said}", ok, unsent)
            self.post_message(ended)
            return ended

        self.under_way[deed] = Call(partial(self._guarded, see_through))
        self._notices[deed] = Text(f"{drawing.label(row)}: under way…", "dim")
        self._draw()

    def _drop_read_notices(self) -> None:
        self._notices = {deed: self._notices[deed] for deed in self.under_way}

    def _close_question(self) -> None:
        self._question, self._entry.display = None, False
        self.screen.set_focus(None)
        self._draw()

    def _draw(self) -> None:
        question, home = self._question, Path.home()
        row = question.row if question and question.row else self._board.chosen
        troubles = list_table.troubles(self._board.overview or Overview())
        self._troubles.display = bool(troubles)
        if troubles:
            self._troubles.show(Text("\n").join(list_table.drawn(troubles, self.size.width, home)))
        self._agents.draw()
        if row:
            self._fetch_reply(row)
            self._details.show(drawing.details(row, self._reply, home, self._details.size.width))
        else:
            self._details.show(Text("Choose an agent with ↑ or ↓." * bool(self._board.rows), "dim"))
        if question is None:
            lines = [drawing.summary(self._board), *reversed(self._notices.values())]
            self._status.show(Text("\n").join(lines))
        elif question.row and not self._board.lists(question.row):
            self._status.show(Text(f"{drawing.label(question.row)} is no longer there.", "red"))
        else:
            name = drawing.label(row) if row else ""
            self._status.show(Text(_QUESTIONS[question.verb].format(name), "bold"))
        bindings = (active.binding for active in self.screen.active_bindings.values())
        keys = {self.get_key_display(each): each.description for each in bindings if each.show}
        self._keys.show(drawing.keys(keys, self.size.width))

    def _fetch_reply(self, row: AgentRow) -> None:
        key = key_of(row)
        about = (key, self._board.turns[key], row.reading.activity, row.reading.last_turn)
        if about == self._reply_about:
            return
        if about[:1] != self._reply_about[:1]:
            self._reply = None
        self._reply_about = about
        self._side.scroll_home(animate=False)

        def fetch() -> None:
            self.post_message(Replied(about, _reply(row, self._setup)))

        if row.reading.dialog is None:
            Call(partial(self._guarded, fetch))

    def _follow(self) -> None:
        def pass_on() -> None:
            for overview in self._overviews:
                if not self.post_message(Listed(overview)):
                    return

        self._guarded(pass_on)

    def _guarded(self, work: Callable[[], T]) -> T:
        """What goes wrong in a thread ends the view, and is raised once the terminal is back."""
        try:
            return work()
        except Exception as error:
            self.post_message(Listed(error))
            raise

    def _heed_signals(self) -> None:
        if is_called_off():
            self.exit()


def _said(result: Receipt | Result) -> str:
    if isinstance(result, Receipt) and result.ok and not result.altered:
        return f"{result.outcome}."
    return result.detail if result.outcome == "done" else f"{result.outcome}. {result.detail}"


def _reply(row: AgentRow, setup: Setup) -> Text:
    try:
        found = pane_of(row, setup).reply()
    except Error as error:
        return Text(harmless(error.detail), "dim")
    caveat = "Working…" if found.reason is Reason.BUSY else harmless(found.detail)
    parts = [] if found.ok else [Text(caveat, "dim")]
    return Text("\n\n").join([*parts, drawing.reply(found.reply or "")])
