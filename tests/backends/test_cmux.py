"""The cmux app's traps, on the stand-in."""

import json
import os
import sys

import pytest

import fm_deliver
from fm_deliver.screen.grid import Grid
from fm_deliver.screen.style import PLAIN
from fm_deliver_cmux.backend import Cmux
from tests.multiplexers.stand_ins.bench import Bench, fails
from tests.support.recorder import bracketed, showing
from tests.support.waiting import until


@pytest.fixture
def bench(home):
    with Bench("cmux", home) as bench:
        yield bench


def test_the_default_mode_turns_a_stranger_away(bench):
    _, pane, seen = bench.record()
    bench.server.mode = "cmuxOnly"
    with fails("access_denied", saying="Settings > Automation"):
        bench.backend.paste(pane, "secret", seen)


@pytest.mark.parametrize("given", ["", "wrong secret"])
def test_a_refused_login(bench, monkeypatch, given):
    bench.server.password = "right"
    monkeypatch.setenv("CMUX_SOCKET_PASSWORD", given)
    with fails("access_denied", saying="CMUX_SOCKET_PASSWORD"):
        bench.backend.panes()


@pytest.mark.parametrize("wanted", ["right", None])
def test_a_password_logs_in_and_is_harmless_where_none_is_wanted(bench, monkeypatch, wanted):
    bench.server.password = wanted
    monkeypatch.setenv("CMUX_SOCKET_PASSWORD", "right")
    _, pane, _ = bench.record()
    assert [each.address for each in bench.backend.panes()] == [pane]


def test_a_paste_submits_nothing_and_spares_the_focused_surface(bench):
    focused, first, _ = bench.record()
    recorder, pane, seen = bench.record()
    bench.backend.paste(pane, text := "a\\nb\nc\t", seen)
    assert recorder.received(bench.backend, pane) == bracketed(text)
    assert focused.received(bench.backend, first) == b""


def test_line_ends_are_kept_from_a_program_that_takes_no_pastes(bench):
    recorder, pane, seen = bench.record("")
    with fails("write_refused"):
        bench.backend.paste(pane, "secret\nline", seen)
    assert recorder.received(bench.backend, pane) == b""


@pytest.mark.parametrize("change", [{"surface_id": "ANOTHER"}, {"submitted": True}])
def test_a_paste_that_went_astray_is_not_a_success(bench, change):
    _, pane, seen = bench.record()
    reply = {"ok": True, "result": {"surface_id": pane} | change}
    bench.server.overrides["terminal.paste"] = json.dumps(reply).encode() + b"\n"
    with fails("backend_error", maybe_written=True):
        bench.backend.paste(pane, "secret", seen)


@pytest.mark.parametrize(
    ("code", "reason"),
    [("method_not_found", "backend_too_old"), ("process_exited", "write_refused")],
)
def test_a_refused_paste_is_not_typed_in_another_way(bench, code, reason):
    recorder, pane, seen = bench.record()
    bench.server.overrides["terminal.paste"] = code
    with fails(reason):
        bench.backend.paste(pane, "secret", seen)
    assert recorder.received(bench.backend, pane) == b""


def test_the_grid_keeps_gaps_and_styles_and_drops_the_theme(bench):
    _, pane, _ = bench.record("日本\x1b[2mdim\x1b[0m   \x1b[38;2;9;8;7mink\x1b[0m\r\n\r\n")
    bench.server.surfaces[pane].terminal.scrolled_to = "yesterday"
    grid = Grid(bench.backend.capture(pane))
    assert (grid.rows[:3], grid.cursor) == (["日本dim   ink", "", "ready"], (5, 2))
    styles = [grid.style(0, index) for index in (0, 2, 8)]
    assert styles == [PLAIN, PLAIN._replace(dim=True), PLAIN._replace(fg=(9, 8, 7))]


@pytest.mark.parametrize("reply", ["method_not_found", b'{"ok":true,"result":{}}\n'])
def test_without_a_grid_it_reads_the_live_text(bench, reply):
    _, pane, _ = bench.record()
    bench.server.surfaces[pane].terminal.scrolled_to = "yesterday"
    bench.server.overrides["terminal.replay"] = reply
    seen = bench.backend.capture(pane)
    assert (seen.screen, seen.styled, seen.cursor) == ("ready", False, None)


