import os
import re
import threading

import pytest

import fm_deliver
from fm_deliver.places.setup import Setup
from fm_deliver.testing import PracticeAgent
from tests.plugin.outsiders import backend_source, install
from tests.support.command import EXECUTABLE, report, run
from tests.support.sshd import HOST, Sshd
from tests.support.waiting import until
from tests.support.watch import running_watch


def test_backends_are_asked_at_once(tmp_path):
    # Each answers only once the other has been asked too.
    meet = """
        def panes(self):
            __import__("outside_meeting").both.wait(self.timeout)
            return []
    """
    meeting = "import threading\nboth = threading.Barrier(2)"
    sources = {name: backend_source(name, meet) for name in ("one", "two")}
    result = run("list", "--json", env=install(tmp_path, meeting=meeting, **sources))
    assert result == (0, "", "")


def test_a_server_that_fails_is_named_beside_the_others(tmp_path, tmux_pane_id, inside):
    hung = "def panes(self): raise BackendError(Reason.BACKEND_TIMEOUT, 'No answer.')"
    patchy = """
        def panes(self): return [PaneInfo(address="bad"), *super().panes()]
        def capture(self, address):
            if address == "bad": raise BackendError(Reason.BACKEND_ERROR, "No screen.")
            return super().capture(address)
    """
    env = install(
        tmp_path,
        hung=backend_source("hung", hung),
        patchy=backend_source("patchy", patchy, base="Tmux"),
    )
    result = run("list", "--json", env=env | inside)
    assert [(o.get("target") or o["backend"], o["reason"]) for o in result.objects] == [
        (f"tmux:{tmux_pane_id}", "placeholder"),
        (f"patchy:{tmux_pane_id}", "placeholder"),
        ("hung", "backend_timeout"),
        ("patchy", "backend_error"),
    ]
    assert result.code == 1


@pytest.fixture
def terminal(tmux_server):
    """Runs `list` on a real terminal, and gives a function that reads its screen."""

    def start(*words, size=(80, 24), **env):
        own = {name: value for name, value in os.environ.items() if name.startswith("XDG_")}
        argv = ["sh", "-c", '"$@"; echo "exit $?"; exec cat', "sh", EXECUTABLE, "list", *words]
        pane = tmux_server.open(argv, size=size, env=own | env)

        def screen(*flags):
            return tmux_server.run("capture-pane", "-p", "-J", "-t", pane, *flags)

        until(lambda: "exit 0" in screen(), "the table")
        return screen

    return start


def open_agent(tmux_server, agent, **options):
    pane = tmux_server.open(agent.argv, size=(80, 24), **options)
    until(lambda: "/help" in tmux_server.run("capture-pane", "-p", "-t", pane), "the composer")
    return pane


def test_those_that_need_a_person_come_first(tmux_server, inside, monkeypatch):
    monkeypatch.setenv("TMUX", inside["TMUX"])
    with PracticeAgent() as busy, PracticeAgent() as idle, PracticeAgent() as asking:
        panes = [f"tmux:{open_agent(tmux_server, each)}" for each in (busy, idle, asking)]
        busy.busy()
        asking.open_dialog()

        def rows():
            found = fm_deliver.overview().rows
            return [(r.reading.target, r.reading.activity, r.needs_person) for r in found]

        expected = [(panes[2], "blocked", True), (panes[1], "idle", False)]
        expected.append((panes[0], "busy", False))
        until(lambda: rows() == expected, "the three states")
        objects = run("list", "--json").objects
    assert [(o["target"], o["activity"], o["needs_person"]) for o in objects] == expected
    assert {o["cwd"] for o in objects} == {str(tmux_server.home)}


def test_stored_messages_show_on_another_server(
    agent, tmux_server, tmux_pane_id, tmux_target, shows
):
    agent.type("half a thought")
    shows("half a thought")
    assert fm_deliver.overview().rows == []
    assert fm_deliver.attach(tmux_target).send("later", durable=True, wait=0).outcome == "stored"
    agent.clear()
    shows("Ask the practice agent")
    row = report("list")
    assert (row["target"], row["stored"], row["held_up"]) == (tmux_target, 1, "no_watch")
    assert row["needs_person"]
    tmux_server.run("kill-pane", "-t", tmux_pane_id)
    row = report("list")
    assert (row["kind"], row["target"], row["stored"]) == ("stranded", tmux_target, 1)


