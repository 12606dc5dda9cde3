import json
import os
import subprocess
import sys
from pathlib import Path

import anyio
import jsonschema
import pytest
from mcp import Client, StdioServerParameters

import fm_deliver
from fm_deliver.journal.events import record
from fm_deliver.model.event import Event
from fm_deliver.places.setup import Setup
from fm_deliver.serving.looking import MOST_EVENTS
from tests.launching.pupil import Pupil
from tests.support import practice_log
from tests.support.command import EXECUTABLE
from tests.support.sshd import Sshd
from tests.support.waiting import until

USUAL = [
    "list",
    "state",
    "peek",
    "send",
    "ask",
    "wait",
    "events",
    "queue_add",
    "queue_list",
    "reply",
    "transcript",
]
POWERS = ("answer", "command", "force", "key", "lifecycle")


def schemas(wire):
    tools = wire.result(wire.request("tools/list", {}))["tools"]
    for tool in tools:
        jsonschema.Draft202012Validator.check_schema(tool["inputSchema"])
    return {tool["name"]: tool["inputSchema"]["properties"] for tool in tools}


def test_the_sdks_client_uses_every_usual_tool(agent, tmux_server, tmux_target, tmux_pane_id):
    env = {name: value for name, value in os.environ.items() if name.startswith(("XDG", "TMUX"))}
    env["TMUX"] = f"{tmux_server.socket},{tmux_server.pid},0"

    async def converse():
        server = StdioServerParameters(command=EXECUTABLE, args=["mcp"], env=env)
        async with Client(server) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                fields = result.structured_content
                assert json.loads(result.content[0].text) == fields
                assert not result.is_error, fields
                assert {"outcome", "reason", "next"} <= fields.keys()
                return fields

            assert [tool.name for tool in (await client.list_tools()).tools] == USUAL
            (row,) = (await call("list"))["agents"]
            assert (row["target"], row["own"]) == (f"tmux:{tmux_pane_id}", False)
            target = row["target"]
            assert (await call("state", target=target, harness=None))["composer"] == "empty"
            assert (await call("send", target=target, text="héllo"))["outcome"] == "delivered"
            assert (await call("wait", target=target))["activity"] == "idle"
            assert "héllo" in (await call("peek", target=target))["screen"]
            assert (await call("queue_list", target=target))["items"] == []
            agent.reply("Four.")
            assert (await call("ask", target=target, text="2 + 2?"))["reply"].endswith("Four.")
            assert "No watch is running" in (await call("events", consumer="lead"))["next"]

    anyio.run(converse)
    assert agent.messages() == ["héllo", "2 + 2?"]


def test_what_is_off_or_malformed_is_refused_with_nothing_typed(serve, agent, tmux_target):
    wire = serve()
    send = schemas(wire)["send"]
    assert not {"command", "host"} & send.keys()
    assert "force" not in send["when_busy"]["enum"]
    for tool, arguments, reason in [
        ("key", {"keys": ["Enter"]}, "turned_off"),
        ("answer", {"choice": "Yes", "expect": "0"}, "turned_off"),
        *((verb, {}, "turned_off") for verb in ("launch", "interrupt", "exit", "relaunch")),
        ("send", {"text": "/help", "command": True}, "turned_off"),
        ("send", {"text": "hi", "when_busy": "force"}, "turned_off"),
        ("send", {}, "bad_argument"),
        ("send", {"text": 7}, "bad_argument"),
        ("send", {"text": "hi", "txet": "hi"}, "bad_argument"),
        ("ask", {"text": "hi", "timeout": -1}, "bad_argument"),
    ]:
        result = wire.result(wire.start(tool, target=tmux_target, **arguments))
        fields = result["structuredContent"]
        assert (result["isError"], fields["outcome"], fields["reason"]) == (True, "failed", reason)
    error = wire.response(wire.start("shout"))["error"]
    assert (error["code"], "send, ask" in error["message"]) == (-32602, True)
    assert wire.call("send", target=tmux_target, text="only this")["outcome"] == "delivered"
    assert agent.pastes() == ["only this"]
    assert agent.keys() == ["Enter"]


