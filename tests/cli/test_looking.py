"""The commands that type nothing, and `key`."""

import json

from tests.support.command import report, run
from tests.support.waiting import until


def test_state_follows_the_agent(agent, tmux_target, shows, typed):
    def state():
        reading = report("state", tmux_target)
        assert (reading["target"], reading["harness"]) == (tmux_target, "practice")
        return reading["composer"], reading["text"] or "", reading["activity"], reading["reason"]

    assert state() == ("empty", "", "idle", "placeholder")
    agent.busy()
    agent.type("a draft")
    shows("a draft")
    assert state() == ("pending", "a draft", "busy", "draft")
    agent.open_dialog()
    shows("1. Yes")
    assert state() == ("unknown", "", "blocked", "dialog")
    assert typed() == []


def test_state_explains_itself_on_request(tmux_target):
    evidence = report("state", tmux_target, "--explain")["evidence"]
    assert evidence[0] in run("state", tmux_target, "--explain").stdout
    assert evidence[0] not in run("state", tmux_target).stdout


def test_a_shell_reads_as_gone(tmux_server, shell_pane_id):
    reading = report("state", tmux_server.target(shell_pane_id))
    assert (reading["composer"], reading["activity"]) == ("unknown", "gone")


def test_peek_prints_the_screen_as_plain_text(tmux_target):
    screen = run("peek", tmux_target).stdout
    assert "\n❯ Ask the practice agent\n" in screen
    assert report("peek", tmux_target)["screen"].rstrip() == screen.rstrip()


def test_list_shows_agents_and_not_shells(tmux_pane_id, shell_pane_id, inside):
    reading = report("list", env=inside)
    assert (reading["harness"], reading["activity"]) == ("practice", "idle")
    assert reading["target"].endswith(f":{tmux_pane_id}")
    assert reading["target"] in run("list", env=inside).stdout


def test_list_with_no_server_is_empty():
    result = run("list", "--json")
    assert (result.code, result.objects) == (0, [])


def test_key_presses_keys_even_in_a_dialog(agent, tmux_target):
    agent.open_dialog()
    assert run("key", tmux_target, "down", "Down", "Enter").code == 0
    assert until(agent.answers) == ["No"]
    assert agent.keys() == ["Down", "Down", "Enter"]


def test_classify_reads_saved_screens(agent, tmux_server, tmux_pane_id, shows, tmp_path):
    def save(name):
        cursor = tmux_server.run("display", "-p", "-t", tmux_pane_id, "[#{cursor_x},#{cursor_y}]")
        facts = {"harness": "practice", "cursor": json.loads(cursor), "truth": "never read"}
        (tmp_path / f"{name}.json").write_text(json.dumps(facts))
        path = tmp_path / f"{name}.ansi"
        path.write_text(tmux_server.run("capture-pane", "-e", "-p", "-t", tmux_pane_id))
        return str(path)

    empty = save("empty")
    agent.type("a draft")
    shows("a draft")
    draft = save("draft")
    readings = run("classify", "--json", empty, draft).objects
    assert [(r["file"], r["composer"]) for r in readings] == [(empty, "empty"), (draft, "pending")]
    assert report("classify", "--plain", draft)["reason"] == "unproven_draft"


def test_classify_goes_on_past_a_bad_file(tmp_path):
    (tmp_path / "noise.ansi").write_bytes(bytes(range(256)))
    result = run("classify", "--json", tmp_path / "missing.ansi", tmp_path / "noise.ansi")
    missing, noise = result.objects
    assert (result.code, missing["reason"], noise["composer"]) == (1, "bad_file", "unknown")


def test_plugins_lists_backends_and_harnesses():
    names = {entry["name"] for entry in run("plugins", "--json").objects}
    assert names >= {"tmux", "pty", "claude", "practice"}
    assert names <= set(run("plugins").stdout.split())


def test_help_names_every_command():
    commands = {"send", "state", "peek", "list", "classify", "key", "log", "resolve", "plugins"}
    assert commands | {"demo"} <= set(run("--help").stdout.split())
