"""What would be lost with a worktree. In doubt, it counts as work.

The stash is the repository's and outlives a worktree, so it is not looked at.
"""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from filecmp import cmp
from pathlib import Path

from fm_deliver.control.worktrees import Worktree, commit_of, git, try_git
from fm_deliver.model.errors import Error
from fm_deliver.model.reasons import Reason

_UNDER_WAY = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "BISECT_LOG": "bisect",
}
_CACHE_NAMES = ("__pycache__", "node_modules", ".DS_Store")
_CACHE_SIGNS = ("CACHEDIR.TAG", "pyvenv.cfg")
_LEFT_DETACHED = re.compile(r"^checkout: moving from ([0-9a-f]{40,64}) to ", re.MULTILINE)
_MAIN_LINES = (
    *("refs/heads/main", "refs/heads/master"),
    *("refs/remotes/*/HEAD", "refs/remotes/*/main", "refs/remotes/*/master"),
)
_SUBMODULE = "160000"
_MOST_LANDINGS = 200
_MOST_NAMED = 5


def unsaved_work(worktree: Worktree) -> Iterator[Error]:
    top, own = Path(worktree.path), Path(worktree.git_folder)
    checkout = Path(git(top, "worktree", "list", "--porcelain").split("\n")[0].partition(" ")[2])
    changed: list[str] = []
    ignored: list[str] = []
    for path, is_ignored in _loose_files(top):
        name = path.relative_to(top)
        if not is_ignored:
            changed.append(str(name))
        elif not (_is_cache(top, name) or _is_copy(path, checkout / name)):
            ignored.append(str(name))
    if changed:
        detail = f"{top} has uncommitted changes: {some_of(changed)}."
        yield Error(Reason.UNCOMMITTED_WORK, detail)
    if ignored:
        detail = f"{top} has ignored files that are nowhere else: {some_of(ignored)}."
        yield Error(Reason.UNCOMMITTED_WORK, detail)
    for step in {verb for sign, verb in _UNDER_WAY.items() if (own / sign).exists()}:
        yield Error(Reason.UNCOMMITTED_WORK, f"A {step} is under way in {top}.")
    for repository in _inner_repositories(top, own):
        anywhere = (f"--git-dir={repository}", f"--work-tree={top}")
        if git(top, *anywhere, "rev-list", "-1", "--all", "--not", "--remotes"):
            detail = f"The submodule in {repository} has commits or a stash that no remote has."
            yield Error(Reason.UNLANDED_WORK, detail)
    lines = _main_lines(worktree, checkout)
    for tip, holder in _tips(worktree).items():
        inherited = tip == worktree.start and _start_is_kept(worktree, checkout)
        if not (inherited or _has_landed(top, tip, lines)):
            detail = f"{holder} has commits that are neither merged nor pushed, up to {tip[:12]}."
            yield Error(Reason.UNLANDED_WORK, detail)


def some_of(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)
    return ", ".join(names[:_MOST_NAMED]) + more


def _loose_files(top: Path) -> Iterator[tuple[Path, bool]]:
    """Each with whether it is ignored. The options overrule settings that would hide some."""
    everything = ("--untracked-files=normal", "--ignored=matching", "--ignore-submodules=none")
    for entry in _entries(top, "status", "--porcelain", "--no-renames", *everything):
        yield top / entry[3:], entry.startswith("!!")
    for flag, mode, blob, path in _index(top):
        if mode == _SUBMODULE and (path / ".git").exists():
            yield from _loose_files(path)
        elif mode == _SUBMODULE and path.is_dir():
            yield from ((each, False) for each in path.iterdir())
        # `status` passes over a file that is marked as assume-unchanged or skip-worktree.
        elif flag not in "HM" and path.is_file() and git(top, "hash-object", str(path)) != blob:
            yield path, False


def _entries(top: Path, verb: str, *args: str) -> list[str]:
    return git(top, verb, "-z", *args).split("\0")[:-1]


def _index(top: Path) -> Iterator[tuple[str, str, str, Path]]:
    for entry in _entries(top, "ls-files", "-v", "--stage"):
        facts, _, name = entry.partition("\t")
        flag, mode, blob, _ = facts.split()
        yield flag, mode, blob, top / name


def _is_cache(top: Path, name: Path) -> bool:
    return name.suffix == ".pyc" or any(
        part.name in _CACHE_NAMES or any((top / part / sign).is_file() for sign in _CACHE_SIGNS)
        for part in (name, *name.parents[:-1])
    )


