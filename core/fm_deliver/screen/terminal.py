"""A terminal without a display: a program's raw output in, captures out."""

import re
from collections.abc import Callable
from time import monotonic

from pyte import modes
from pyte.streams import Stream

from fm_deliver.model.capture import Capture
from fm_deliver.screen.emulator import Emulator
from fm_deliver.screen.sequences import Splitter

FRAME_TIMEOUT = 1.0
"""Seconds for which an unfinished synchronized frame is kept out of captures."""

_CSI = re.compile(r"([<=>?]?)([0-9;:]*)([ -/]*[@-~])")
_ESCAPES = Stream.escape | {"E": "next_line"}
_COMMANDS = {final: name for final, name in Stream.csi.items() if final not in "chlmn"} | {
    "S": "scroll_up",
    "T": "scroll_down",
    "b": "repeat",
    "`": "cursor_to_column",
}
_ARGUMENTS = dict.fromkeys("Hfr", 2)
_ANSWERS = {
    "c": "\x1b[?62;22c",
    "0c": "\x1b[?62;22c",
    ">c": "\x1b[>1;10;0c",
    ">0c": "\x1b[>1;10;0c",
    "5n": "\x1b[0n",
}
_COLOURS = {"10": "rgb:ffff/ffff/ffff", "11": "rgb:0000/0000/0000"}
_ALTERNATE = (47, 1047, 1049)
_SAVING_CURSOR = (1048, 1049)
_PASTE, _SYNCHRONIZED = 2004, 2026
_PRIVATE_MODES = (6, 7, 25, 1048, *_ALTERNATE, _PASTE, _SYNCHRONIZED)
_PYTE_PRIVATE_SHIFT = 5


class Terminal:
    """`reply` gets the answers to the program's queries. Use it from one thread at a time."""

    def __init__(
        self, cols: int, rows: int, reply: Callable[[bytes], object] | None = None
    ) -> None:
        self._screen = Emulator(cols, rows)
        self._splitter = Splitter()
        self._reply = reply
        self._finished_frame: Capture | None = None
        self._frame_began = 0.0

    @property
    def bracketed_paste(self) -> bool:
        """Whether the program has asked for pastes to be marked."""
        return self._is_set(_PASTE)

    def feed(self, data: bytes) -> None:
        """Take any bytes, cut anywhere."""
        for kind, body in self._splitter.split(data):
            if kind == "text":
                self._screen.draw(body)
            elif kind == "csi":
                self._csi(body)
            elif kind == "osc":
                self._osc(body)
            elif name := (Stream.basic if kind == "control" else _ESCAPES).get(body):
                getattr(self._screen, name)()

    def resize(self, cols: int, rows: int) -> None:
        self._screen.resize(rows, cols)
        self._finished_frame = None

    def capture(self) -> Capture:
        """The screen, or the last finished frame while the program is drawing another."""
        drawing = self._is_set(_SYNCHRONIZED) and monotonic() - self._frame_began < FRAME_TIMEOUT
        if drawing and self._finished_frame:
            return self._finished_frame
        screen = self._screen
        return Capture(
            screen=screen.styled_text(),
            styled=True,
            cols=screen.columns,
            rows=screen.lines,
            cursor=(screen.cursor.x, screen.cursor.y),
            cursor_visible=not screen.cursor.hidden,
            title=screen.title,
        )

    def _csi(self, body: str) -> None:
        if not (parts := _CSI.fullmatch(body)):
            return
        prefix, parameters, final = parts.groups()
        command = prefix + final
        if command == "m":
            self._screen.paint(parameters)
            return
        numbers = [int(field.partition(":")[0] or 0) for field in parameters.split(";")]
        if name := _COMMANDS.get(command):
            getattr(self._screen, name)(*numbers[: _ARGUMENTS.get(command, 1)])
        elif command in ("?h", "?l"):
            for mode in numbers:
                self._switch(mode, on=final == "h")
        elif command in ("h", "l"):
            change = self._screen.set_mode if final == "h" else self._screen.reset_mode
            change(*{modes.IRM, modes.LNM}.intersection(numbers))
        elif body == "s":
            self._screen.save_cursor()
        elif body == "u":
            self._screen.restore_cursor()
        else:
            self._answer(self._report(body, command, numbers[0]))

    def _switch(self, mode: int, *, on: bool) -> None:
        if mode not in _PRIVATE_MODES:
            return
        screen = self._screen
        if mode == _SYNCHRONIZED and on and not self._is_set(mode):
            self._finished_frame, self._frame_began = self.capture(), monotonic()
        if mode in _SAVING_CURSOR and on:
            screen.save_cursor()
        if mode in _ALTERNATE:
            screen.use_alternate(on)
        if mode in _SAVING_CURSOR and not on:
            screen.restore_cursor()
        (screen.set_mode if on else screen.reset_mode)(mode, private=True)

    def _is_set(self, mode: int) -> bool:
        return mode << _PYTE_PRIVATE_SHIFT in self._screen.mode

    def _report(self, body: str, command: str, number: int) -> str | None:
        screen = self._screen
        if body in ("6n", "?6n"):
            top = screen.margins.top if modes.DECOM in screen.mode else 0
            column = min(screen.cursor.x + 1, screen.columns)
            return f"\x1b[{body[:-2]}{screen.cursor.y - top + 1};{column}R"
        if command == "?$p":
            state = (1 if self._is_set(number) else 2) if number in _PRIVATE_MODES else 0
            return f"\x1b[?{number};{state}$y"
        if command == "$p":
            known = number in (modes.IRM, modes.LNM)
            return f"\x1b[{number};{(1 if number in screen.mode else 2) if known else 0}$y"
        if body == "18t":
            return f"\x1b[8;{screen.lines};{screen.columns}t"
        return _ANSWERS.get(body)

    def _osc(self, body: str) -> None:
        code, _, value = body.partition(";")
        if code in ("0", "2"):
            self._screen.set_title(value)
        elif code in _COLOURS and value == "?":
            self._answer(f"\x1b]{code};{_COLOURS[code]}\x1b\\")

    def _answer(self, answer: str | None) -> None:
        if answer and self._reply:
            self._reply(answer.encode())
