"""A terminal's byte stream as text and control sequences, wherever its reads were cut."""

import codecs
import re
from collections.abc import Iterator
from typing import Literal

Kind = Literal["text", "control", "escape", "csi", "osc"]

_TOKEN = re.compile(
    r"(?P<text>[^\x00-\x1f\x7f-\x9f]+)"
    r"|\x1b\[(?P<csi>[0-?]{0,256}[ -/]{0,8}[@-~]?)"
    r"|\x1b(?P<string>[\]P_^X])"
    r"|\x1b(?P<escape>[ -/]{0,8}[0-~]?)"
    r"|(?P<control>.)",
    re.DOTALL,
)
_STRING_END = re.compile(r"[\x07\x18\x1a\x1b]")
_LONGEST_STRING = 4096


class Splitter:
    """pyte's own parser prints the sequences that it doesn't know, and raises on some others."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._unfinished = ""
        self._string = ""
        """An open OSC, DCS, APC, PM or SOS, from the character that says which."""

    def split(self, data: bytes) -> Iterator[tuple[Kind, str]]:
        """Sequences come without their introducer. Strings other than OSC are skipped."""
        text, self._unfinished = self._unfinished + self._decoder.decode(data), ""
        position = 0
        while position < len(text):
            if self._string:
                end = _STRING_END.search(text, position)
                stop = end.start() if end else len(text)
                self._string = (self._string + text[position:stop])[:_LONGEST_STRING]
                if not end:
                    return
                string, self._string, position = self._string, "", stop
                if string[0] == "]":
                    yield "osc", string[1:]
            token = _TOKEN.match(text, position)
            assert token and token.lastgroup
            kind, body, position = token.lastgroup, token[token.lastgroup], token.end()
            if kind == "text":
                yield "text", body
            elif kind == "control":
                yield "control", body
            elif kind == "string":
                self._string = body
            elif kind == "csi" and body[-1:] >= "@":
                yield "csi", body
            elif kind == "escape" and body[-1:] >= "0":
                yield "escape", body
            elif position == len(text):
                self._unfinished = token[0]
