"""Saving a pane as `NAME.ansi` and `NAME.json`, and reading screens that were saved."""

import codecs
import json
import os
import re
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from fm_deliver import remote
from fm_deliver.composer.read import read
from fm_deliver.model.capture import Capture, Process
from fm_deliver.model.errors import InputError
from fm_deliver.model.reading import Reading
from fm_deliver.model.reasons import Reason
from fm_deliver.model.target import parse_target
from fm_deliver.places.endpoint import Endpoint, Look
from fm_deliver.places.find import Far, find
from fm_deliver.places.setup import Setup
from fm_deliver.plugin.files import config_folder, read_bytes
from fm_deliver.plugin.harness_files import toml_files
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
_TICK_SECONDS = 2
"""The coarsest clock of a file system. Two edits within one tick may leave the same stamp."""
_kept: tuple[object, object, Registry] | None = None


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
    """Read a saved screen, or a program's raw output. The size is 120x40 unless you give one.

    `cursor` is a column and a row, counted from 0. `foreground` has the argv of each foreground
    process. `plain` ignores styles and the cursor. Without `setup`, each call uses the current
    config, harness files and plugins.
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
        detail = f"{error}. Fix that argument, or leave it out.".replace("$.", "")
        raise InputError(Reason.BAD_ARGUMENT, detail) from error
    return _read_saved(data, facts, plain, setup.registry if setup else kept_registry())


def classify_file(path: Path, setup: Setup, *, harness: str | None, plain: bool) -> Reading:
    data = read_bytes(path, MAX_CAPTURE_BYTES + 1)
    if len(data) > MAX_CAPTURE_BYTES:
        raise InputError(Reason.BAD_FILE, f"{path} is over 16 MB. Give a capture of one screen.")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError(Reason.BAD_FILE, f"{path} is UTF-16. Save it as UTF-8.")
    if b"\r" in data and b"\n" not in data and not _CURSOR_MOVEMENT.search(data.decode("latin-1")):
        raise InputError(
            Reason.BAD_FILE, f"{path} has old Mac line endings (CR). Save it with LF endings."
        )
    facts = _sidecar(path.with_suffix(".json"))
    return _read_saved(
        data, replace(facts, harness=harness or facts.harness), plain, setup.registry
    )


def _read_saved(data: bytes | str, facts: Sidecar, plain: bool, registry: Registry) -> Reading:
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
    named = facts.harness and registry.harness(facts.harness).name
    return read(capture, registry.harnesses, named, registry.clients)


def _sidecar(path: Path) -> Sidecar:
    if not os.path.exists(path):
        return Sidecar()
    try:
        text = read_bytes(path, MAX_CAPTURE_BYTES).decode("utf-8-sig")
        return msgspec.json.decode(text, type=Sidecar)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(Reason.BAD_FILE, f"{path}: {error}. Fix or remove it.") from error


def _rendered(stream: str, cols: int, rows: int) -> Capture:
    from fm_deliver.screen.terminal import Terminal

    terminal = Terminal(cols, rows)
    terminal.feed(stream.encode(errors="replace"))
    return terminal.capture()


class Recording(Struct, frozen=True, kw_only=True):
    target: str
    harness: str | None
    file: str
    """The screen."""
    sidecar: str
    """All else that the backend knew."""
    host: str | None = None


class Snapshot(Struct, frozen=True, kw_only=True):
    target: str
    harness: str | None
    screen: str
    facts: dict[str, Any]


def record(
    target: str,
    path: str | os.PathLike[str] | None = None,
    *,
    scenario: str = "",
    harness: str | None = None,
    host: str | None = None,
    setup: Setup | None = None,
) -> Recording:
    """Save a pane's screen under `path`, in files that only you can read.

    Nothing is overwritten. The files are on this machine, wherever the pane is.
    """
    if path is not None and os.path.basename(path) in ("", ".", "..", ".ansi", ".json"):
        raise InputError(
            Reason.BAD_FILE, f"{str(path)!r} is not a file name. Give one such as cases/idle."
        )
    place = find(setup or Setup(), target, harness, host)
    if isinstance(place, Far):
        seen = remote.host.on_pane(place, "record", Snapshot, {"scenario": scenario})
    else:
        seen = snapshot(place, scenario)
    path = os.fspath(path or _free_name(os.path.basename(seen.harness or "pane")))
    stem = path.removesuffix(".ansi").removesuffix(".json")
    facts = json.dumps(seen.facts, indent=1, ensure_ascii=False)
    file, sidecar = f"{stem}.ansi", f"{stem}.json"
    _create({file: seen.screen, sidecar: f"{facts}\n"})
    return Recording(
        target=seen.target, harness=seen.harness, file=file, sidecar=sidecar, host=place.host
    )


def snapshot(endpoint: Endpoint, scenario: str) -> Snapshot:
    look = endpoint.look()
    backend = parse_target(endpoint.target, endpoint.registry.backends).backend
    return Snapshot(
        target=endpoint.target,
        harness=look.reading.harness,
        screen=look.capture.screen,
        facts=_facts(look, backend, scenario),
    )


def _free_name(label: str) -> str:
    name = first = f"{label}-{time.strftime('%Y%m%d-%H%M%S')}"
    number = 1
    while os.path.lexists(f"{name}.ansi"):
        number += 1
        name = f"{first}-{number}"
    return name


def _facts(look: Look, backend: str | None, scenario: str) -> dict[str, object]:
    capture, reading = look.capture, look.reading
    return {
        "harness": reading.harness,
        "version": None,
        "backend": backend,
        "cols": capture.cols,
        "rows": capture.rows,
        "cursor": capture.cursor,
        "cursor_visible": capture.cursor_visible,
        "foreground": capture.foreground and [process.argv for process in capture.foreground],
        "stopped": [i for i, process in enumerate(capture.foreground or ()) if process.stopped],
        **{field: getattr(capture, field) for field in KNOWLEDGE},
        "theme": None,
        "scenario": scenario,
        # Only the person who staged the screen knows the truth. Our reading is their first draft.
        "truth_from": "reading",
        "truth": {
            "composer": reading.composer,
            "text": reading.text if reading.composer == "pending" else None,
            "busy": reading.activity == "busy",
            "dialog": reading.activity == "blocked",
            "alive": reading.activity != "gone" and reading.reason is not Reason.SUSPENDED,
        },
    }


def _create(files: Mapping[str, str]) -> None:
    """All of the files, or none."""
    created = []
    for path, text in files.items():
        try:
            with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                created.append(path)
                file.write(text.encode(errors="replace"))
        except (OSError, ValueError) as error:
            for own in created:
                Path(own).unlink()
            cause = error.strerror if isinstance(error, OSError) else error
            detail = f"Can't create {path}: {cause}. Nothing was saved; give another name."
            raise InputError(Reason.BAD_FILE, detail) from error


def kept_registry() -> Registry:
    """It is loaded again when the config, a harness file or the set of packages has changed."""
    global _kept
    folder = config_folder()
    try:
        files = [folder / "config.toml", *toml_files(folder / "harnesses")]
        sources = [(path, _content(path)) for path in files], list(map(_stamp, sys.path))
    except OSError:
        return Setup().registry  # It says what is wrong.
    if (kept := _kept) and kept[:2] == (sources, list(map(_stamp, kept[2].sources))):
        return kept[2]
    started = time.time()
    registry = Setup().registry
    # A plugin that failed gets another try at the next call.
    sound = registry.harnesses and not registry.problems
    stamps = list(map(_stamp, registry.sources))
    settled = not any(_was_edited(path, started - _TICK_SECONDS) for path in registry.sources)
    _kept = (sources, stamps, registry) if sound and settled else None
    return registry


def _was_edited(path: Path, since: float) -> bool:
    try:
        return path.is_file() and since <= path.stat().st_ctime <= time.time() + _TICK_SECONDS
    except OSError:
        return True


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def _stamp(path: str | Path) -> tuple[int, ...] | None:
    """Installing or removing a package changes its folder's time, which `import` goes by too."""
    try:
        facts = os.stat(path or ".")
    except OSError:
        return None
    return facts.st_dev, facts.st_ino, facts.st_ctime_ns, facts.st_nlink, facts.st_size
