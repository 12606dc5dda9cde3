"""Advice names its target, and works when it is followed."""

import re
import shlex

import pytest

import fm_deliver
from fm_deliver import Error, Event
from fm_deliver.journal import events
from fm_deliver.places.setup import Setup
from fm_deliver_tmux import client
from tests.support.command import run


def test_the_advice_for_a_plain_shell_starts_an_agent(pupil):
    pane = pupil.server.open(["bash", "--norc", "-i"], env={"PS1": "$ "})
    pupil.shows(pane, "$")
    assert f"relaunch tmux:{pane} --as HARNESS" in run("relaunch", pane, "--resume").stderr
    advice = re.findall("`fm-deliver (.*?)`", fm_deliver.send(pane, "Hello.").detail)[0]
    assert run(*shlex.split(advice.replace("HARNESS", "practice"))).code == 0
    assert fm_deliver.send(pane, "Hello.")


def test_the_advice_of_an_event_names_its_agent():
    event = Event(kind="busy_too_long", target="tmux:%1", detail="Run `fm-deliver peek TARGET`.")
    events.record(Setup().journal.database, event)
    assert [each.detail for each in fm_deliver.events()] == ["Run `fm-deliver peek tmux:%1`."]


def test_a_tmux_of_another_version_is_named_as_the_likely_cause():
    with pytest.raises(Error, match="another version"):
        client.output("socket", 1, "", "server exited unexpectedly\n")


@pytest.mark.parametrize("given", [b"", b"\xff{", b"{}"])
def test_the_waiting_half_of_a_hook_refuses_garbage(given):
    ended = run("hook", "codex", "--detached", stdin=given)
    assert (ended.code, ended.stderr.count("\n")) == (1, 1)
    assert "Nobody was woken" in ended.stderr
