"""The text in the composer."""

from typing import NamedTuple

from fm_deliver.testing.practice.cells import graphemes

MOST_CHARACTERS, MOST_NEWLINES = 800, 12
"""A larger paste shows as a chip."""


class Piece(NamedTuple):
    """What one Backspace removes: a grapheme or a chip."""

    text: str
    shown: str


class Editor:
    def __init__(self) -> None:
        self.pieces: list[Piece] = []
        self.cursor = 0

    @property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces)

    def type(self, text: str) -> None:
        self._insert([Piece(grapheme, grapheme) for grapheme in graphemes(text)])

    def paste(self, text: str) -> None:
        if len(text) > MOST_CHARACTERS or text.count("\n") > MOST_NEWLINES:
            self._insert([Piece(text, f"[Pasted {len(text)} chars]")])
        else:
            self.type(text)

    def clear(self) -> None:
        self.pieces, self.cursor = [], 0

    def press(self, key: str) -> None:
        match key:
            case "Backspace" if self.cursor:
                self.cursor -= 1
                del self.pieces[self.cursor]
            case "Delete":
                del self.pieces[self.cursor : self.cursor + 1]
            case "Left":
                self.cursor = max(self.cursor - 1, 0)
            case "Right":
                self.cursor = min(self.cursor + 1, len(self.pieces))
            case "Home" | "C-a":
                self.cursor = 0
            case "End" | "C-e":
                self.cursor = len(self.pieces)
            case "C-u":
                self.clear()
            case "C-j" | "M-Enter":
                self.type("\n")
            case _ if len(key) == 1 and key >= " ":
                self.type(key)

    def _insert(self, pieces: list[Piece]) -> None:
        self.pieces[self.cursor : self.cursor] = pieces
        self.cursor += len(pieces)
