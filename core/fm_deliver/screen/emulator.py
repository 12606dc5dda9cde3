"""pyte's screen, corrected where agents' output needs an xterm's behaviour."""

from collections.abc import Iterable
from typing import Any

from pyte import modes
from pyte.screens import Char, Margins, Screen, StaticDefaultDict

from fm_deliver.screen.cells import BLANK, JOINER, cell_width, joins, render, repaint
from fm_deliver.screen.graphemes import is_narrow

_LONGEST_CLUSTER = 32


class Emulator(Screen):
    margins: Margins

    def __init__(self, columns: int, lines: int) -> None:
        self._rendered: dict[int, str] = {}
        super().__init__(columns, lines)
        self.reset()

    def reset(self) -> None:
        super().reset()
        self.set_margins()
        self._last_drawn = ""
        self._main: dict[int, StaticDefaultDict[int, Char]] | None = None
        self._saved: dict[bool, tuple[int, int, Char]] = {}

    def styled_text(self) -> str:
        for y in self.dirty:
            self._rendered[y] = render(self.buffer[y], self.columns)
        self.dirty.clear()
        return "".join(f"{self._rendered[y]}\n" for y in range(self.lines))

    def draw(self, data: str) -> None:
        cursor = self.cursor
        self._last_drawn = data[-1:]
        if (
            cursor.x + len(data) <= self.columns
            and is_narrow(data)
            and modes.IRM not in self.mode
            and not self.buffer[cursor.y][cursor.x - 1].data.endswith(JOINER)
            and self.buffer[cursor.y][cursor.x - 1].data
        ):
            line, style, background = self.buffer[cursor.y], cursor.attrs.fg, cursor.attrs.bg
            for x, character in enumerate(data, cursor.x):
                line[x] = Char(character, style, background)
            cursor.x += len(data)
            self.dirty.add(cursor.y)
            return
        for character in data:
            if not self._join(character) and (width := cell_width(character)):
                self._put(character, width)

    def repeat(self, count: int) -> None:
        self.draw(self._last_drawn * min(count or 1, self.columns))

    def paint(self, parameters: str) -> None:
        self.cursor.attrs = repaint(self.cursor.attrs.fg, parameters)

    def use_alternate(self, on: bool) -> None:
        if on == (self._main is not None):
            return
        shown = dict(self.buffer)
        self.buffer.clear()
        self.buffer.update(self._main or {})
        self._main = shown if on else None
        self.dirty.update(range(self.lines))

    def resize(self, lines: int | None = None, columns: int | None = None) -> None:
        """Rows leave at the top only as far as the cursor needs. Nothing is wrapped again."""
        lines = lines or self.lines
        if (excess := self.cursor.y + 1 - lines) > 0:
            self._shift(0, self.lines - 1, excess)
        self.lines, self.columns = lines, columns or self.columns
        for y in [y for y in self.buffer if y >= lines]:
            del self.buffer[y]
        for y in self.buffer:
            for x in [x for x in self.buffer[y] if x >= self.columns]:
                del self.buffer[y][x]
        self.margins = Margins(0, lines - 1)
        self.tabstops = set(range(8, self.columns, 8))
        self.dirty.update(range(lines))
        self.ensure_hbounds()
        self.ensure_vbounds()

    def set_margins(self, top: int | None = None, bottom: int | None = None) -> None:
        top, bottom = top or 1, min(bottom or self.lines, self.lines)
        if top < bottom or top == self.lines == 1:
            self.margins = Margins(top - 1, bottom - 1)
            self.cursor_position()

    def save_cursor(self) -> None:
        self._saved[self._main is None] = self.cursor.x, self.cursor.y, self.cursor.attrs

    def restore_cursor(self) -> None:
        saved = self._saved.get(self._main is None, (0, 0, BLANK))
        self.cursor.x, self.cursor.y, self.cursor.attrs = saved
        self.ensure_hbounds()
        self.ensure_vbounds()

    def cursor_up(self, count: int | None = None) -> None:
        top = self.margins.top if self.cursor.y >= self.margins.top else 0
        self.cursor.y = max(self.cursor.y - (count or 1), top)

    def cursor_down(self, count: int | None = None) -> None:
        bottom = self.margins.bottom if self.cursor.y <= self.margins.bottom else self.lines - 1
        self.cursor.y = min(self.cursor.y + (count or 1), bottom)

    def next_line(self) -> None:
        self.carriage_return()
        self.index()

    def scroll_up(self, count: int) -> None:
        self._shift(*self.margins, count or 1)

    def scroll_down(self, count: int) -> None:
        self._shift(*self.margins, -(count or 1))

    def delete_lines(self, count: int | None = None) -> None:
        if self.margins.top <= self.cursor.y <= self.margins.bottom:
            self._shift(self.cursor.y, self.margins.bottom, count or 1)
            self.carriage_return()

    def erase_characters(self, count: int | None = None) -> None:
        self._erase([self.cursor.y], self.cursor.x, self.cursor.x + (count or 1))

    def erase_in_line(self, how: int = 0, private: bool = False) -> None:
        if how <= 2:
            stop = self.cursor.x + 1 if how == 1 else self.columns
            self._erase([self.cursor.y], 0 if how else self.cursor.x, stop)

    def erase_in_display(self, how: int = 0, *args: Any, **kwargs: Any) -> None:
        # 3 is for the scrollback alone.
        if how <= 2:
            y = self.cursor.y
            self._erase(range(0 if how else y + 1, y if how == 1 else self.lines), 0, self.columns)
            self.erase_in_line(how)

    def _erase(self, rows: Iterable[int], start: int, stop: int) -> None:
        background = self.cursor.attrs.bg
        blanks = dict.fromkeys(
            range(start, min(stop, self.columns)), Char(" ", background, background)
        )
        for y in rows:
            self.buffer[y].update(blanks)
            self.dirty.add(y)

    def _shift(self, top: int, bottom: int, up: int) -> None:
        rows = range(top, bottom + 1)
        taken = {y - up: self.buffer.pop(y) for y in rows if y in self.buffer}
        self.buffer.update({y: line for y, line in taken.items() if y in rows})
        self.dirty.update(rows)

    def _join(self, character: str) -> bool:
        cursor, line = self.cursor, self.buffer[self.cursor.y]
        x = cursor.x - (1 if line[cursor.x - 1].data else 2)
        if x < 0 or not line[x].data or not joins(line[x].data, character):
            return False
        line[x] = line[x]._replace(data=(line[x].data + character)[:_LONGEST_CLUSTER])
        if cell_width(line[x].data) == 2 and x + 1 == cursor.x < self.columns:
            line[cursor.x] = line[x]._replace(data="")
            cursor.x += 1
        self.dirty.add(cursor.y)
        return True

    def _put(self, character: str, width: int) -> None:
        cursor = self.cursor
        if cursor.x + width > self.columns:
            if modes.DECAWM in self.mode:
                self.next_line()
            else:
                cursor.x = max(self.columns - width, 0)
        if modes.IRM in self.mode:
            self.insert_characters(width)
        line = self.buffer[cursor.y]
        line[cursor.x] = Char(character, cursor.attrs.fg, cursor.attrs.bg)
        if width == 2:
            line[cursor.x + 1] = line[cursor.x]._replace(data="")
        cursor.x = min(cursor.x + width, self.columns)
        self.dirty.add(cursor.y)
