"""The scripts in examples/, run as a person runs them. The judge is what the models received."""

import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import fm_deliver
from fm_deliver.places.setup import Setup
from tests.live import staging
from tests.live.judging import PATIENT
from tests.live.lab import Agent, Home, Lab, wait_until
from tests.live.lab.model import REPLY, TOOL_FILE
from tests.support.watch import running_watch

EXAMPLES = Path(__file__).parents[2] / "examples"
SECONDS = 180


@contextmanager
def example(name, *args, cwd):
    argv = [sys.executable, EXAMPLES / f"{name}.py", *args]
    with subprocess.Popen(argv, cwd=cwd, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def test_claude_writes_and_codex_reviews_until_they_agree():
    with Lab("claude") as writer, Lab("codex", beside=writer) as reviewer, writer.home.as_user():
        writer.model.replies += ["I added the {flag}.", "I added its test."]
        reviewer.model.replies += ["It lacks a test.\n\nNOT APPROVED", "Good.\n\n**APPROVED**"]
        args = (writer.target, reviewer.target, "Add a flag.")

        with example("write_and_review", *args, cwd=writer.home.project) as script:
            transcript, _ = script.communicate(timeout=SECONDS)

        assert script.returncode == 0
        assert transcript.count("## The writer") == transcript.count("## The reviewer") == 2
        for text in ("Add a flag.", "It lacks a test."):
            assert writer.model.times_received(text) == 1
        for text in ("I added the {flag}.", "I added its test."):
            assert reviewer.model.times_received(text) == 1


def test_tasks_are_spread_over_worktrees_and_one_waits_for_a_person():
    with Home() as home, Agent("claude", home) as agent, home.as_user(**agent.env):
        git = ["git", "-C", home.project, "-c", "user.name=dev", "-c", "user.email=dev@localhost"]
        subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "Start"], check=True)
        tasks = ["TOOL first", "LINES 2 second", "LINES 2 third"]
        (home.path / "tasks").write_text("\r\n\r\n".join(tasks), encoding="utf-8-sig")
        args = (home.path / "tasks", "--agents", "2", "--prefix", "job", "--", *agent.argv[1:])

        with example("spread_tasks", *args, cwd=home.project) as script:
            # The dialog holds up its own task and no other.
            wait_until(lambda: len(agent.model.long_replies) == 2, "the other tasks", SECONDS)
            wait_until(lambda: agent.model.times_received(tasks[0]), "the first task", SECONDS)
            asking = fm_deliver.attach("job-1")
            assert asking.wait("blocked", timeout=SECONDS).ok
            assert asking.answer("Yes", timeout=SECONDS).ok
            output, _ = script.communicate(timeout=SECONDS)

        assert script.returncode == 0, output
        rows = sorted(map(json.loads, output.splitlines()), key=lambda row: row["name"])
        assert [row["task"] for row in rows] == tasks
        assert [row["answer"] for row in rows] == [REPLY, *agent.model.long_replies]
        assert [agent.model.times_received(task) for task in tasks] == [1, 1, 1]
        assert [Path(row["worktree"], TOOL_FILE).exists() for row in rows] == [True, False, False]
        assert len({row["worktree"] for row in rows}) == 3
        assert {fm_deliver.attach(row["name"]).read().activity for row in rows} == {"gone"}


def test_a_supervisor_is_woken_by_a_dialog_and_a_finished_turn_and_not_by_itself():
    with (
        Lab("claude") as lead,
        Lab("codex", beside=lead) as worker,
        lead.home.as_user(TMUX=lead.show("#{socket_path},#{pid},0")),
        running_watch(),
    ):
        sightings = Setup().journal.database.query
        lead.wait(lambda: len(sightings("SELECT 1 FROM sightings")) == 2, "both to be seen")

        def turns_finished(lab):
            # Not a count of all events: if `watch` delivers a notice, that is one more.
            return sum(
                event.kind == "turn_finished" and event.harness == lab.name
                for event in fm_deliver.events()
            )

        def has_handled(turns):
            return turns_finished(lead) >= turns and not fm_deliver.events(consumer)

        consumer = f"supervise {lead.pane}"
        with example("supervise", lead.pane, cwd=lead.home.project):
            assert worker.send(f"TOOL {staging.token()}", **PATIENT).ok
            lead.wait(lambda: has_handled(1), "the dialog, and the supervisor's turn", SECONDS)
        assert lead.model.times_received(f"fm-deliver answer {worker.target}") == 1
        assert not worker.agent.tool_ran

        # What happens while the script is stopped is passed on when it starts again.
        pane = fm_deliver.attach(worker.target)
        assert pane.answer(worker.steady_reading().dialog.choices[0], timeout=SECONDS).ok
        worker.wait(lambda: turns_finished(worker), "the end of its turn", SECONDS)
        with example("supervise", lead.pane, cwd=lead.home.project):
            lead.wait(lambda: has_handled(2), "the supervisor's second turn", SECONDS)

        kinds = [event.kind for event in fm_deliver.events() if event.kind != "message_delivered"]
        assert sorted(kinds) == ["dialog_opened", *["turn_finished"] * 3]
        assert lead.model.times_received("dialog_opened") == 1
        assert lead.model.times_received("turn_finished") == 1
        assert sum(receipt.id.startswith("event-") for receipt in fm_deliver.log()) == 2
