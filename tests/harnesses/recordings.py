"""Logs that the real agents wrote in the lab, less their long prompts and their bookkeeping."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path
from pkgutil import resolve_name

FOLDER = Path(__file__).parents[1] / "fixtures/logs"
JSON_LINES = ("claude", "codex", "pi", "grok", "kimi", "gemini")
RECORDED = (*JSON_LINES, "opencode")


def reader(name):
    return resolve_name(f"fm_deliver_harnesses.logs.{name}:Log")


def recording(name, kind="turns"):
    return (FOLDER / f"{name}-{kind}.jsonl").read_bytes()


def write(path, data, changed=1):
    """By default the file is old, so that no more records are expected."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    if changed is not None:
        os.utime(path, (changed, changed))
    return str(path)


def database(path, kind="turns", name="opencode"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as db:
        db.executescript(f"BEGIN; {(FOLDER / f'{name}-{kind}.sql').read_text()} COMMIT;")
        table = "sessions" if name == "crush" else "session"
        return f"{path}#{db.execute(f'SELECT id FROM {table}').fetchone()[0]}"


def log_of(name, folder, data):
    return reader(name)(write(folder / "home/sessions/project/id/log.jsonl", data))


def recorded_log(name, folder, kind="turns"):
    if name in ("opencode", "kilo", "crush"):
        return reader(name)(database(folder / "a #1?.db", kind, name))
    return log_of(name, folder, recording(name, kind))


def told(events):
    """A message or a reply as its text, and an end as its kind."""
    return [e.text if e.kind in ("message", "reply") else e.kind for e in events]