def test_a_surface_that_never_started_is_not_gone(bench):
    _, pane, _ = bench.record()
    bench.server.overrides = dict.fromkeys(
        ("terminal.replay", "surface.read_text"), "internal_error"
    )
    with fails("backend_error", saying="show it once"):
        bench.backend.capture(pane)


def test_a_terminal_inside_a_surface_is_not_taken_for_it(bench, home):
    inner = "import pty; pty.spawn(['sh', '-c', 'echo ready; exec sleep 60'])"
    argv = [sys.executable, "-c", inner]
    pane = bench.backend.open(argv, cwd=str(home))
    assert list(showing(bench.backend, pane).foreground[0].argv) == argv


def test_processes_are_unknown_where_none_names_its_surface(bench, home):
    bench.record()
    pane = bench.backend.open(["env", "-i", "/bin/sh", "-c", "echo ready; read x"], cwd=str(home))
    showing(Cmux(bench.server.path), pane)
    assert Cmux(bench.server.path).capture(pane).foreground is None


@pytest.mark.parametrize("key", ["F9", "M-d", "C-j", "C-h"])
def test_a_key_that_cmux_lacks_stops_them_all(bench, key):
    recorder, pane, seen = bench.record()
    with fails("bad_key"):
        bench.backend.press(pane, ["a", key], seen)
    assert recorder.received(bench.backend, pane) == b""


def test_a_look_fetches_no_scrollback(bench):
    bench.record()
    assert bench.server.exchanges[-1][1]["result"]["render_grid"]["scrollback_rows"] == 0


def test_an_inherited_capability_lets_us_in_and_goes_to_no_other_app(bench, monkeypatch):
    monkeypatch.setenv("CMUX_SOCKET_CAPABILITY", bench.server.capability)
    monkeypatch.setenv("CMUX_SOCKET_PATH", f"{bench.folder}/another.sock")
    assert (bench.backend.panes(), bench.server.tokens_seen) == ([], set())
    monkeypatch.setenv("CMUX_SOCKET_PATH", bench.server.path)
    bench.server.mode = "cmuxOnly"
    recorder, pane, seen = bench.record()
    bench.backend.paste(pane, "words", seen)
    assert recorder.received(bench.backend, pane) == bracketed("words")


def test_the_socket_is_the_one_that_the_app_last_took(home):
    (folder := home / ".local/state/cmux").mkdir(parents=True)
    usual, by_user = folder / "cmux.sock", folder / f"cmux-{os.getuid()}.sock"
    by_user.touch()
    assert Cmux().server == str(by_user)
    usual.touch()
    assert Cmux().server == str(usual)
    (folder / "last-socket-path").write_text(f"{by_user}\n")
    assert Cmux().server == str(by_user)
    by_user.unlink()
    assert Cmux().server == str(usual)


def test_a_close_that_did_nothing_is_an_error(bench):
    _, pane, _ = bench.record()
    bench.server.keeps_workspaces = True
    with fails("backend_error", saying="Close the window"):
        bench.backend.close(pane)


def test_the_socket_alone_does_not_show_that_we_are_inside(bench, monkeypatch):
    monkeypatch.setenv("CMUX_SOCKET_PATH", bench.server.path)
    assert (Cmux().version(), Cmux().own_pane()) == ("0.64.22", None)
    monkeypatch.setenv("CMUX_SURFACE_ID", "ab-cd")
    assert Cmux().own_pane() == "AB-CD"


def test_a_send_needs_no_key_that_cmux_lacks(bench, agent, config_folder):
    rules = '[paste]\nknock_erasure = ["C-a", "M-d", "C-e"]\n'
    (config_folder / "harnesses/practice.toml").write_text(rules)
    pane = fm_deliver.attach(bench.target(bench.backend.open(agent.argv, cwd=str(bench.folder))))
    until(lambda: pane.read().composer == "empty", "the composer")
    assert (pane.send("one\ntwo").outcome, agent.messages()) == ("delivered", ["one\ntwo"])
    assert agent.keys() == ["Backspace", "Enter"]
