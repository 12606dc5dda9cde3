"""What `remove` takes for work, against real git."""

import subprocess
from pathlib import Path

import pytest

from fm_deliver.control import worktrees
from fm_deliver.control.unsaved import unsaved_work
from tests.support.git import git, new_repository

PRELUDE = """
commit() { echo "$2" > "$1"; git add -f "$1"; git commit -qm "$1 $2"; }
main() { (cd ../../repo && "$@"); }
squash() { main git merge -q --squash api && main git commit -qm squashed; }
submodule() {
    git init -q ../../lib && (cd ../../lib && commit l 1)
    git -c protocol.file.allow=always submodule -q add "$PWD/../../lib" lib
    git commit -qm lib && main git merge -q api
}
"""
LOOSE, UNLANDED = "uncommitted_work", "unlanded_work"
CASES = {
    "nothing": ("true", None),
    "an edit": ("echo 2 > a", LOOSE),
    "a new file that a setting hides": ("git config status.showUntrackedFiles no; touch n", LOOSE),
    "an edit that the index hides": ("git update-index --assume-unchanged a; echo 2 > a", LOOSE),
    "an edit of a skipped file": ("git update-index --skip-worktree a; echo 2 > a", LOOSE),
    "an ignored file": ("echo secret > .env", LOOSE),
    "an ignored folder": ("mkdir out; echo 1 > out/data", LOOSE),
    "an ignored copy": ("echo 1 > .env; cp .env ../../repo", None),
    "an ignored copy that was edited": ("echo 1 > .env; echo 2 > ../../repo/.env", LOOSE),
    "caches": ("mkdir out node_modules; touch out/CACHEDIR.TAG node_modules/x", None),
    "a bisect": ("git bisect start", LOOSE),
    "a commit": ("commit b 1", UNLANDED),
    "commits that undo each other": ("commit a 2; commit a 1", UNLANDED),
    "a detached commit": ("git switch -q --detach; commit b 1", UNLANDED),
    "a detached commit left": ("git switch -q --detach; commit b 1; git switch -q api", UNLANDED),
    "a branch left": ("commit b 1; git switch -q --detach main", UNLANDED),
    "a merge": ("commit b 1; main git merge -q api", None),
    "a merge after an amend": ("commit b 1; git commit -q --amend -m b; squash", None),
    "a squash": ("commit b 1; commit b 2; main commit c 1; squash", None),
    "a squash, edited since": ("commit a 2; commit b 1; squash; main commit a 3", None),
    "a squash, merged back": ("commit b 1; squash; git merge -q --no-edit main", None),
    "a commit after a squash": ("commit b 1; squash; commit b 2", UNLANDED),
    "a rebase": ("commit b 1; commit c 1; main commit d 1; main git cherry-pick ..api", None),
    "half a rebase": (
        "commit b 1; commit c 1; main commit d 1; main git cherry-pick api",
        UNLANDED,
    ),
    "a driver that drops a side": (
        "git config merge.mine.driver true; echo 'a merge=mine' > ../../repo/.git/info/attributes;"
        "commit a 2; main commit a 3",
        UNLANDED,
    ),
    "a push": (
        "commit b 1; git init -q --bare ../../far; git remote add origin $PWD/../../far;"
        "git push -q origin api",
        None,
    ),
    "a clean submodule": ("submodule", None),
    "a file in a submodule": ("submodule; touch lib/n", LOOSE),
    "a stash in a submodule": ("submodule; cd lib; echo 2 > l; git stash -q", UNLANDED),
    "a commit in a submodule": (
        "submodule; (cd lib; commit l 2); git commit -qam bump; main git merge -q api",
        UNLANDED,
    ),
}


@pytest.fixture
def worktree(tmp_path, monkeypatch):
    for who in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{who}_NAME", "dev")
        monkeypatch.setenv(f"GIT_{who}_EMAIL", "dev@example.com")
    (tmp_path / "repo").mkdir()
    (tmp_path / "repo/a").write_text("1\n")
    (tmp_path / "repo/.gitignore").write_text(".env\nout/\nnode_modules/\n")
    repository = new_repository(tmp_path / "repo")
    with worktrees.new_worktree(str(repository), "api", only_new=False) as (made, _):
        return made


def do(worktree, script):
    subprocess.run(["sh", "-ec", PRELUDE + script], cwd=worktree.path, check=True)


@pytest.mark.parametrize("case", CASES)
def test_what_counts_as_work(worktree, tmp_path, case):
    script, reason = CASES[case]
    do(worktree, script)
    assert [error.reason for error in unsaved_work(worktree)] == [reason] * bool(reason)
    if reason is None:
        assert worktrees.delete(worktree, force=False)
        assert not (tmp_path / "repo.worktrees").exists()
        assert git(tmp_path / "repo", "branch", "--list", "api") == ""


@pytest.mark.parametrize(
    ("before", "after", "is_work"),
    [
        ("commit b 1", "git reset -q --hard HEAD~", True),
        ("git switch -qc old; commit b 1", "git switch -q main; git branch -qD old", True),
        ("git switch -q --detach; commit b 1", "git switch -q main", True),
        ("git switch -q --detach; commit b 1", "true", False),
        ("git switch -qc old; commit b 1", "git switch -q main; git branch -m old new", False),
    ],
)
def test_the_commits_that_it_began_with_are_work_once_nothing_else_has_them(
    worktree, tmp_path, before, after, is_work
):
    do(worktree, f"cd ../../repo; {before}")
    with worktrees.new_worktree(str(tmp_path / "repo"), "web", only_new=False) as (made, _):
        do(worktree, f"cd ../../repo; {after}")
    assert [error.reason for error in unsaved_work(made)] == [UNLANDED] * is_work


def test_a_stash_outlives_the_worktree(worktree, tmp_path):
    do(worktree, "echo 2 > a; git stash -q")
    assert not list(unsaved_work(worktree))
    worktrees.delete(worktree, force=False)
    assert git(tmp_path / "repo", "show", "stash:a") == "2"


def test_a_branch_that_is_checked_out_elsewhere_stays(worktree, tmp_path):
    do(worktree, "git switch -q --detach; main git switch -q api")
    assert worktrees.delete(worktree, force=False) is None
    assert git(tmp_path / "repo", "branch", "--show-current") == "api"


def test_the_note_follows_a_move_and_not_a_copy(worktree, tmp_path):
    worktrees.note(worktree, "tmux:%1")
    do(worktree, "cp -r . ../../copy; cd ../..; git -C repo worktree move api $PWD/moved")
    assert Path(worktrees.worktree_around(str(tmp_path / "moved")).path).name == "moved"
    assert worktrees.worktree_around(str(tmp_path / "copy")) is None
    assert worktrees.worktree_around(str(tmp_path / "repo")) is None
