"""The manual's pages, and the blocks of code in them."""

import re
import textwrap
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = sorted(
    [
        ROOT / "README.md",
        ROOT / "tests/live/README.md",
        *ROOT.glob("docs/**/*.md"),
        *ROOT.glob("examples/*.md"),
    ]
)

_FENCED = re.compile(
    r"^(?: *<!-- (?P<note>[^\n]*) -->\n)? *```(?P<language>\w*)\n(?P<code>.*?)^ *```$",
    re.MULTILINE | re.DOTALL,
)


class Block(NamedTuple):
    place: str
    language: str
    code: str
    note: str
    """The comment on the line above it."""


def name(page):
    return str(page.relative_to(ROOT))


def blocks(page, *languages):
    text = page.read_text(encoding="utf-8")
    return [
        Block(
            place=f"{name(page)}:{len(text[: found.start('code')].splitlines())}",
            language=found["language"],
            code=textwrap.dedent(found["code"]),
            note=found["note"] or "",
        )
        for found in _FENCED.finditer(text)
        if not languages or found["language"] in languages
    ]


def prose(page):
    return _FENCED.sub("", page.read_text(encoding="utf-8"))