@pytest.mark.parametrize("argv", [["sh", "-i"], ["sh", "-c", "echo $PS1; exec cat"]])
def test_a_pane_without_an_agent_is_read_only_with_a_flag(serve, tmux_server, argv):
    pane = tmux_server.open(["env", "PS1=hunter2 $ ", *argv])
    until(lambda: "hunter2" in tmux_server.run("capture-pane", "-p", "-t", pane), "the secret")
    target, wire = f"tmux@{tmux_server.socket}:{pane}", serve()
    for harness in (None, "practice"):
        refused = wire.call("peek", target=target, harness=harness)
        assert (refused["reason"], "--allow any-pane" in refused["detail"]) == ("turned_off", True)
        assert "hunter2" not in str([refused, wire.call("state", target=target, harness=harness)])
    for power in ("any-pane", "key"):
        assert "hunter2" in serve("--allow", power).call("peek", target=target)["screen"]


def test_flags_turn_the_rest_on(serve, agent, tmux_target):
    wire = serve(*(f"--allow={power}" for power in POWERS))
    offered = schemas(wire)
    assert list(offered)[len(USUAL) :] == [
        "key",
        "answer",
        "launch",
        "name",
        "interrupt",
        "exit",
        "relaunch",
    ]
    assert "command" in offered["send"]
    assert "force" in offered["send"]["when_busy"]["enum"]

    agent.open_dialog()
    dialog = wire.call("wait", target=tmux_target, until="blocked")["dialog"]
    held = wire.call("send", target=tmux_target, text="hi", wait=0)
    assert (held["outcome"], held["reason"]) == ("deferred", "dialog")
    assert "Tell your user" in held["next"]
    assert wire.call("answer", target=tmux_target, yes=True)["reason"] == "bad_argument"
    wire.call("answer", target=tmux_target, choice=dialog["choices"][-1], expect=dialog["id"])
    assert agent.answers() == dialog["choices"][-1:]
    wire.call("send", target=tmux_target, text="/help", command=True)
    assert agent.commands() == ["/help"]
    wire.call("key", target=tmux_target, keys=["F12"])
    until(lambda: agent.keys()[-1:] == ["\x1b[24~"], "the key")
    agent.busy()
    wire.call("wait", target=tmux_target, until="busy")
    assert wire.call("interrupt", target=tmux_target)["outcome"] == "done"
    assert agent.interruptions() == 1
    assert wire.call("exit", target=tmux_target)["activity"] == "gone"


def test_an_argument_is_advised_only_where_it_is_on_offer(serve, tmux_target, config_folder):
    (config_folder / "harnesses").mkdir(exist_ok=True)
    (config_folder / "harnesses/practice.toml").write_text('commands.names = ["quit"]')
    wire = serve("--allow=command")
    sent, asked = (wire.call(tool, target=tmux_target, text="/quit") for tool in ("send", "ask"))
    assert (sent["reason"], "`command`" in sent["next"]) == ("unsafe_text", True)
    assert (asked["reason"], "`command`" in asked["next"]) == ("unsafe_text", False)


def test_launch_and_relaunch(serve, tmux_server, config_folder, monkeypatch, tmp_path):
    monkeypatch.setenv("TMUX", f"{tmux_server.socket},{tmux_server.pid},0")
    monkeypatch.setenv("SHELL", "/bin/sh")
    pupil = Pupil(tmp_path, config_folder, tmux_server)
    wire = serve("--allow", "lifecycle")
    assert "key" not in schemas(wire)
    assert wire.call("launch", harness="practice", task="t1")["reason"] == "bad_argument"
    launched = wire.call("launch", harness="practice", name="ada", cwd=str(tmp_path))
    assert launched["outcome"] == "done", launched
    again = wire.call("relaunch", target="ada")
    assert (again["outcome"], again["target"]) == ("done", launched["target"]), again
    assert [start["cwd"] for start in pupil.starts] == [str(tmp_path)] * 2


def test_a_sender_is_named_and_a_repeated_id_types_nothing(serve, agent, tmux_target):
    wire = serve()
    message = {"target": tmux_target, "text": "Rebase.", "sender": "lead", "id": "one"}
    assert [wire.call("send", **message)["replayed"] for _ in range(2)] == [False, True]
    (received,) = agent.messages()
    assert received.startswith("From lead ")
    assert received.endswith("\nRebase.")


