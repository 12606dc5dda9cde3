"""Writing a task's record at a launch, and rewriting it after a relaunch."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from fm_deliver.api.launch import backend_for_launch, check_name, launch_here
from fm_deliver.api.pane import Pane
from fm_deliver.control.worktrees import checkout_of, worktree_beside
from fm_deliver.crew.home import Home
from fm_deliver.crew.locks import holding_link
from fm_deliver.crew.records import check_value, write_fields
from fm_deliver.crew.tasks import (
    RECORDABLE,
    Task,
    address_key,
    find_task,
    read_task,
    recorded_form,
)
from fm_deliver.journal.launches import Profile
from fm_deliver.model.errors import BackendError, Error, InputError
from fm_deliver.model.extensions import Started
from fm_deliver.model.reasons import Reason
from fm_deliver.places.endpoint import Endpoint
from fm_deliver.places.locks import lock
from fm_deliver.places.setup import Setup
from fm_deliver.places.targets import NAME
from fm_deliver.plugin.files import anchored

TOOLING_GAP = "TOOLING_GAP"
_CODES = (
    *("NL_RULE_CLASSIFICATION", "CONTRACT_SCOPE_JUDGMENT", "MULTIPLE_PLAUSIBLE_ROOT_CAUSES"),
    *("NOVEL_DECOMPOSITION", "UNFAMILIAR_CODE", "SEMANTIC_REVIEW", "SYNTHESIS"),
    *("AMBIGUOUS_INTENT", TOOLING_GAP),
)


def launch_task(
    id: str,
    harness: str,
    /,
    *,
    reason_code: str | None = None,
    tooling_gap_item: str | None = None,
    worktree: str | bool = True,
    setup: Setup | None = None,
    **options: Any,
) -> Pane:
    """`launch`, with a record that is written as soon as the pane is open.

    A task always gets a new worktree, and `worktree` can only name its branch. firstmate's
    teardown deletes the branch of the recorded worktree, and ends every process that works there.
    """
    setup, home = setup or Setup(), _writable_home()
    path, label = home.path(id, ".meta"), f"fm-{id}"
    why = reason_fields(home, reason_code, tooling_gap_item)
    project = _project_of(os.path.normpath(anchored(options.get("cwd") or ".")))
    branch = worktree if isinstance(worktree, str) and worktree else options.get("name") or label
    check_value("directory", str(project))
    check_value("model", options.get("model") or "")
    if (backend := backend_for_launch(setup)) not in RECORDABLE:
        raise InputError(
            Reason.UNSUPPORTED, f"A task can't be recorded on {backend}. Launch it with firstmate."
        )

    def record(endpoint: Endpoint, profile: Profile) -> None:
        try:
            fields = {
                address_key(backend): recorded_form(backend, endpoint, label),
                "endpoint_task_id": id,
                "worktree": str(worktree_beside(project, branch)),
                "project": str(project),
                "harness": profile.harness,
                "kind": "ship",
                "model": profile.model,
                "spawn_gen": _generation(),
                "backend": None if backend == "tmux" else backend,
                "fm_deliver_server": endpoint.backend.server or None,
            }
            write_fields(path, fields | why, new=True)
        except Error as error:
            detail = f"{error.detail} The agent runs in {endpoint.target}, without a record."
            raise BackendError(error.reason, detail, maybe_written=True) from error

    with lock(setup.state, f"the task {path}", time.monotonic()):
        if not (options.get("id") and setup.journal.find(options["id"])):
            _check_free(setup, home, id)
            _forget_reading(home, id)
        env = {"FM_TASK_INBOX": str(home.path(id, ".inbox"))}
        return launch_here(
            setup,
            harness,
            worktree=branch,
            handed_over=True,
            label=label,
            env=env,
            opened=record,
            **options,
        )


def record_relaunch(home: Home, agent: Started) -> None:
    for id in agent.names:
        with holding_link(home.record_lock(id)):
            _rewrite(home, id, agent)


def _rewrite(home: Home, id: str, agent: Started) -> None:
    if (task := read_task(home, id)) is None:
        return  # It was retired meanwhile.
    changes: dict[str, str | None] = {"harness": agent.harness, "spawn_gen": _generation()}
    if task.harness not in (None, agent.harness):
        changes |= {"model": None, "effort": None}
    if agent.model is not None:
        changes["model"] = agent.model
    if _works_in_its_project(task):
        changes["worktree"] = None
    write_fields(home.path(id, ".meta"), changes)
    _forget_reading(home, id)


def _works_in_its_project(task: Task) -> bool:
    """Then a teardown would take a person's checkout for the task's. A secondmate's is its own."""
    worktree, project = task.fields.get("worktree"), task.fields.get("project")
    if not (worktree and project) or task.kind == "secondmate":
        return False
    return os.path.realpath(worktree) == os.path.realpath(project)


def _project_of(cwd: str) -> Path:
    try:
        return checkout_of(cwd)
    except InputError as error:
        detail = f"A task needs a git worktree of its own. {error.detail}"
        raise InputError(error.reason, detail) from error


def _writable_home() -> Home:
    if (home := Home.from_env()) is None:
        raise InputError(Reason.BAD_ARGUMENT, "A task needs a firstmate home. Set FM_HOME.")
    if not (home.state.is_dir() and os.access(home.state, os.W_OK | os.X_OK)):
        raise InputError(Reason.BAD_FILE, f"Can't write in {home.state}. Check FM_HOME.")
    return home


def _check_free(setup: Setup, home: Home, id: str) -> None:
    if task := find_task(home, id) or find_task(home, f"fm-{id}"):
        raise InputError(
            Reason.NAME_TAKEN, f"The task {task.id} exists. Choose another id, or `relaunch` it."
        )
    if NAME.fullmatch(id):
        check_name(setup, id)


def _forget_reading(home: Home, id: str) -> None:
    """A new agent has read nothing of its inbox."""
    for receipt in (home.path(id, ".inbox") / ".read").glob("*.msg"):
        with suppress(OSError):
            receipt.unlink()


def _generation() -> str:
    return f"s{int(time.time())}.{os.urandom(4).hex()}"


def reason_fields(home: Home, code: str | None, item: str | None) -> dict[str, str | None]:
    if code is not None and code not in _CODES:
        raise InputError(
            Reason.BAD_ARGUMENT, f"{code!r} is not a reason code. Use one of: {', '.join(_CODES)}."
        )
    if (code == TOOLING_GAP) != (item is not None):
        raise InputError(
            Reason.BAD_ARGUMENT,
            "Give both of these or neither: "
            f"`fm-deliver launch --reason-code {TOOLING_GAP} --tooling-gap-item ID`.",
        )
    if item is not None:
        _check_open(home, item)
    return {
        "reason_code": code,
        "reasoning_required": code and ("no" if code == TOOLING_GAP else "yes"),
        "tooling_gap_item": item,
    }


def _check_open(home: Home, item: str) -> None:
    path = home.root / "data" / "backlog.md"
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as backlog:
            is_open = any(
                line.startswith("- [ ] ") and line.split()[3:4] == [item] for line in backlog
            )
    except OSError as error:
        detail = f"Can't read {path}: {error.strerror}. It has to list {item!r} as open."
        raise InputError(Reason.BAD_FILE, detail) from error
    if not is_open:
        raise InputError(
            Reason.BAD_ARGUMENT, f"{item!r} is not an open item in {path}. Add it, or give its id."
        )
