"""What is wrong with a set-up, and what to do about it."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from fm_deliver.api.trial import try_agent
from fm_deliver.control.queue import watch_log
from fm_deliver.journal.outbox import Outbox
from fm_deliver.model.backend import Checked
from fm_deliver.model.errors import BackendError, ConfigError, Error
from fm_deliver.model.harness import Harness
from fm_deliver.model.reasons import Reason
from fm_deliver.places.locks import is_watched
from fm_deliver.places.setup import Setup
from fm_deliver.places.targets import NOT_RUNNING, ask_each
from fm_deliver.places.waiting import heeding_signals
from fm_deliver.plugin.files import config_folder
from fm_deliver.plugin.harness_files import toml_files
from fm_deliver.plugin.programs import run_program
from fm_deliver.plugin.registry import Registry

_VERSION = re.compile(r"\d+(?:\.\d+)+[a-z]?(?:\+\w+)?")
_VERSION_SECONDS = 15
Status = Literal["ok", "absent", "warning", "problem"]
Kind = Literal["config", "journal", "plugin", "backend", "harness", "trial"]
_MOST_IDS = 10
_TRY = "Try `fm-deliver state` and one `send` on a spare agent before you rely on it."


class Copy(Struct, frozen=True, kw_only=True):
    path: str
    version: str | None = None


def copies_on_path(names: Sequence[str], version_args: Sequence[str]) -> list[Copy]:
    """In the order of PATH. Links to one file count once. With no `version_args`, none is run."""
    paths: dict[str, str] = {}
    # A relative folder would have us run whatever the current one holds.
    for folder in filter(os.path.isabs, os.get_exec_path()):
        for path in filter(None, (shutil.which(name, path=folder) for name in names)):
            paths.setdefault(os.path.realpath(path), path)
    return [
        Copy(path=p, version=_ask(p, version_args) if version_args else None)
        for p in paths.values()
    ]


def version_in(text: str) -> str | None:
    found = _VERSION.search(text)
    return found[0] if found else None


def version_order(version: str) -> list[tuple[int, str]]:
    """A build, after `+`, has no order."""
    parts = re.findall(r"(\d+)([a-z]?)", version.partition("+")[0])
    return [(int(number), letter) for number, letter in parts]


def _ask(path: str, version_args: Sequence[str]) -> str | None:
    try:
        done = run_program([path, *version_args], timeout=_VERSION_SECONDS)
    except BackendError:
        return None
    return None if done.code else version_in(done.stdout) or version_in(done.stderr)


class Finding(Struct, frozen=True, kw_only=True):
    kind: Kind
    name: str
    status: Status
    version: str | None = None
    """The one in use here."""
    checked: str | None = None
    versions: tuple[str, ...] = ()
    """Those that it was checked on, or written for."""
    verified: bool | None = None
    """Whether it was checked on the real program."""
    copies: tuple[Copy, ...] = ()
    notes: tuple[str, ...] = ()
    """What was found, and what to do about it."""


class _Note(NamedTuple):
    status: Status
    text: str


def doctor(*, try_harness: str | None = None) -> list[Finding]:
    """Check the config, the journal, each plugin, each multiplexer and each agent.

    With `try_harness`, start only that agent on a private terminal, and type and erase there.
    """
    if try_harness is not None:
        return _trial(Setup(), try_harness)
    config_faults = []
    try:
        setup = Setup()
    except ConfigError as error:
        config_faults.append(error.detail)
        setup = Setup(config=Path(os.devnull))
    registry = setup.registry
    try:
        harnesses = registry.harnesses
    except ConfigError as error:
        config_faults.append(error.detail)
        harnesses = registry.harnesses_as_offered()
    backends = ask_each(sorted(registry.backends), lambda name: _backend(registry, name))
    agents = ask_each(sorted(harnesses), lambda name: _harness(harnesses[name]))
    return [
        _plain("config", str(config_folder()), *config_faults),
        *_ignored_overrides(registry),
        _journal(setup),
        *(_plain("plugin", problem.plugin, problem.detail) for problem in registry.problems),
        *backends.values(),
        *agents.values(),
    ]


def _trial(setup: Setup, name: str) -> list[Finding]:
    harness = setup.registry.harness(name)
    with heeding_signals():
        steps = [
            Finding(kind="trial", name=step, status="ok" if worked else "problem", notes=notes)
            for step, worked, notes in try_agent(setup, name)
        ]
    return [*_ignored_overrides(setup.registry), _harness(harness), *steps]


def _ignored_overrides(registry: Registry) -> Iterator[Finding]:
    """Files that seem meant to change a harness, and don't."""
    folder, offered = config_folder() / "harnesses", registry.harnesses_as_offered()
    paths, used = [], []
    with suppress(OSError, ConfigError):
        used = toml_files(folder)
        paths = sorted([*folder.parent.glob("*"), *folder.parent.glob("*/*"), *folder.glob("*/*")])
    for path in paths:
        stem = path.name.partition(".")[0]
        name = stem.lower() if stem.lower() in offered else stem
        if not stem or path.name.endswith("~") or path.is_dir():
            continue
        if path in used:
            # Under another spelling, it makes a second harness and leaves the first as it was.
            if name == stem or registry.origins.get(("harness", stem)) != str(path):
                continue
        elif folder not in path.parents and name not in offered:
            continue
        note = f"This file is not used. To use it, save it as {folder / name}.toml."
        yield Finding(kind="config", name=str(path), status="warning", notes=(note,))


