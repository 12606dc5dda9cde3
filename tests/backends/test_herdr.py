"""herdr's traps, on the stand-in."""

import json
import os

import pytest
from jsonschema import Draft202012Validator

from fm_deliver_herdr.backend import Herdr
from tests.multiplexers.stand_ins.bench import Bench, fails
from tests.support.needs import THIRD_PARTY
from tests.support.recorder import Recorder, showing


@pytest.fixture
def bench(home):
    with Bench("herdr", home) as bench:
        yield bench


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
    backend.panes()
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
    assert {asked["method"] for asked, _ in bench.server.exchanges} == offered
    assert not request.is_valid({"id": "1", "method": "pane.read", "params": {"pane_id": pane}})
