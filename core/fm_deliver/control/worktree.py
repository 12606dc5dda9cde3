"""A new git worktree and branch for an agent, beside the repository."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fm_deliver.model.errors import BackendError, Error, InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.plugin.programs import run_program

_GIT_SECONDS = 300
_MEND = "Mend that, or give another branch or --cwd."


def checkout_of(cwd: str) -> Path:
    """The top of the checkout that `cwd` is in."""
    return Path(_git(cwd, "rev-parse", "--show-toplevel", advice="Give a --cwd in a repository."))


def worktree_beside(checkout: Path, branch: str) -> Path:
    return checkout.with_name(f"{checkout.name}.worktrees") / branch


@contextmanager
def new_worktree(cwd: str, branch: str) -> Iterator[str]:
    """Gives the place of `cwd` in it. It is removed again if the block surely started nothing."""
    top = checkout_of(cwd)
    inner = _git(cwd, "rev-parse", "--show-prefix")
    _git(cwd, "rev-parse", "--verify", "HEAD", fault="the repository has no commit yet")
    bad_name = f"{branch!r} can't be a branch's name"
    if _git(cwd, "check-ref-format", "--branch", branch, fault=bad_name) != branch:
        raise _failure(bad_name)
    path = worktree_beside(top, branch)
    if os.path.lexists(path):
        raise _failure(f"{path} exists")
    _git(cwd, "worktree", "add", "--quiet", "-b", branch, str(path))
    try:
        yield str(path / inner if (path / inner).is_dir() else path)
    except Error as error:
        if error.outcome != "unconfirmed":
            with suppress(InputError):
                _git(cwd, "worktree", "remove", str(path))
                _git(cwd, "branch", "-d", branch)
        raise


def _git(cwd: str, *args: str, fault: str | None = None, advice: str = _MEND) -> str:
    try:
        done = run_program(["git", "-C", cwd, *args], timeout=_GIT_SECONDS)
    except BackendError as error:
        raise _failure(error.detail.partition(". ")[0].rstrip(".")) from None
    if done.code:
        said = done.stderr.strip().rpartition("\n")[2].removeprefix("fatal: ")
        raise _failure(fault or said.rstrip("."), advice)
    return done.stdout.removesuffix("\n")


def _failure(cause: str, advice: str = _MEND) -> InputError:
    return InputError(Reason.WORKTREE_FAILED, f"Can't make the worktree: {cause}. {advice}")