def test_a_launched_agent_shows_from_outside_its_server(tmux_server, launched):
    row = report("list")
    assert (row["name"], row["target"].split(":")[0]) == ("api", f"tmux@{tmux_server.socket}")


def test_text_from_a_pane_stays_text_at_80_columns(agent, tmux_server, terminal):
    folder = tmux_server.home / "[red]\x1b[41m日本"
    folder.mkdir()
    pane = open_agent(tmux_server, agent, cwd=folder)
    agent.type("[bold]x[/] :smile: [/oops] " + "and more " * 12)
    until(lambda: "oops" in tmux_server.run("capture-pane", "-p", "-t", pane), "the draft")
    screen = terminal(NO_COLOR="1")
    heading, row, note, _ = screen().strip("\n ").split("\n")
    assert heading.split() == ["TARGET", "HARNESS", "ACTIVITY", "DIRECTORY"]
    assert row.split() == ["!", f"tmux:{pane}", "practice", "idle", r"~/[red]\x1b[41m日本"]
    assert note.startswith("    draft: [bold]x[/] :smile: [/oops] and")
    assert (len(note), note[-1]) == (80, "…")
    assert not re.search(r"\x1b\[(?:\d+;)*[349][0-8]", screen("-e"))
    assert re.search(r"\x1b\[(?:\d+;)*32m", terminal()("-e"))


def test_bad_arguments_are_refused():
    assert report("list", "--host", "-oops", code=1)["reason"] == "bad_argument"
    assert report("list", "--live", code=2)["reason"] == "bad_argument"
    piped = run("list", "--live")
    assert (piped.code, "terminal" in piped.stderr) == (1, True)


@pytest.mark.ssh
def test_an_unreachable_host_is_a_row(tmux_pane_id, inside):
    with Sshd() as sshd:
        env = sshd.client_env | inside
        sshd.profile.write_text(f"export TMUX={inside['TMUX']}")
        sshd.accepting = False
        result = run("list", "--json", "--local", "--host", HOST, env=env)
        found = [(o["kind"], o["host"]) for o in result.objects]
        assert (result.code, found) == (0, [("unreachable", HOST), ("agent", None)])
        assert f"{HOST}\t-\t-\tunreachable" in run("list", "--host", HOST, env=env).stdout
        sshd.accepting = True
        result = run("list", "--json", "--local", "--host", HOST, "--host", HOST, env=env)
        assert [(o["kind"], o["host"]) for o in result.objects] == [
            ("agent", None),
            ("agent", HOST),
        ]


def test_hosts_are_asked_at_once(monkeypatch):
    both = threading.Barrier(2)

    def call(self, operation, returns):
        both.wait(20)
        raise fm_deliver.BackendError(fm_deliver.Reason.HOST_UNREACHABLE, "No answer.")

    monkeypatch.setattr("fm_deliver.remote.host.Host.call", call)
    assert [each.host for each in fm_deliver.overview(["a", "b"]).unreachable] == ["a", "b"]


def test_panes_are_looked_at_at_once(tmp_path, tmux_pane_id, inside):
    meet = f"""
        def panes(self): return [PaneInfo(address="a"), PaneInfo(address="b")]
        def capture(self, address):
            __import__("outside_meeting").both.wait(self.timeout)
            return super().capture({tmux_pane_id!r})
    """
    meeting = "import threading\nboth = threading.Barrier(2)"
    env = install(tmp_path, meeting=meeting, pair=backend_source("pair", meet, base="Tmux"))
    targets = [o["target"] for o in run("list", "--json", env=env | inside).objects]
    assert targets == [f"tmux:{tmux_pane_id}", "pair:a", "pair:b"]


def test_a_watch_dates_the_activity_and_a_dialog_holds_a_message_up(
    agent, tmux_target, inside, monkeypatch
):
    monkeypatch.setenv("TMUX", inside["TMUX"])

    def row():
        (only,) = fm_deliver.overview().rows
        return only

    assert row().activity_ms is None
    with running_watch():
        until(lambda: Setup().journal.database.query("SELECT 1 FROM sightings"), "a first sighting")
        agent.open_dialog()
        until(lambda: row().activity_ms is not None, "a time")
        assert fm_deliver.attach(tmux_target).send("later", durable=True, wait=0).ok
        assert (row().reading.activity, row().stored, row().held_up) == ("blocked", 1, "in_the_way")
