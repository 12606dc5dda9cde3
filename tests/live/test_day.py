"""A day's work with real agents: names, a review, a person's own turn, and a worktree's life."""

import asyncio
from pathlib import Path

from fm_deliver import aio
from tests.live.lab import Lab
from tests.live.staging import token
from tests.support.git import git, new_repository


async def review(task):
    author, reviewer = await aio.attach("author"), await aio.attach("reviewer")
    work = await author.ask(task, timeout=120)
    verdict = await reviewer.ask(f"Review this: {work.reply}", timeout=120)
    return await author.ask(f"The review says: {verdict.reply}", timeout=120)


def test_a_day_with_several_agents():
    with Lab("claude") as author, Lab("pi", beside=author) as reviewer:
        home, user = author.home, {"TMUX": author.show("#{socket_path},#{pid},0")}

        def fm(*words):
            return home.fm(*words, env=user)

        assert fm("name", "claude", "author").exit_code == 0
        assert fm("name", "pi", "reviewer").exit_code == 0

        task, work, verdict, mended = (f"{word} {token()}" for word in ("Do", "Did", "Bad", "Good"))
        author.model.replies.extend([work, mended])
        reviewer.model.replies.append(verdict)
        with home.as_user(**user):
            assert asyncio.run(review(task)).reply == mended
        assert author.model.turns() == [task, f"The review says: {verdict}"]
        assert reviewer.model.turns() == [f"Review this: {work}"]

        reviewer.submit(f"LINES 100 {token()}")
        assert fm("wait", "author", "reviewer", "--timeout", "120").exit_code == 0
        read = fm("reply", "reviewer")
        assert (read.exit_code, read.stdout) == (0, f"{reviewer.model.long_replies[-1]}\n")

        repository = new_repository(home.project)
        words = ("launch", "pi", "--name", "fixer", "--worktree", "--json", "--")
        launched = home.fm(*words, *reviewer.agent.argv[1:], env=reviewer.agent.env | user)
        worktree = Path(launched.json["cwd"])
        (worktree / "fix").write_text("done\n")
        assert fm("remove", "fixer", "--json").json["reason"] == "uncommitted_work"
        git(worktree, "add", "fix")
        git(worktree, "commit", "-qm", "Fix")
        assert fm("remove", "fixer", "--json").json["reason"] == "unlanded_work"
        assert fm("ask", "fixer", "Still there?").stdout == "Done.\n"
        git(repository, "merge", "-q", "--squash", "fixer")
        git(repository, "commit", "-qm", "Land the fix")

        removed = fm("remove", "fixer")

        assert removed.exit_code == 0, removed
        assert not worktree.exists() and not git(repository, "branch", "--list", "fixer")
        assert {row["name"] for row in fm("list", "--json").objects} == {"author", "reviewer"}
        assert set(author.server.run("list-panes", "-aF", "#{pane_id}").split()) == {
            author.pane,
            reviewer.pane,
        }
