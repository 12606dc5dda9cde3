"""Who may steer a task: firstmate's rules on gate agents, leases and answering decisions."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from fm_deliver.crew import decisions, scripts
from fm_deliver.crew.home import Home
from fm_deliver.crew.locks import holding_link
from fm_deliver.model.capture import is_running
from fm_deliver.model.errors import BackendError, InputError, NotNowError
from fm_deliver.model.reasons import Reason
from fm_deliver.plugin.programs import run_program

_ACTORS = ("main", "branch")
_GATE_REPOSITORY = "*/.no-mistakes/repos/*.git"
_GIT_SECONDS = 10
_LEASE_LOCK_SECONDS = 60
"""Its holder may be a send that waits for a busy agent."""


def refuse_gate_agent() -> None:
    if os.environ.get("FM_GATE_REFUSE_BYPASS") == "1":
        return
    if "NO_MISTAKES_GATE" in os.environ:
        sign = "NO_MISTAKES_GATE set"
    elif fnmatchcase(repository := _repository_here(), _GATE_REPOSITORY):
        sign = f"this folder is a no-mistakes gate worktree of {repository}"
    else:
        return
    detail = f"A no-mistakes gate agent must not steer tasks ({sign}). Leave that to firstmate."
    raise InputError(Reason.GATE_AGENT, detail)


def _repository_here() -> str:
    """Empty if git knows of none, or can't run."""
    with suppress(OSError, BackendError):
        return _repository_of(os.getcwd())
    return ""


@cache
def _repository_of(folder: str) -> str:
    argv = ["git", "-C", folder, "rev-parse", "--git-common-dir"]
    git = run_program(argv, timeout=_GIT_SECONDS)
    return "" if git.code else os.path.realpath(Path(folder, git.stdout.removesuffix("\n")))


def check_may_steer(home: Home, task_id: str) -> None:
    refuse_gate_agent()
    actor = _actor()
    if _heeds_leases() and (holder := _lease_holder(home, task_id)) not in (None, actor):
        raise NotNowError(
            Reason.LEASED,
            f"The task {task_id} is leased to firstmate's {holder} actor. "
            "Try again once that lease is released.",
        )


@contextmanager
def steering(home: Home, task_id: str) -> Iterator[None]:
    """`check_may_steer`, and no lease can be claimed until the block ends."""
    lock = home.state / ".fm-lease-command.lock"
    with holding_link(lock, wait=_LEASE_LOCK_SECONDS) if _heeds_leases() else nullcontext():
        check_may_steer(home, task_id)
        yield


def check_may_answer(home: Home, task_id: str, keys: Sequence[str]) -> None:
    """The branch actor may clear a blocker. Any other key is a decision, held ones included."""
    if _actor() != "branch":
        return
    opened = decisions.fold(home.path(task_id, ".status"))
    blockers = {key for key, (verb, _) in opened.items() if verb == "blocked"}
    if not (blockers.issuperset(keys) or _captain_is_away(home)):
        raise InputError(
            Reason.WRONG_ACTOR,
            "firstmate's branch actor may answer a decision only while the captain is away. "
            "Report it, and leave the answer to the main actor.",
        )


def _actor() -> str:
    actor = os.environ.get("FM_SUPERVISION_ACTOR") or "main"
    if actor not in _ACTORS:
        detail = f"FM_SUPERVISION_ACTOR is {actor!r}. Set it to main or branch."
        raise InputError(Reason.WRONG_ACTOR, detail)
    return actor


def _heeds_leases() -> bool:
    named = os.environ.get("FM_SUPERVISION_ACTOR") in _ACTORS
    return named or os.environ.get("PI_CODING_AGENT") == "true"


def _lease_holder(home: Home, task_id: str) -> str | None:
    """A lease counts only while its process lives and holds the home's own lock."""
    actor, _, rest = _first_line(home.state / f".lease-{task_id}").partition("\t")
    pid = rest.partition("\t")[0]
    owns_home = pid.isdecimal() and pid == _first_line(home.state / ".lock")
    live = owns_home and int(pid) > 1 and is_running(int(pid))
    return actor if live and actor in _ACTORS else None


def _first_line(path: Path) -> str:
    with suppress(OSError), path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.readline().strip()
    return ""


def _captain_is_away(home: Home) -> bool:
    """Only firstmate's own script can tell whether the contract is valid."""
    judge = scripts.script(home, "fm-afk-contract.sh")
    if judge is None or not (home.state / ".afk-contract").is_file():
        return False
    return scripts.run(home, judge, "validate").returncode == 0