def _is_copy(path: Path, original: Path) -> bool:
    with suppress(OSError):
        return path.is_symlink() or (not path.samefile(original) and cmp(path, original, False))
    return False


def _inner_repositories(top: Path, own: Path) -> Iterator[Path]:
    """A worktree has its own clone of each submodule, even of one that is no longer checked out."""
    for folder, inside, files in os.walk(own / "modules"):
        if "HEAD" in files and "objects" in inside:
            inside[:] = ["modules"]
            yield Path(folder)
    yield from _embedded_repositories(top)


def _embedded_repositories(top: Path) -> Iterator[Path]:
    for _, mode, _, path in _index(top):
        if mode == _SUBMODULE and (path / ".git").exists():
            if (path / ".git").is_dir():
                yield path / ".git"
            yield from _embedded_repositories(path)


def _tips(worktree: Worktree) -> dict[str, str]:
    """The commits that go out of reach, or that the agent has added, each with words for it."""
    top = worktree.path
    left = _LEFT_DETACHED.findall(git(top, "reflog", "show", "--format=%gs", "HEAD", "--"))
    private = git(top, "for-each-ref", "--format=%(objectname)", "refs/worktree").split()
    unheld = (
        tip
        for tip in dict.fromkeys((*left, *private))
        if git(top, "rev-list", "-1", tip, "--not", "--branches", "--tags")
    )
    tips = dict.fromkeys(unheld, "An earlier detached HEAD")
    tips[git(top, "rev-parse", "HEAD")] = "The worktree's HEAD"
    if worktree.new_branch and (tip := commit_of(top, worktree.ref)):
        tips[tip] = f"The branch {worktree.branch}"
    elif tip := commit_of(top, worktree.ref):
        tips |= {tip: f"The branch {worktree.branch}"} if tip in tips else {}
    return tips


def _main_lines(worktree: Worktree, checkout: Path) -> list[str]:
    """Where work lands: its first branch, the checkout's, the default, and their upstreams."""
    current = try_git(checkout, "symbolic-ref", "--quiet", "HEAD").stdout.strip()
    wanted = filter(None, (worktree.base, current, *_MAIN_LINES))
    refs = git(worktree.path, "for-each-ref", "--format=%(refname) %(upstream)", *wanted).split()
    doomed = worktree.ref if worktree.new_branch else None
    commits = (commit_of(worktree.path, ref) for ref in dict.fromkeys(refs) if ref != doomed)
    return list(dict.fromkeys(filter(None, commits)))


def _start_is_kept(worktree: Worktree, checkout: Path) -> bool:
    """Whether its first commit outlives it. The branch that had that may have been reset since."""
    doomed = [f"--exclude={worktree.branch}"] * worktree.new_branch
    head = filter(None, [commit_of(checkout, "HEAD")])
    keepers = (*doomed, "--branches", "--tags", *head)
    return not git(worktree.path, "rev-list", "-1", worktree.start, "--not", *keepers)


def _has_landed(top: Path, tip: str, lines: Sequence[str]) -> bool:
    if not git(top, "rev-list", "-1", tip, "--not", "--remotes", *lines):
        return True
    return any(_was_copied(top, tip, line) for line in lines)


def _was_copied(top: Path, tip: str, line: str) -> bool:
    """After a squash or a rebase, there is a commit to which merging `tip` would add nothing."""
    fork = try_git(top, "merge-base", tip, line).stdout.strip()
    if not fork:
        return False
    touched = _entries(
        top, "diff", "--name-only", "--no-renames", "--ignore-submodules=none", fork, tip
    )
    if not touched:  # Its commits undo each other, unless it has merged their copy back in.
        return bool(git(top, "rev-list", "-1", "--first-parent", "--merges", f"{fork}..{tip}"))
    # Later commits may have changed the same lines again, so earlier ones are tried too.
    since = ("--literal-pathspecs", "rev-list", "--reverse", f"{fork}..{line}", "--")
    landings = git(top, *since, *touched[:_MOST_LANDINGS]).split()[:_MOST_LANDINGS]
    # A merge driver of the user's may settle a conflict by dropping one side.
    drivers = try_git(top, "config", "--name-only", "--get-regexp", r"^merge\..*\.driver$").stdout
    plain = [word for driver in drivers.splitlines() for word in ("-c", f"{driver}=false")]
    for commit in (line, *landings):
        merged = try_git(top, *plain, "merge-tree", "--write-tree", commit, tip)
        if not merged.code and merged.stdout.strip() == git(top, "rev-parse", f"{commit}^{{tree}}"):
            return True
    return False
