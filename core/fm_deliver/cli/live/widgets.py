"""The list of agents, and the place where a person types."""

from dataclasses import dataclass

from rich.text import Text
from textual import events
from textual.message import Message
from textual.widgets import Static, TextArea

from fm_deliver.cli.live import drawing
from fm_deliver.fleet.board import Board


class Panel(Static):
    _shown: Text | None = None

    def show(self, text: Text) -> None:
        """Drawing is what an idle view would spend its time on, so the same text is left alone."""
        if self._shown is None or (text, text.style) != (self._shown, self._shown.style):
            self._shown = text
            self.update(text)


class AgentList(Panel):
    """Only the rows in sight are drawn, and the chosen one is among them."""

    def __init__(self, board: Board) -> None:
        super().__init__()
        self._board, self._top = board, 0

    def draw(self) -> None:
        rows, chosen, room = self._board.rows, self._board.chosen, max(self.size.height - 1, 1)
        if chosen:
            place = rows.index(chosen)
            self._top = min(max(self._top, place - room + 1), place)
        self._top = max(0, min(self._top, len(rows) - room))
        self.show(drawing.agents(self._board, self._top, *self.size))

    def on_resize(self) -> None:
        self.draw()


class Entry(TextArea):
    """Textual's `Input` would drop all but the first line of a paste."""

    @dataclass
    class Submitted(Message):
        text: str

    def __init__(self) -> None:
        super().__init__(highlight_cursor_line=False)
        self.cursor_blink = self.display = False

    def on_key(self, event: events.Key) -> None:
        if event.key == "enter":
            event.prevent_default().stop()
            self.post_message(self.Submitted(self.text))
