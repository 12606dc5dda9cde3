"""Reading screens that were saved."""

import codecs
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec.structs import replace

from fm_deliver.api.files import read_bytes
from fm_deliver.api.setup import Setup
from fm_deliver.composer.read import read
from fm_deliver.model.capture import Capture, Process
from fm_deliver.model.errors import InputError
from fm_deliver.model.reading import Reading
from fm_deliver.model.reasons import Reason
from fm_deliver.screen.grid import Grid

MAX_CAPTURE_BYTES = 16 * 1024 * 1024

_STYLE = re.compile(r"\x1b\[[0-9;:]*m")
_CURSOR_MOVEMENT = re.compile(r"\x1b\[(?:[0-9;]*[ABCDGHJf]|\?[0-9;]+[hl])")

Side = Annotated[int, msgspec.Meta(ge=1, le=10_000)]


class Sidecar(msgspec.Struct, frozen=True, kw_only=True):
    """The `NAME.json` beside a saved capture. Other keys are ignored."""

    harness: str | None = None
    cols: Side | None = None
    rows: Side | None = None
    cursor: tuple[int, int] | None = None
    cursor_visible: bool | None = None
    foreground: list[list[str]] | None = None


def classify(
    data: bytes | str,
    *,
    harness: str | None = None,
    cursor: tuple[int, int] | None = None,
    cursor_visible: bool | None = None,
    cols: int | None = None,
    rows: int | None = None,
    foreground: Sequence[Sequence[str]] | None = None,
    plain: bool = False,
    setup: Setup | None = None,
) -> Reading:
    """Read a saved screen, or a program's raw output (at 120x40 unless told otherwise).

    `cursor` is a column and a row from 0, and `foreground` has the argv of each foreground
    process. `plain` discards styles and the cursor.
    """
    registry = (setup or Setup()).registry
    text = data if isinstance(data, str) else data.decode("utf-8-sig", errors="replace")
    capture = Capture(screen=text, styled=bool(_STYLE.search(text)), cols=cols, rows=rows)
    if _CURSOR_MOVEMENT.search(text):
        capture = _rendered(text, cols or 120, rows or 40)
    if cursor:
        capture = replace(capture, cursor=(cursor[0], cursor[1]), cursor_visible=cursor_visible)
    if foreground:
        capture = replace(capture, foreground=tuple(Process(argv=tuple(a)) for a in foreground))
    if plain:
        screen = "\n".join(Grid(capture).rows)
        capture = replace(capture, screen=screen, styled=False, cursor=None, cursor_visible=None)
    return read(capture, registry.harnesses, harness and registry.harness(harness).name)


def classify_file(path: Path, setup: Setup, *, harness: str | None, plain: bool) -> Reading:
    data = read_bytes(path, MAX_CAPTURE_BYTES + 1)
    if len(data) > MAX_CAPTURE_BYTES:
        raise InputError(Reason.BAD_FILE, f"{path} is over 16 MB. Give a capture of one screen.")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError(Reason.BAD_FILE, f"{path} is UTF-16. Save it as UTF-8.")
    facts = msgspec.structs.asdict(_sidecar(path.with_suffix(".json")))
    facts["harness"] = harness or facts["harness"]
    return classify(data, **facts, plain=plain, setup=setup)


def _sidecar(path: Path) -> Sidecar:
    if not path.exists():
        return Sidecar()
    try:
        text = read_bytes(path, MAX_CAPTURE_BYTES).decode("utf-8-sig")
        return msgspec.json.decode(text, type=Sidecar)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(Reason.BAD_FILE, f"{path}: {error}. Mend or remove it.") from error


def _rendered(stream: str, cols: int, rows: int) -> Capture:
    from fm_deliver.screen.terminal import Terminal

    terminal = Terminal(cols, rows)
    terminal.feed(stream.encode(errors="replace"))
    return terminal.capture()
