"""Saving a pane as a test case: `NAME.ansi` and `NAME.json`, which `classify` reads back."""

import json
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from fm_deliver.api.captures import KNOWLEDGE
from fm_deliver.api.pane import far_pane
from fm_deliver.api.setup import Setup
from fm_deliver.api.targets import locate
from fm_deliver.delivery.endpoint import Look
from fm_deliver.model.errors import InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.target import parse_target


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
    """Save a pane under `path`, for the user's eyes only. Nothing is overwritten.

    The files are on this machine, wherever the pane is.
    """
    if path is not None and os.path.basename(path) in ("", ".", "..", ".ansi", ".json"):
        raise InputError(Reason.BAD_FILE, f"{str(path)!r} names no file. Give one, as cases/idle.")
    if host is None and (elsewhere := far_pane(setup := setup or Setup(), target, harness)):
        host, target, harness = elsewhere.host, elsewhere.target, elsewhere.harness
    if host is None:
        seen = snapshot(setup or Setup(), target, scenario, harness)
    else:
        from fm_deliver.api.hosts.host import Host

        far = Host(host, setup)
        seen = far.call("record", Snapshot, target=target, scenario=scenario, harness=harness)
    path = os.fspath(path or _free_name(os.path.basename(seen.harness or "pane")))
    stem = path.removesuffix(".ansi").removesuffix(".json")
    facts = json.dumps(seen.facts, indent=1, ensure_ascii=False)
    file, sidecar = f"{stem}.ansi", f"{stem}.json"
    _create({file: seen.screen, sidecar: f"{facts}\n"})
    return Recording(
        target=seen.target, harness=seen.harness, file=file, sidecar=sidecar, host=host
    )


def snapshot(setup: Setup, target: str, scenario: str, harness: str | None = None) -> Snapshot:
    endpoint = locate(setup, target, harness)
    look = endpoint.look()
    backend = parse_target(endpoint.target, setup.registry.backends).backend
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
