"""herdr's traps, on the stand-in. Those that take `server` run on the real program too."""

import json
import os
import sys
from itertools import count
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

import fm_deliver
from fm_deliver.fleet.duties import Servers
from fm_deliver.places.setup import Setup
from fm_deliver_herdr.backend import Herdr
from tests.multiplexers import herdr, herdr_stand_in
from tests.multiplexers.herdr import ask, hand_off, move
from tests.multiplexers.stand_ins.bench import Bench, fails
from tests.support.command import run
from tests.support.needs import THIRD_PARTY
from tests.support.recorder import Recorder, showing
from tests.support.waiting import until

BOTH = [
    pytest.param(herdr, marks=herdr.MARKS, id="real"),
    pytest.param(herdr_stand_in, id="stand-in"),
]


@pytest.fixture
def bench(home):
    with Bench("herdr", home) as bench:
        yield bench


@pytest.fixture(params=BOTH)
def server(request, home):
    """The socket of the named session `crew`."""
    folder = Path(os.environ["XDG_CONFIG_HOME"], "herdr/sessions/crew")
    folder.mkdir(parents=True)
    with request.param.serve(folder, dict(os.environ)) as running:
        yield running.server


def recording(server, home):
    recorder, backend = Recorder(home / os.urandom(4).hex()), Herdr(server)
    showing(backend, address := backend.open(recorder.argv, cwd=str(home)))
    return recorder, address


def practising(server, agent, home):
    address = Herdr(server).open(agent.argv, cwd=str(home))
    pane = fm_deliver.attach(f"herdr@crew:{address}")
    until(lambda: pane.read().composer == "empty", "the composer")
    return pane, address


def test_a_bare_name_does_not_deny_that_a_named_session_runs(server):
    with pytest.raises(fm_deliver.BackendError, match=r"default server.*fm-deliver list"):
        fm_deliver.attach("reviewer").read()


def test_a_move_and_a_handoff_keep_a_stored_message_and_a_task(server, agent, home):
    pane, address = practising(server, agent, home)
    agent.type("x")
    until(lambda: pane.read().text == "x", "the draft")
    assert pane.send("stored", durable=True).outcome == "stored"
    new_id = move(server, address)
    assert fm_deliver.queue_add(f"herdr@crew:{new_id}", "task").outcome == "stored"
    hand_off(server)
    assert len(fm_deliver.queue_list(f"herdr@crew:{address}")) == 2
    pane.key("Backspace")
    until(lambda: run("watch", "--once") and len(agent.messages()) == 2, "both", timeout=60)
    assert agent.messages() == ["stored", "task"]


def test_an_id_that_a_moved_pane_had_and_a_new_one_has_reaches_neither(server, home):
    _, first = recording(server, home)
    old, address = recording(server, home)
    beside = {"type": "new_tab", "workspace_id": first.partition(":")[0]}
    ask(server, "pane.move", pane_id=address, destination=beside)
    hand_off(server)
    backend = Herdr(server)
    new, other = recording(server, home)
    assert address in next(pane.aliases for pane in backend.panes() if pane.address == other)
    with fails("ambiguous_target"):
        backend.find(address)
    for each in (address, other):
        backend.paste(each, each, backend.capture(each))
    assert address.encode() in old.received(backend, address)
    assert other.encode() in new.received(backend, other)


def test_herdrs_name_for_an_agent_is_a_target(server, home):
    _, address = recording(server, home)
    ask(server, "pane.report_agent", pane_id=address, source="test", agent="pi", state="working")
    ask(server, "agent.rename", target=address, name="reviewer")
    assert Herdr(server).find("reviewer") == address
    assert Herdr(server).capture(address).agent_activity == "busy"


def test_a_named_session_is_listed_and_watched(server, agent, home):
    _, address = practising(server, agent, home)
    assert [row["target"] for row in run("list", "--json").objects] == [f"herdr@{server}:{address}"]
    servers = Servers(Setup())
    servers.changes("herdr", None)
    assert ("herdr", server) in servers.to_observe()