def _plain(kind: Kind, name: str, *faults: str) -> Finding:
    return Finding(kind=kind, name=name, status="problem" if faults else "ok", notes=faults)


def _journal(setup: Setup) -> Finding:
    try:
        setup.journal.database.check()
        setup.journal.receipts(1)
        notes = _stored_notes(setup)
    except Error as error:
        return _plain("journal", str(setup.state), error.detail)
    nearest = next(path for path in (setup.state, *setup.state.parents) if os.path.exists(path))
    if os.access(nearest, os.W_OK | os.X_OK):
        status: Status = "warning" if any(note.status == "warning" for note in notes) else "ok"
        texts = tuple(note.text for note in notes)
        return Finding(kind="journal", name=str(setup.state), status=status, notes=texts)
    fault = (
        f"Can't write in {nearest}. Fix its permissions, or point XDG_STATE_HOME at another folder."
    )
    return _plain("journal", str(setup.state), fault)


def _stored_notes(setup: Setup) -> list[_Note]:
    stored = Outbox(setup.journal).everything()
    waiting = sum(each.state == "waiting" for each in stored)
    notes = []
    if waiting and is_watched(setup.state):
        notes.append(
            _Note("ok", f"Stored messages waiting: {waiting}. `fm-deliver watch` is running.")
        )
    elif waiting:
        advice = "No watch is running to deliver them. Start `fm-deliver watch`."
        notes.append(_Note("warning", f"Stored messages waiting: {waiting}. {advice}"))
    if (log := watch_log(setup)).exists():
        notes.append(
            _Note("ok", f"`queue add` starts a watch in the background. Its output is in {log}.")
        )
    if stuck := [each.id for each in stored if each.state.endswith("reported")]:
        ids = ", ".join(stuck[:_MOST_IDS]) + (", ..." if len(stuck) > _MOST_IDS else "")
        text = f"Stored messages that failed or are unconfirmed: {len(stuck)} ({ids})."
        notes.append(
            _Note(
                "warning", f"{text} Run `fm-deliver resolve ID` or `fm-deliver cancel ID` for each."
            )
        )
    return notes


def _backend(registry: Registry, name: str) -> Finding:
    spec = registry.backends[name]
    names = spec.program.names
    if names is None:
        names = () if spec.private else (name,)
    copies = copies_on_path(names, spec.program.version_args or ())
    version, notes = None, []
    try:
        backend = registry.backend(name)
        told = backend.version()
        version = told and (version_in(told) or told)
        backend.panes()
    except Error as error:
        if error.reason not in NOT_RUNNING:
            notes.append(_Note("problem", error.detail))
        elif version or (copies and error.reason is Reason.NO_SERVER):
            notes.append(_Note("ok", "It is not running."))
        else:
            missing = "neither running nor on PATH" if names else "not running"
            notes.append(_Note("absent", f"It is {missing}."))
    version = version or (copies[0].version if copies else None)
    if version:
        notes += _against(version, spec.checked, _TRY)
    return _finding("backend", name, spec.checked, version, copies, notes)


def _harness(harness: Harness) -> Finding:
    names, args = harness.program_names, harness.program.version_args
    copies = copies_on_path(names, ("--version",) if args is None else args)
    version = copies[0].version if copies else None
    override = config_folder() / "harnesses" / f"{harness.name}.toml"
    if version:
        advice = (
            "If `fm-deliver state` misreads it, save the screen with `fm-deliver record` and fix "
            f"the rule in {override}."
        )
        notes = _against(version, harness.checked, advice)
    elif not copies:
        notes = [
            _Note(
                "absent",
                "It is not on PATH."
                if names
                else "Its harness file does not say which program to look for.",
            )
        ]
    elif args == ():
        notes = []
    else:
        advice = f"Check that it runs, or set program.version_args in {override}."
        notes = [_Note("warning", f"{copies[0].path} did not print a version. {advice}")]
    return _finding("harness", harness.name, harness.checked, version, copies, notes)


def _against(version: str, checked: Checked, advice: str) -> list[_Note]:
    own, known = version_order(version), list(map(version_order, checked.versions))
    alike = [v for v, each in zip(checked.versions, known, strict=True) if own[: len(each)] == each]
    if not known or any("+" not in each or each == version for each in alike):
        return []
    if alike or not own:
        return [_Note("warning", f"{version} is not a build that was checked. {advice}")]
    if own > max(known):
        return [_Note("warning", f"{version} is newer than any version that was checked. {advice}")]
    if own < min(known):
        return [
            _Note("warning", f"{version} is older than any version that was checked. Upgrade it.")
        ]
    return [_Note("ok", f"{version} lies between versions that were checked.")]


def _finding(
    kind: Kind,
    name: str,
    checked: Checked,
    version: str | None,
    copies: list[Copy],
    notes: list[_Note],
) -> Finding:
    if len(copies) > 1:
        text = f"There are {len(copies)} copies on PATH, and the first is the one that starts."
        notes.append(_Note("warning", f"{text} Remove the others, or put the right one first."))
    if not checked.verified and all(note.status != "absent" for note in notes):
        notes.append(_Note("warning", f"It is not verified on the real program. {_TRY}"))
    gravest_first: tuple[Status, ...] = ("problem", "absent", "warning", "ok")
    return Finding(
        kind=kind,
        name=name,
        status=min((note.status for note in notes), key=gravest_first.index, default="ok"),
        version=version,
        checked=checked.how,
        versions=checked.versions,
        verified=checked.verified,
        copies=tuple(copies),
        notes=tuple(note.text for note in notes),
    )