def test_events_stay_until_they_are_acknowledged(serve):
    wire, journal = serve(), Setup().journal
    waiting = wire.start("events", consumer="lead", timeout=600)
    first = record(journal.database, Event(kind="turn_finished")).seq
    assert wire.result(waiting)["structuredContent"]["events"][0]["seq"] == first
    later = [record(journal.database, Event(kind="turn_finished")).seq for _ in range(MOST_EVENTS)]
    page = wire.call("events", consumer="lead")
    assert ([event["seq"] for event in page["events"]], page["more"]) == ([first, *later[:-1]], 1)
    assert f"ack={later[-2]}" in page["next"]
    rest = wire.call("events", consumer="lead", ack=later[-2])
    assert [event["seq"] for event in rest["events"]] == later[-1:]
    assert wire.call("events", consumer="other")["events"][0]["seq"] == first
    assert wire.call("events", consumer="lead", ack=10**30)["reason"] == "bad_argument"


def test_an_agent_can_only_look_at_its_own_pane(
    serve, agent, tmux_server, tmux_pane_id, tmux_target, monkeypatch
):
    monkeypatch.setenv("TMUX", f"{tmux_server.socket},{tmux_server.pid},0")
    monkeypatch.setenv("TMUX_PANE", tmux_pane_id)
    wire = serve(*(f"--allow={power}" for power in POWERS))
    assert [row["own"] for row in wire.call("list")["agents"]] == [True]
    assert wire.call("state", target=tmux_target)["composer"] == "empty"
    for tool, arguments in {
        "send": {"text": "hi"},
        "ask": {"text": "hi"},
        "key": {"keys": ["Enter"]},
        "answer": {"choice": "Yes", "expect": "0"},
        **{verb: {} for verb in ("wait", "interrupt", "exit", "relaunch")},
    }.items():
        assert wire.call(tool, target=tmux_target, **arguments)["reason"] == "own_pane"
    assert agent.events("key", "paste") == []


@pytest.mark.ssh
def test_only_a_named_host_is_reached(serve, agent, tmux_target, monkeypatch):
    with Sshd() as sshd:
        for name, value in sshd.client_env.items():
            monkeypatch.setenv(name, value)
        far = {"target": tmux_target, "host": "box"}
        assert serve().call("send", **far, text="no")["reason"] == "turned_off"
        wire = serve("--allow-host", "box")
        assert schemas(wire)["ask"]["host"]["enum"] == ["box"]
        wire.start("wait", **far, until="gone", timeout=600)
        agent.reply("Here.")
        reply = wire.call("ask", **far, text="Where?")
        assert reply["reply"].endswith("Here.")
        assert (reply["host"], agent.messages()) == ("box", ["Where?"])
        wire.process.stdin.close()
        assert wire.ended() == 0


def test_without_the_extra_it_says_how_to_install():
    program = "import sys; sys.modules['mcp'] = None; from fm_deliver.cli import main; main()"
    command = [sys.executable, "-c", program, "mcp"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    (message,) = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (1, "")
    assert "pip install 'fm-deliver[mcp]'" in message
    skill = subprocess.run([*command, "--skill"], capture_output=True, text=True, timeout=60)
    assert skill.stdout.startswith("---\nname: fm-deliver\ndescription: ")


@pytest.mark.ssh
def test_what_a_log_tells_comes_from_here_and_from_a_host(
    serve, agent, tmux_server, config_folder, monkeypatch
):
    practice_log.use_reader(config_folder, "Metered")
    logs = {practice_log.FILES: practice_log.log_of(agent)}
    target = tmux_server.target(tmux_server.open(agent.argv, env=logs))
    pane = fm_deliver.attach(target)
    until(lambda: pane.read().composer == "empty", "the composer")
    agent.reply("Error: no luck")
    assert pane.send("hello").ok
    until(lambda: pane.read().last_turn, "the end of the turn")
    env = {"PYTHONPATH": str(Path(__file__).parents[2])}
    with Sshd({**env, "XDG_CONFIG_HOME": os.environ["XDG_CONFIG_HOME"]}) as sshd:
        for name, value in {**env, **sshd.client_env}.items():
            monkeypatch.setenv(name, value)
        wire = serve("--allow-host", "box")
        for where in ({}, {"host": "box"}):
            state = wire.call("state", target=target, **where)
            assert state["last_turn"] == {"outcome": "failed", "cause": "other", "retry_at": None}
            assert (state["model"], state["context_tokens"]) == ("small", 1234)