def test_a_moved_pane_gets_the_focus(server, home):
    recording(server, home)
    _, address = recording(server, home)
    new_id = move(server, address)
    recording(server, home)
    assert not ask(server, "pane.get", pane_id=new_id)["pane"]["focused"]
    assert fm_deliver.attach(f"herdr@crew:{address}").focus().ok
    assert ask(server, "pane.get", pane_id=new_id)["pane"]["focused"]


@pytest.mark.herdr
def test_a_real_herdr_inside_tmux_is_taken_for_herdr(home):
    where = (
        "from fm_deliver.places import setup, targets;"
        "print('in', targets.surrounding_backend(setup.Setup().registry), 'ready'); input()"
    )
    with herdr.serve(home, os.environ | {"TMUX": f"{home}/tmux,1,0"}) as running:
        backend = Herdr(running.server)
        pane = backend.open([sys.executable, "-c", where], cwd=str(home))
        assert showing(backend, pane).screen == "in herdr ready"


def test_a_look_takes_two_calls_and_a_write_one(bench):
    _, pane, _ = bench.record()
    bench.server.exchanges.clear()
    bench.backend.press(pane, ["Enter"], bench.backend.capture(pane))
    until(lambda: len(bench.server.exchanges) >= 3)
    asked = [request["method"] for request, _ in bench.server.exchanges]
    assert asked == ["pane.get", "pane.read", "pane.send_input"]


def test_a_connection_that_was_slow_to_come_is_dropped_unused(bench, monkeypatch):
    recorder, pane, seen = bench.record()
    with monkeypatch.context() as patch:
        patch.setattr("fm_deliver.plugin.sockets.time.perf_counter", (clock := count()).__next__)
        bench.backend.press(pane, ["Enter"], seen)
    assert next(clock) > 2
    assert recorder.received(bench.backend, pane) == b"\r"


def test_a_herdr_that_gives_no_row_count_gives_no_scrollback_either(bench):
    bench.server.protocol = 14
    _, _, seen = bench.record()
    assert seen.rows == 40
    assert "an old row" not in seen.screen


