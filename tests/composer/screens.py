"""Recorded screens, and the ways in which a backend can lose part of one."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

import fm_deliver_harnesses
from fm_deliver.model.capture import Capture, Process
from fm_deliver.plugin.harness_files import inherited, read_harness_table, to_harness

ROOT = Path(__file__).parents[2]
CAPTURES = ROOT / "tests/fixtures/captures"
EDGE_CASES = Path(__file__).parent / "recordings"
VIEWS = EDGE_CASES / "views"
_FILES = sorted(Path(fm_deliver_harnesses.__file__).parent.glob("*.toml"))
_TABLES = {path.stem: read_harness_table(path) for path in _FILES}
HARNESSES = {
    path.stem: to_harness(inherited(_TABLES[path.stem], _TABLES, path), path) for path in _FILES
}
AGENTS = ("claude", "codex", "gemini", "grok", "kimi", "opencode", "pi")


class Recording(NamedTuple):
    name: str
    harness: str | None
    capture: Capture
    truth: dict


def load(path):
    sidecar = path.with_suffix(".json")
    facts = json.loads(sidecar.read_text(encoding="utf-8")) if sidecar.exists() else {}
    capture = Capture(
        screen=path.read_text(encoding="utf-8"),
        styled=path.suffix == ".ansi",
        cols=facts.get("cols"),
        rows=facts.get("rows"),
        cursor=tuple(facts["cursor"]) if "cursor" in facts else None,
        cursor_visible=facts.get("cursor_visible"),
        title=facts.get("title"),
        foreground=processes(*facts["foreground"]) if "foreground" in facts else None,
    )
    name = f"{path.parent.name}/{path.stem}"
    return Recording(name, facts.get("harness"), capture, facts.get("truth", {}))


def load_all(folder, pattern="*"):
    return [load(path) for path in sorted(folder.glob(f"*/{pattern}.ansi"))]


def screen(name):
    return load(CAPTURES / f"{name}.ansi").capture


def name_of(recording):
    return recording.name


def processes(*argvs):
    return tuple(Process(argv=tuple(argv)) for argv in argvs)


def with_rows(capture, rows, /, **changes):
    """`rows` maps a row's number to what replaces it."""
    lines = dict(enumerate(capture.screen.split("\n"))) | rows
    return replace(capture, screen="\n".join(lines.values()), **changes)


def squeeze(text):
    return "".join(text.split())


def no_processes(capture):
    return replace(capture, foreground=None)


def no_cursor(capture):
    return replace(no_processes(capture), cursor=None, cursor_visible=None)


def no_styles(capture):
    text = re.sub(r"\x1b\[[0-9;:]*m", "", capture.screen)
    return replace(no_processes(capture), screen=text, styled=False)


def plain(capture):
    return no_cursor(no_styles(capture))


def no_blank_rows(capture):
    rows = [row for row in plain(capture).screen.split("\n") if row.strip()]
    return replace(plain(capture), screen="\n".join(rows), blank_rows_dropped=True)


def joined(capture):
    """As if the terminal had wrapped after every full-width rule."""
    text = re.sub(f"(?m)^(─{{{capture.cols}}})\n(?=.)", r"\1", plain(capture).screen)
    return replace(plain(capture), screen=text, rows_joined=True)
