"""Addressing an agent by a name given afterwards, by its folder and by its kind."""

import os
import signal
import sys

import pytest

import fm_deliver
from fm_deliver import Error
from tests.support.command import report, run
from tests.support.waiting import until

# As on another machine, the agent is in the foreground of no terminal here.
RELAY = """\
import os, pty, subprocess, sys, tty
near, far = os.openpty()
subprocess.Popen(sys.argv[1:], stdin=far, stdout=far, stderr=far, start_new_session=True)
tty.setraw(0)
pty._copy(near)
"""


@pytest.fixture
def start(pupil, home):
    """Starts an agent by hand in that folder of the home, and gives its target."""

    def in_folder(folder, *args):
        (home / folder).mkdir(parents=True, exist_ok=True)
        return f"tmux:{pupil.start_by_hand(*args, before=f'cd {home / folder}; ')}"

    return in_folder


def refusal(word):
    with pytest.raises(Error) as raised:
        fm_deliver.attach(word)
    return raised.value


def names():
    return {row.reading.target: row.name for row in fm_deliver.overview().rows}


def test_a_name_given_afterwards_lasts_as_a_launched_one_does(pupil, start):
    target = start("shop", "--loud")
    before = fm_deliver.send(target, "One.", sender="lead")
    assert report("name", target, "first")["reason"] == "named"
    assert fm_deliver.name("first", "api").ok
    assert fm_deliver.name("api", "api").ok
    assert refusal("first").reason == "no_pane"

    assert fm_deliver.attach("api").relaunch().name == "api"
    assert pupil.running[0]["args"] == ["--loud"]
    after = fm_deliver.send(target, "Two.")
    logged = [(each.id, each.sender) for each in fm_deliver.log(target="api")]
    assert (logged[0], logged[-1]) == ((before.id, "lead"), (after.id, None))
    assert before.sender == "lead"
    assert [row.split("\t")[-1] for row in run("log").stdout.splitlines()[:2]] == ["FROM", "lead"]


def test_a_named_agent_that_crashes_stays_in_the_list(pupil, start):
    target = start("shop")
    assert fm_deliver.name(target, "api").ok
    os.kill(pupil.running[0]["pid"], signal.SIGKILL)
    pupil.shows("%0", "Killed")
    (row,) = fm_deliver.overview().rows
    assert (row.name, row.reading.activity, row.reading.harness) == ("api", "gone", "practice")
    assert fm_deliver.name("api", "web").reason == "agent_gone"
    assert fm_deliver.attach("api").relaunch().ok
    assert names() == {target: "api"}


def test_a_name_does_not_make_hidden_arguments_known(pupil, start):
    assert fm_deliver.name(start("shop", "--titled", "--loud"), "api").ok
    pane = fm_deliver.attach("api")
    assert pane.relaunch().reason == "bad_argument"
    assert pane.relaunch(args=["--loud"]).ok
    assert pane.relaunch().ok
    assert pupil.running[0]["args"] == ["--loud"]


def test_a_name_means_one_agent(pupil, start):
    first, second = start("shop"), start("web")
    pupil.server.run("rename-window", "-t", "%0", "till")
    assert [row.window for row in fm_deliver.overview().rows] == ["till", None]
    assert fm_deliver.name(second, "till").reason == "name_taken"
    assert fm_deliver.name(first, "till").ok
    for bad in ("", "%1", "./web", "a b", "x" * 65, "\udcff", None):
        assert fm_deliver.name(second, bad).reason == "bad_argument"
    assert names() == {first: "till", second: None}

    def only(**filters):
        return [row.reading.target for row in fm_deliver.overview(**filters).rows]

    assert only(only_name="t*") == [first]
    assert only(only_harness="practice", only_activity=["idle", "busy"]) == [first, second]
    assert only(only_harness="codex") == only(only_activity="blocked") == []
    assert run("list", "--count", "--only-name", "t*").stdout == "1 idle\n"


def test_a_folder_or_a_kind_is_a_target_if_one_agent_fits(pupil, start, home, monkeypatch):
    shop = start("shop")
    (home / "link").symlink_to("shop")
    monkeypatch.chdir(home)
    for word in ("practice", "./shop", "~/shop/", str(home / "link"), "./web/../shop"):
        assert fm_deliver.attach(word).target == shop
    for word in ("shop", "./shpo", "practise", "./shop/src", "."):
        error = refusal(word)
        assert (error.reason, f"Did you mean {shop} " in error.detail) == ("no_pane", True)
    assert "Did you mean" not in refusal("codex").detail
    assert refusal("shop/").detail.endswith("write ./shop/.")

    web = start("web")
    receipt = fm_deliver.send("practice", "Hello.")
    assert (receipt.outcome, receipt.reason, pupil.messages) == ("failed", "ambiguous_target", [])
    assert f"{shop} (practice in {home}/shop), {web} (practice in {home}/web)" in receipt.detail
    assert fm_deliver.send("./web", "Hello.").target == web


def test_only_a_name_that_a_person_gave_settles_which_of_a_kind_is_meant(pupil, start):
    shop, tmux = start("shop"), pupil.server.run
    pane = shop.removeprefix("tmux:")
    tmux("set-option", "-w", "-t", pane, "automatic-rename-format", "practice")
    tmux("set-option", "-w", "-t", pane, "automatic-rename", "on")
    until(lambda: tmux("display", "-p", "-t", pane, "#W").strip() == "practice", "its name")
    assert fm_deliver.attach("practice").target == shop

    writer = fm_deliver.launch("practice", name="writer")
    receipt = fm_deliver.send("practice", "Hello.")
    assert (receipt.reason, pupil.messages) == ("ambiguous_target", [])
    assert shop in receipt.detail
    assert writer.target in receipt.detail
    assert fm_deliver.attach("tmux:practice").target == shop

    tmux("rename-session", "-t", pane, "practice")
    assert fm_deliver.attach("practice").target == shop
    tmux("rename-session", "-t", pane, "work")
    tmux("rename-window", "-t", pane, "practice")
    assert fm_deliver.attach("practice").target == shop


def test_the_folder_of_ssh_is_not_that_of_the_agent_behind_it(pupil, home):
    (home / "shop").mkdir()
    (home / "ssh").symlink_to(sys.executable)
    pane = pupil.server.open([f"{home}/ssh", "-c", RELAY, str(pupil.program)], cwd=home / "shop")
    pupil.shows(pane, "/help")
    receipt = fm_deliver.send(str(home / "shop"), "Hello.")
    assert (receipt.reason, pupil.messages) == ("bad_target", [])


def test_a_name_comes_before_a_kind_even_when_its_pane_has_gone(pupil, start):
    start("shop")
    named = fm_deliver.launch("practice", name="practice")
    assert fm_deliver.attach("practice") == named
    pupil.server.run("kill-pane", "-t", named.target.removeprefix("tmux:"))
    assert refusal("practice").reason == "no_pane"
