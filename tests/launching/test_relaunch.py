import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace

import fm_deliver
from fm_deliver.journal.launches import successor
from fm_deliver.places.find import locate
from fm_deliver.places.setup import Setup
from fm_deliver_pty.backend import Pty
from tests.support.command import report
from tests.support.waiting import ended, until

KILLED = Path(__file__).parents[1] / "support" / "killed_relaunch.py"
WITH_A_JOB = "cat /dev/tty & "


def test_options_stay_and_a_prompt_or_session_is_not_repeated(pupil):
    args = ["--mode", "a b", "--resume", "old", "--loud", "do this"]
    pane = fm_deliver.launch("practice", name="api", model="m", args=args)
    setup = Setup()
    endpoint = locate(setup, "api")
    first = endpoint.look().occupant

    assert report("relaunch", "api")["reason"] == "ready"
    assert pupil.running[0]["args"] == ["--model", "m", "--mode", "a b", "--loud"]
    assert pane.relaunch(model="n", args=["--new"]).ok
    assert [start["args"] for start in pupil.running] == [["--model", "n", "--new"]]
    assert pane.relaunch(args=["--model=o"]).ok
    assert pupil.running[0]["args"] == ["--model=o"]
    now = endpoint.look().occupant
    assert successor(setup.journal, endpoint.key, first) == now
    assert successor(setup.journal, endpoint.key, now) is None


def test_what_can_be_refused_is_refused_before_the_stop(pupil):
    pane = fm_deliver.launch("practice", args=["--odd", "word"])
    assert pane.relaunch().reason == "bad_argument"
    assert pane.relaunch(resume=True, args=[]).reason == "no_session"
    assert pane.relaunch(successor="nobody").reason == "unknown_harness"
    assert pane.relaunch(successor="codex", resume=True).reason == "bad_argument"
    assert pane.relaunch(message="\x07", args=[]).reason == "control_character"
    assert pane.relaunch(message="/wipe", args=[]).reason == "unsafe_text"
    pupil.server.run("send-keys", "-t", "%0", "my draft")
    pupil.shows("%0", "my draft")
    draft = pane.relaunch(args=[])
    assert (draft.outcome, draft.reason) == ("deferred", "draft")
    assert (len(pupil.starts), len(pupil.running), pane.read().text) == (1, 1, "my draft")


@pytest.mark.parametrize("before", ["", WITH_A_JOB], ids=["restarted", "typed"])
def test_a_persons_agent_keeps_its_arguments_directory_and_variables(pupil, tmp_path, before):
    pane = pupil.start_by_hand("--mode", "$(x) '", before=f"{before}cd {tmp_path}; MINE=1 ")
    shell = pupil.server.run("display", "-p", "-t", pane, "#{pane_pid}")

    result = fm_deliver.attach(pane).relaunch()

    assert result.ok, (result, pupil.screen(pane))
    [new] = pupil.running
    assert new["pid"] != pupil.starts[0]["pid"]
    assert (new["args"], new["cwd"]) == (["--mode", "$(x) '"], str(tmp_path))
    assert new["env"]["MINE"] == "1"
    # A shell that has a job is not ended.
    assert (shell == pupil.server.run("display", "-p", "-t", pane, "#{pane_pid}")) == bool(before)


@pytest.mark.proc
@pytest.mark.parametrize(
    ("remedy", "args"), [({"args": ["--loud"]}, ["--loud"]), ({"successor": "practice"}, [])]
)
def test_arguments_that_an_agent_hides_are_asked_for_and_not_dropped(pupil, remedy, args):
    pane = fm_deliver.attach(pupil.start_by_hand("--titled", "--mode", "read-only"))
    refused = pane.relaunch()
    assert (refused.reason, "hides" in refused.detail) == ("bad_argument", True)
    assert pupil.running == pupil.starts
    assert pane.relaunch(**remedy).ok
    assert [start["args"] for start in pupil.running] == [args]


def test_an_agent_that_is_its_panes_only_program_keeps_the_pane(pupil):
    pane = pupil.server.open([pupil.program])
    pupil.shows(pane, "/help")
    assert fm_deliver.attach(pane).relaunch().ok
    assert (len(pupil.starts), len(pupil.running)) == (2, 1)


def test_a_backend_that_cannot_restart_needs_a_shell_behind_the_agent(pupil):
    with fm_deliver.spawn([pupil.program]) as pane:
        until(lambda: pane.read().composer == "empty")
        assert (pane.relaunch().reason, len(pupil.running)) == ("unsupported", 1)
    with fm_deliver.spawn(["sh", "-i"], env={"PS1": "$ "}, size=(60, 24)) as pane:
        until(lambda: "$" in pane.peek())
        pane.key(*str(pupil.program), "Enter")
        until(lambda: pane.read().composer == "empty")
        result = pane.relaunch()
        assert result.ok, (result, pane.peek())
        assert (len(pupil.starts), len(pupil.running)) == (3, 1)


@pytest.mark.parametrize("prompt", ["$ ", "➜  demo git:(main) "])
def test_without_a_cursor_a_bare_prompt_is_used_and_a_typed_one_is_not(pupil, monkeypatch, prompt):
    capture = Pty.capture
    monkeypatch.setattr(
        Pty, "capture", lambda *given: replace(capture(*given), cursor=None, cols=None)
    )
    with fm_deliver.spawn(["sh", "-i"], env={"PS1": prompt}, size=(60, 24)) as pane:
        until(lambda: prompt.strip() in pane.peek())
        pane.key(*str(pupil.program), "Enter")
        until(lambda: pane.read().composer == "empty")
        result = pane.relaunch()
        assert (result.ok, len(pupil.starts), len(pupil.running)) == (True, 2, 1), pane.peek()

        assert pane.exit().ok
        until(lambda: pane.peek().endswith(prompt.strip()))
        pane.key(*"echo 5 $ ")
        before = until(lambda: pane.peek().endswith("5 $") and pane.peek())
        monkeypatch.setattr("fm_deliver.control.shell._SHELL_SECONDS", 0.1)
        assert (pane.relaunch().reason, pane.peek()) == ("draft", before)


