"""Reading screens that were saved."""

import codecs
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace

from fm_deliver.api.files import read_bytes
from fm_deliver.api.kept_registry import kept_registry
from fm_deliver.api.setup import Setup
from fm_deliver.composer.read import read
from fm_deliver.model.capture import Capture, Process
from fm_deliver.model.errors import InputError
from fm_deliver.model.reading import Reading
from fm_deliver.model.reasons import Reason
from fm_deliver.plugin.registry import Registry
from fm_deliver.screen.grid import Grid

MAX_CAPTURE_BYTES = 16 * 1024 * 1024
KNOWLEDGE = (
    *("styled", "title", "scrolled", "input_off", "dead"),
    *("rows_joined", "blank_rows_dropped", "agent_activity"),
)
"""The fields of a `Capture` that a sidecar holds as they are."""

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
    stopped: tuple[int, ...] = ()
    """The places in `foreground`, from 0, of the processes that are stopped."""
    styled: bool | None = None
    title: str | None = None
    scrolled: bool | None = None
    input_off: bool | None = None
    dead: bool | None = None
    rows_joined: bool | None = None
    blank_rows_dropped: bool | None = None
    agent_activity: Literal["idle", "busy", "blocked"] | None = None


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

    Without a `setup`, each call heeds the config, the harness files and the installed plugins as
    they are then.
    """
    if not isinstance(data, bytes | bytearray | str):
        raise InputError(Reason.BAD_ARGUMENT, "Give the screen itself, as bytes or str.")
    given = {
        "harness": harness,
        "cols": cols,
        "rows": rows,
        "cursor": cursor,
        "cursor_visible": cursor_visible,
        "foreground": list(foreground or ()),
    }
    try:
        facts = msgspec.convert(given, Sidecar)
    except msgspec.ValidationError as error:
        detail = f"{error}. Mend that argument, or leave it out.".replace("$.", "")
        raise InputError(Reason.BAD_ARGUMENT, detail) from error
    return _read(data, facts, plain, setup.registry if setup else kept_registry())


def classify_file(path: Path, setup: Setup, *, harness: str | None, plain: bool) -> Reading:
    data = read_bytes(path, MAX_CAPTURE_BYTES + 1)
    if len(data) > MAX_CAPTURE_BYTES:
        raise InputError(Reason.BAD_FILE, f"{path} is over 16 MB. Give a capture of one screen.")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError(Reason.BAD_FILE, f"{path} is UTF-16. Save it as UTF-8.")
    if b"\r" in data and b"\n" not in data and not _CURSOR_MOVEMENT.search(data.decode("latin-1")):
        raise InputError(Reason.BAD_FILE, f"{path} ends its lines with CR alone. Save it with LF.")
    facts = _sidecar(path.with_suffix(".json"))
    return _read(data, replace(facts, harness=harness or facts.harness), plain, setup.registry)


def _read(data: bytes | str, facts: Sidecar, plain: bool, registry: Registry) -> Reading:
    text = data if isinstance(data, str) else data.decode("utf-8-sig", errors="replace")
    styled = bool(_STYLE.search(text))
    capture = Capture(screen=text, styled=styled, cols=facts.cols, rows=facts.rows)
    if _CURSOR_MOVEMENT.search(text):
        capture = _rendered(text, facts.cols or 120, facts.rows or 40)
    known = {field: getattr(facts, field) for field in KNOWLEDGE}
    capture = replace(capture, **{k: value for k, value in known.items() if value is not None})
    if facts.cursor:
        capture = replace(capture, cursor=tuple(facts.cursor), cursor_visible=facts.cursor_visible)
    if facts.foreground:
        processes = (
            Process(argv=tuple(argv), stopped=index in facts.stopped)
            for index, argv in enumerate(facts.foreground)
        )
        capture = replace(capture, foreground=tuple(processes))
    if plain:
        screen = "\n".join(Grid(capture).rows)
        capture = replace(capture, screen=screen, styled=False, cursor=None, cursor_visible=None)
    return read(capture, registry.harnesses, facts.harness and registry.harness(facts.harness).name)


def _sidecar(path: Path) -> Sidecar:
    if not os.path.exists(path):
        return Sidecar()
    try:
        text = read_bytes(path, MAX_CAPTURE_BYTES).decode("utf-8-sig")
        return msgspec.json.decode(text, type=Sidecar)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(Reason.BAD_FILE, f"{path}: {error}. Mend or remove it.") from error


def _rendered(stream: str, cols: int, rows: int) -> Capture:
    from fm_deliver.screen.terminal import Terminal

    terminal = Terminal(cols, rows)
    terminal.feed(stream.encode(errors="replace"))
    return terminal.capture()
