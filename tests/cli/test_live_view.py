import os
import signal

import pytest

from fm_deliver.testing import PracticeAgent
from tests.support.command import EXECUTABLE
from tests.support.live_view import COLOUR, LiveView, command
from tests.support.sshd import HOST, Sshd
from tests.support.waiting import ended, until


@pytest.fixture
def open_view(tmux_server):
    def start(*words, **env):
        own = {name: value for name, value in os.environ.items() if name.startswith("XDG_")}
        pane = tmux_server.open(command(EXECUTABLE, *words), size=(80, 24), env=own | env)
        return LiveView(tmux_server, pane)

    return start


def test_keys_reach_the_agent_that_was_chosen_however_the_rows_move(
    agent, tmux_server, tmux_pane_id, open_view
):
    view = open_view()
    view.shows("idle", "1 agent")
    with PracticeAgent() as other:
        other_pane = tmux_server.open(other.argv, size=(80, 24))
        view.shows("2 agents")
        view.press("s", "is it ", "safe?")
        tmux_server.run(
            "set-buffer", "\nA second line.", ";", "paste-buffer", "-p", "-t", view.pane
        )
        other.open_dialog()
        view.until(lambda: other_pane in view.screen().splitlines()[1][:38], "the rows to move")
        view.press("Enter")
        view.shows("delivered")
        assert agent.messages() == ["is it safe?\nA second line."]

        view.press("Up", "s", "not now", "Enter")
        view.shows("deferred")
        view.press("s")
        view.shows("Send to", "not now")
        view.cancel()
        view.press("a", "7", "Enter")
        view.shows("There is no choice 7")
        view.press("a", "n", "Enter")
        view.until(other.answers, "the answer")
        assert (other.approvals(), other.messages()) == ([], [])

        view.press("s", "too late")
        view.shows("too late")
        tmux_server.run("kill-pane", "-t", other_pane)
        view.shows("is no longer there")
        view.press("Enter")
        view.cancel()
        view.shows("Choose an agent")
        view.press("i", "s", "q")
        view.shows("exit 0, modes kept")
    assert (len(agent.messages()), agent.interruptions()) == (1, 0)


def test_a_small_pane_shows_every_key_and_the_dialog(agent, tmux_server, tmux_pane_id, open_view):
    view = open_view()
    agent.open_dialog()
    view.shows("blocked", "CTX")
    view.press("/", "blocked", "Enter")
    view.shows("1 with", "a answer", "q quit", "esc cancel")
    tmux_server.run("resize-window", "-t", view.pane, "-x", "50", "-y", "16")
    view.until(lambda: "CTX" not in view.screen(), "a narrower list")
    view.shows("blocked", "1  Yes", "a answer", "q quit", "esc cancel")


def test_the_only_options_narrow_the_view(agent, tmux_pane_id, open_view):
    view = open_view("--only-activity", "blocked")
    view.shows("No agent matches", "0 agents")
    agent.open_dialog()
    view.shows("blocked", "1 agent")


def test_text_from_a_pane_stays_text_without_colour(agent, tmux_server, open_view):
    folder = tmux_server.home / "[red]\x1b[41m日本"
    folder.mkdir()
    tmux_server.open(agent.argv, size=(80, 24), cwd=folder)
    agent.type("[bold]x[/] :smile: [/oops] $y")
    view = open_view(NO_COLOR="1")
    view.shows("draft: [bold]x[/] :smile: [/oops] $y", r"~/[red]\x1b[41m日本", "q quit")
    view.press("s", "[/]")
    view.shows("Send to [red]", "esc cancel")
    assert not COLOUR.search(view.screen("-e"))


@pytest.mark.parametrize(("ending", "code"), [("C-c", 130), (signal.SIGTERM, 143)])
def test_an_ending_takes_a_message_back_and_restores_the_terminal(
    agent, tmux_pane_id, open_view, ending, code
):
    view = open_view()
    view.shows("idle")
    agent.on("before_paste", "stall")
    view.press("s", "hello", "Enter")
    until(lambda: agent.status().stalled, "the paste")
    if isinstance(ending, str):
        view.press(ending)
    else:
        view.process().send_signal(ending)
    view.shows("Waiting for your last action")
    agent.resume()
    view.shows(f"exit {code}, modes kept")
    assert view.tmux_says("#{alternate_on} #{cursor_flag} #{wrap_flag}") == "0 1 1"
    assert (agent.status().composer, agent.messages()) == ("", [])


def test_it_ends_with_its_terminal(tmux_server, open_view):
    view = open_view()
    view.shows("No pane has an agent.")
    process = view.process()
    tmux_server.run("kill-pane", "-t", view.pane)
    until(lambda: ended(process.pid), "its end")


@pytest.mark.ssh
def test_an_agent_on_another_host_takes_a_message(agent, tmux_pane_id, inside, open_view):
    with Sshd() as sshd:
        sshd.profile.write_text(f"export TMUX={inside['TMUX']}")
        sshd.accepting = False
        view = open_view("--host", HOST, **sshd.client_env)
        view.shows("unreachable")
        sshd.accepting = True
        view.shows(f"@{HOST}")
        view.press("s", "hello", "Enter")
        view.shows("delivered")
        view.press("q")
        view.shows("exit 0")
    assert agent.messages() == ["hello"]
