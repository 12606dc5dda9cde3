"""The git worktrees that `launch` makes and `remove` deletes.

What `launch` made is noted in git's own folder for that worktree. So the note lasts exactly as
long as the worktree does, whatever becomes of the pane or the journal.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from fm_deliver.model.errors import BackendError, Error, InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.plugin.programs import Finished, run_program

_BESIDE = ".worktrees"
_GIT_SECONDS = 300
_MEND = "Fix that, or choose another branch or folder."
_NOTE = "fm-deliver.json"
# A git hook has these, and they would point every command at the hook's repository.
_REDIRECTING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


class Worktree(msgspec.Struct, frozen=True, kw_only=True):
    path: str
    git_folder: str
    branch: str
    new_branch: bool
    """`launch` made the branch too."""
    start: str
    """The commit that was checked out."""
    base: str
    """The ref of the branch that `launch` was run on, if any."""
    pane: str | None = None
    """The `Endpoint.key` of the agent that it was made for."""

    @property
    def ref(self) -> str:
        return f"refs/heads/{self.branch}"

    def holds(self, folder: str) -> bool:
        return Path(os.path.realpath(folder)).is_relative_to(self.path)


def try_git(cwd: str | Path, *args: str) -> Finished:
    env = {name: value for name, value in os.environ.items() if name not in _REDIRECTING}
    argv = ["git", "--no-optional-locks", "-C", str(cwd), *args]
    try:
        return run_program(argv, timeout=_GIT_SECONDS, env=env)
    except BackendError as error:
        raise InputError(Reason.WORKTREE_FAILED, f"{error.detail.partition('. ')[0]}.") from None


def git(cwd: str | Path, *args: str) -> str:
    done = try_git(cwd, *args)
    if done.code:
        said = done.stderr.strip().rpartition("\n")[2].removeprefix("fatal: ").rstrip(".")
        raise InputError(Reason.WORKTREE_FAILED, f"git says: {said}.")
    return done.stdout.removesuffix("\n")


def commit_of(cwd: str | Path, ref: str) -> str | None:
    return try_git(cwd, "rev-parse", "--quiet", "--verify", f"{ref}^{{commit}}").stdout[:-1] or None


def checkout_of(cwd: str) -> Path:
    """The top of the checkout that `cwd` is in."""
    with _making("Start the agent in a folder that is in a git repository."):
        return Path(git(cwd, "rev-parse", "--show-toplevel"))


def worktree_beside(checkout: Path, branch: str) -> Path:
    return checkout.with_name(checkout.name + _BESIDE) / branch


@contextmanager
def new_worktree(cwd: str, branch: str, *, only_new: bool) -> Iterator[tuple[Worktree, str]]:
    """Also gives the place of `cwd` in it. It goes again if the block surely started nothing."""
    path = worktree_beside(checkout_of(cwd), branch)
    with _making(_MEND):
        inner = path / git(cwd, "rev-parse", "--show-prefix")
        made = _add(cwd, path, branch, only_new)
    try:
        yield made, str(inner if inner.is_dir() else path)
    except Error as error:
        if error.outcome != "unconfirmed":
            with suppress(InputError):
                git(cwd, "worktree", "remove", str(path))
                if made.new_branch:
                    git(cwd, "branch", "-d", branch)
        raise


def _add(cwd: str, path: Path, branch: str, only_new: bool) -> Worktree:
    if commit_of(cwd, "HEAD") is None:
        raise InputError(Reason.WORKTREE_FAILED, "The repository has no commit yet.")
    if try_git(cwd, "check-ref-format", "--branch", branch).stdout != f"{branch}\n":
        raise InputError(Reason.WORKTREE_FAILED, f"{branch!r} can't be a branch's name.")
    if os.path.lexists(path):
        raise InputError(Reason.WORKTREE_FAILED, f"{path} exists.")
    is_new = only_new or commit_of(cwd, f"refs/heads/{branch}") is None
    theirs = git(cwd, "for-each-ref", "--format=%(refname)", f"refs/remotes/*/{branch}").split()
    if not is_new:
        git(cwd, "worktree", "add", "--quiet", str(path), branch)
    elif len(theirs) == 1 and not only_new:
        git(cwd, "worktree", "add", "--quiet", "--track", "-b", branch, str(path), *theirs)
    else:
        git(cwd, "worktree", "add", "--quiet", "-b", branch, str(path))
    return Worktree(
        path=os.path.realpath(path),
        git_folder=git(path, "rev-parse", "--absolute-git-dir"),
        branch=branch,
        new_branch=is_new,
        start=git(path, "rev-parse", "HEAD"),
        base=try_git(cwd, "symbolic-ref", "--quiet", "HEAD").stdout.strip(),
    )


@contextmanager
def _making(advice: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.detail = f"Can't make the worktree. {error.detail} {advice}"
        raise


def note(worktree: Worktree, pane: str) -> None:
    """Without the note, `remove` leaves the worktree alone."""
    with suppress(OSError, UnicodeError):
        Path(worktree.git_folder, _NOTE).write_bytes(
            msgspec.json.encode(replace(worktree, pane=pane))
        )


def worktree_around(folder: str) -> Worktree | None:
    """The worktree that `folder` is in, if `launch` made it. It may have been moved since."""
    place = Path(os.path.realpath(folder))
    for top in (place, *place.parents):
        with suppress(OSError, msgspec.DecodeError):
            link = os.fsdecode((top / ".git").read_bytes()).removeprefix("gitdir: ").rstrip("\n")
            own = (top / link).resolve()
            noted = msgspec.json.decode((own / _NOTE).read_bytes(), type=Worktree)
            # A copy of the worktree leads to the same note, but git's way back is not to the copy.
            if (own / os.fsdecode((own / "gitdir").read_bytes()).rstrip("\n")).samefile(
                top / ".git"
            ):
                return replace(noted, path=str(top), git_folder=str(own))
    return None


def delete(worktree: Worktree, *, force: bool) -> str | None:
    """Gives the last commit of the branch, if that was deleted too.

    The branch goes first, because a repeat can find the note only while the worktree is there.
    """
    path, tip = worktree.path, None
    listed = git(path, "worktree", "list", "--porcelain").split("\n")
    is_on_it = try_git(path, "symbolic-ref", "--quiet", "HEAD").stdout.strip() == worktree.ref
    used_elsewhere = listed.count(f"branch {worktree.ref}") > is_on_it
    if worktree.new_branch and not used_elsewhere and (tip := commit_of(path, worktree.ref)):
        if is_on_it:
            git(path, "update-ref", "--no-deref", "HEAD", tip)
        git(path, "branch", "-D", worktree.branch)
    # git looks for changes once more, unless forced. It has to be, where there are submodules.
    forced = force or Path(worktree.git_folder, "modules").exists()
    git(path, "worktree", "remove", *["--force"] * forced, path)
    around = Path(path).parents[: worktree.branch.count("/") + 1]
    if around[-1].name.endswith(_BESIDE):  # If it has been moved, they are somebody else's.
        with suppress(OSError):
            for folder in around:
                folder.rmdir()
    return tip