def test_a_state_folder_that_cannot_be_written_stops_nothing(home, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", os.devnull)
    with Bench("herdr", home) as bench:
        recorder, pane, seen = bench.record()
        Herdr(bench.server.path).press(pane, ["a"], seen)
        assert recorder.received(bench.backend, pane) == b"a"


def test_an_old_form_of_id_never_reaches_the_pane_at_that_position(bench):
    recorder, pane, seen = bench.record()
    with fails("no_pane"):
        bench.backend.capture("1-1")
    with fails("no_pane"):
        bench.backend.paste("1-1", "secret", seen)
    with fails("no_pane"):
        bench.backend.close("1-1")
    assert recorder.received(bench.backend, pane) == b""


def test_an_id_that_outlived_a_restart_gets_nothing(bench, home):
    _, pane, seen = bench.record()
    bench.server.restart((shell := Recorder(home / "shell")).argv)
    assert showing(bench.backend, pane).identity != seen.identity
    with fails("write_refused"):
        bench.backend.press(pane, ["Enter"], seen)
    assert shell.received(bench.backend, pane) == b""


def test_a_read_is_live_and_styled_and_moves_nothing(bench):
    recorder, pane, _ = bench.record("\x1b[2mghost\x1b[0m ")
    bench.server.panes[pane].terminal.scrolled_to = "yesterday"
    bench.server.panes[pane].status = "working"
    seen = bench.backend.capture(pane)
    assert "2mghost" in seen.screen
    assert (seen.cursor, seen.rows, seen.agent_activity) == (None, 40, "busy")
    assert recorder.received(bench.backend, pane) == b""


def test_keys_that_herdr_has_no_name_for_keep_their_place(bench):
    recorder, pane, seen = bench.record()
    bench.backend.press(pane, ["C-u", "Home", "+", "Delete", "M-Enter", "A", "F9"], seen)
    assert recorder.received(bench.backend, pane) == b"\x15\x1b[H+\x1b[3~\x1b\rA\x1b[20~"


def test_processes_on_another_machine_are_taken_from_herdr(bench, monkeypatch):
    recorder, pane, _ = bench.record()
    monkeypatch.setattr("fm_deliver_herdr.backend.foreground_of", lambda pid: None)
    assert [list(each.argv) for each in bench.backend.capture(pane).foreground] == [recorder.argv]


def test_a_server_without_stable_ids_is_too_old(bench):
    bench.server.protocol = 13
    with fails("backend_too_old", saying="0.7.0"):
        bench.backend.panes()
    assert bench.backend.version() == "0.8.2"


def test_a_failed_open_leaves_no_shell_behind(bench, home):
    bench.server.overrides["layout.apply"] = "layout_apply_failed"
    with fails("backend_error"):
        bench.backend.open(["cat"], cwd=str(home))
    assert bench.backend.panes() == []


def test_the_socket_beats_the_session_and_a_target_beats_both(home, monkeypatch):
    config = os.environ["XDG_CONFIG_HOME"]
    assert Herdr().server == f"{config}/herdr/herdr.sock"
    monkeypatch.setenv("HERDR_SESSION", "crew")
    assert Herdr().server == f"{config}/herdr/sessions/crew/herdr.sock"
    monkeypatch.setenv("HERDR_SOCKET_PATH", str(home / "own.sock"))
    monkeypatch.setenv("HERDR_PANE_ID", "w1:pA")
    assert (Herdr().server, Herdr().own_pane()) == (str(home / "own.sock"), "w1:pA")
    assert Herdr("crew").own_pane() is None


@pytest.mark.third_party
def test_every_request_and_reply_fits_the_schema(bench, monkeypatch):
    backend = bench.backend
    _, pane, seen = bench.record(name="worker", env={"A": "b"})
    monkeypatch.setenv("HERDR_SOCKET_PATH", backend.server)
    monkeypatch.setenv("HERDR_PANE_ID", pane)
    _, beside, _ = bench.record()
    assert beside.split(":")[0] == pane.split(":")[0]
    backend.paste(pane, "hello", seen)
    backend.press(pane, ["Enter", "Home"], seen)
    bench.server.panes[pane].name = "reviewer"
    backend.panes()
    backend.focus(pane)
    backend.close(pane)
    with fails("no_pane"):
        backend.capture(pane)

    schema = json.loads((THIRD_PARTY / "facts/herdr-api.schema.json").read_text(encoding="utf-8"))
    request, success, error = (
        Draft202012Validator(schema | {"$ref": f"#/schemas/{name}"})
        for name in ("request", "success_response", "error_response")
    )
    forms = schema["schemas"]["request"]["oneOf"]
    methods = {each["properties"]["method"]["const"]: each for each in forms}
    for asked, reply in bench.server.exchanges:
        request.validate(asked)
        (error if "error" in reply else success).validate(reply)
        # The schema allows unknown fields, and so would miss a misspelt optional one.
        name = methods[asked["method"]]["properties"]["params"]["$ref"].rpartition("/")[2]
        known = schema["schemas"]["request"]["$defs"][name].get("properties", {})
        assert asked["params"].keys() <= known.keys()
    offered = {name for name in methods if hasattr(bench.server, name.replace(".", "_"))}
    offered -= {"pane.move", "server.live_handoff", "pane.report_agent", "agent.rename"}  # Staging.
    offered -= {"pane.send_keys"}
    assert {asked["method"] for asked, _ in bench.server.exchanges} == offered
    assert not request.is_valid({"id": "1", "method": "pane.read", "params": {"pane_id": pane}})