@pytest.mark.parametrize("lost", [{}, {"cursor": None, "cols": None}], ids=["cursor", "none"])
@pytest.mark.parametrize(
    ("cols", "keys", "reason"),
    [
        (60, [], "ready"),
        (250, [], "ready"),
        (60, [*"     echo mine", "C-a"], "draft"),
    ],
)
def test_a_prompt_may_have_text_to_its_right(pupil, monkeypatch, lost, cols, keys, reason):
    capture = Pty.capture
    monkeypatch.setattr(Pty, "capture", lambda *given: replace(capture(*given), **lost))
    prompt = rf"\[\e[{cols - 10}Gmain 12:00\r\]$ "
    shell = ["env", f"PS1={prompt}", "bash", "--norc", "-i"]
    with fm_deliver.spawn(shell, size=(cols, 24)) as pane:
        until(lambda: "12:00" in pane.peek())
        if keys:
            pane.key(*keys)
            until(lambda: "mine" in pane.peek())
            monkeypatch.setattr("fm_deliver.control.shell._SHELL_SECONDS", 0.1)
        assert pane.relaunch(successor="practice").reason == reason, pane.peek()
        assert not keys or "/bin/sh" not in pane.peek()


@pytest.mark.parametrize(("typed", "reason"), [("", "ready"), ("echo mine", "draft")])
def test_a_prompt_under_a_dead_agents_frame_is_drawn_anew(pupil, monkeypatch, typed, reason):
    script = r"printf '────────────────\n  a footer\033[H'; PS1='$ ' exec bash --norc -i"
    capture = Pty.capture
    monkeypatch.setattr(Pty, "capture", lambda *given: replace(capture(*given), cursor=None))
    with fm_deliver.spawn(["sh", "-c", script], size=(60, 24)) as pane:
        until(lambda: "$" in pane.peek())
        if typed:
            pane.key(*typed)
            monkeypatch.setattr("fm_deliver.control.shell._SHELL_SECONDS", 1)
        assert pane.relaunch(successor="practice").reason == reason, pane.peek()
        until(lambda: not typed or pane.peek() == "$ echo mine", "the draft, whole")


def test_an_agent_that_was_killed_is_started_again(pupil):
    pane = fm_deliver.launch("practice", name="api", args=["--loud"])
    os.kill(pupil.running[0]["pid"], signal.SIGKILL)
    until(lambda: pane.read().activity == "gone")
    result = fm_deliver.attach("api").relaunch()
    assert result.ok, (result, pane.peek())
    assert [start["args"] for start in pupil.running] == [["--loud"]]


def test_a_prompt_in_the_middle_of_a_dead_agents_frame_is_no_draft(pupil):
    pane = pupil.server.open(["bash", "--norc", "-i"], env={"PS1": "  ╰───dev:~$ "})
    pupil.shows(pane, "dev:~$")
    result = fm_deliver.attach(pane).relaunch(successor="practice")
    assert (result.reason, len(pupil.running)) == ("ready", 1), result


def test_a_draft_at_the_shell_is_left_alone(pupil):
    pane = pupil.start_by_hand()
    assert fm_deliver.attach(pane).exit().ok
    until(lambda: pupil.screen(pane).rstrip().endswith("$"), "the prompt")
    pupil.server.run("send-keys", "-t", pane, "echo costs 5 $ ")
    pupil.shows(pane, "$ echo costs 5 $")
    before = pupil.screen(pane)

    result = fm_deliver.attach(pane).relaunch(successor="practice")

    assert (result.outcome, result.reason) == ("deferred", "draft")
    assert (pupil.screen(pane), pupil.running) == (before, [])


def killed_at(step, target):
    command = [sys.executable, KILLED, str(step), "relaunch", target]
    return subprocess.run(command, timeout=120).returncode == -signal.SIGKILL


@pytest.mark.parametrize("step", range(7))
def test_a_killed_relaunch_is_finished_by_the_next(pupil, step):
    pane = fm_deliver.launch("practice", name="api", args=["--loud"])
    assert killed_at(step, "api")

    result = fm_deliver.attach("api").relaunch()

    assert result.ok, (result, pane.peek())
    assert ended(pupil.starts[0]["pid"])
    assert [start["args"] for start in pupil.running] == [["--loud"]]
    # After the last step the first relaunch is complete, so the second is a new one.
    assert len(pupil.starts) == (3 if step == 6 else 2)
    assert fm_deliver.send("api", "hello").ok
    assert pupil.messages == ["hello"]


@pytest.mark.parametrize("step", [4, 5, 6])
def test_a_relaunch_that_was_killed_while_typing_is_finished_too(pupil, step):
    pane = pupil.start_by_hand("--loud", before=WITH_A_JOB)
    assert killed_at(step, pane)
    result = fm_deliver.attach(pane).relaunch()
    assert result.ok, (result, pupil.screen(pane))
    assert (len(pupil.starts), [start["args"] for start in pupil.running]) == (2, [["--loud"]])
