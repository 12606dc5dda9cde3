"""Orca's traps, on the stand-in."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from fm_deliver.composer.read import read
from fm_deliver.model.capture import Capture
from fm_deliver.plugin import BackendError
from fm_deliver_orca.backend import Orca
from fm_deliver_orca.replies import Read
from fm_deliver_orca.screen import whole_screen
from tests.composer.screens import HARNESSES
from tests.multiplexers.stand_ins.bench import Bench, fails

RULE = "─" * 40


@pytest.fixture
def bench(home):
    with Bench("orca", home) as bench:
        yield bench


def test_a_draft_that_orca_cut_out_is_put_back(bench):
    _, _, seen = bench.record(f"❯\r\n\r\n{RULE}\r\n❯ one\r\n\r\n{RULE}\x1b[A\r  two ")
    last = bench.server.exchanges[-1][1]["result"]["terminal"]
    assert (last["tail"], last["draft"]) == (["❯", RULE, "❯", RULE], "one\ntwo ready")
    reading = read(seen, HARNESSES, "claude")
    assert (reading.composer, reading.text) == ("pending", "one\ntwo ready")


def test_a_draft_cut_out_of_a_box_is_put_back_in_it():
    tail = [f"  ╭{RULE}╮", "❯", f"  ╰{RULE}╯"]
    screen = whole_screen(Read(status="running", source="screen", tail=tail, draft="mine"))
    reading = read(Capture(screen=screen, blank_rows_dropped=True), HARNESSES, "grok")
    assert (reading.composer, reading.text) == ("pending", "mine")


def test_a_draft_with_no_place_is_not_dropped():
    with fails("backend_error"):
        whole_screen(Read(status="running", source="screen", tail=[RULE, RULE], draft="secret"))


@pytest.mark.parametrize(
    ("source", "reason"), [(None, "backend_too_old"), ("screen-unavailable", "backend_error")]
)
def test_only_a_real_screen_is_a_capture(bench, source, reason):
    _, pane, _ = bench.record()
    bench.server.source = source
    with fails(reason):
        bench.backend.capture(pane)


def test_a_refusal_inside_a_success(bench):
    _, pane, seen = bench.record()
    bench.server.held_by_phone = True
    with fails("write_refused", saying="phone"):
        bench.backend.paste(pane, "secret", seen)


@pytest.mark.parametrize(
    ("refusal", "text", "reason", "partial"),
    [
        ("terminal_not_writable", "secret", "write_refused", False),
        ("terminal_not_writable", "語" * 6000, "write_refused", True),
        (None, "語" * 6000, "write_refused", False),
        ("runtime_unavailable", "語" * 6000, "backend_timeout", False),
    ],
    ids=["one chunk", "several", "the phone", "a reload"],
)
def test_a_refusal_says_whether_some_chunks_may_be_in(bench, refusal, text, reason, partial):
    _, pane, seen = bench.record()
    bench.server.held_by_phone = True
    bench.server.overrides["terminal.send"] = refusal
    with fails(reason, maybe_written=partial):
        bench.backend.paste(pane, text, seen)


def test_a_terminal_that_lost_its_tab_is_reached_as_it_is_listed(bench):
    recorder, pane, _ = bench.record()
    bench.server.leaves[pane].orphaned = True
    [listed] = (each.address for each in bench.backend.panes())
    bench.backend.press(listed, ["a"], bench.backend.capture(listed))
    assert (listed != pane, recorder.received(bench.backend, listed)) == (True, b"a")


def test_a_stale_handle_is_renewed_for_a_look_and_never_for_a_write(bench):
    recorder, pane, seen = bench.record()
    bench.server.reload()
    with fails("write_refused"):
        bench.backend.press(pane, ["Enter"], seen)
    bench.server.reload()
    assert bench.backend.capture(pane).identity == seen.identity
    assert recorder.received(bench.backend, pane) == b""


def test_another_process_behind_the_same_handle_gets_nothing(bench):
    recorder, pane, seen = bench.record()
    bench.server.leaves[pane].incarnation = "later"
    with fails("write_refused"):
        bench.backend.press(pane, ["Enter"], seen)
    assert recorder.received(bench.backend, pane) == b""


def test_a_refused_token_is_not_shown(bench):
    token, bench.server.token = bench.server.token, "newer"
    with pytest.raises(BackendError, match="refused the token") as caught:
        bench.backend.panes()
    assert caught.value.reason == "access_denied"
    assert token not in caught.value.detail


@pytest.mark.parametrize("content", [b"", b"{", b"\xff", b'{"transports":[]}'])
def test_a_damaged_runtime_file_is_named(bench, home, content):
    (home / "orca-runtime.json").write_bytes(content)
    with fails("backend_error", saying="orca-runtime.json"):
        bench.backend.panes()


def test_an_older_runtime_file_has_one_transport(bench, home):
    transport = f'{{"kind": "unix", "endpoint": "{bench.server.path}"}}'
    content = f'\ufeff{{"authToken": "{bench.server.token}",\r\n"transport": {transport}}}\r\n'
    (home / "orca-runtime.json").write_bytes(content.encode())
    assert bench.backend.version() == "1.4.187"


def test_a_terminal_opens_only_within_a_worktree(bench, home):
    bench.server.worktrees = [str(home / "repo")]
    (folder := home / "repo/it's here").mkdir(parents=True)
    _, pane, _ = bench.record(cwd=str(folder))
    assert bench.backend.find(bench.server.leaves[pane].handle) == pane
    with fails("bad_argument", saying="worktrees"):
        bench.backend.open(["cat"], cwd=str(home))


def test_a_terminal_that_comes_back_was_not_closed(bench):
    _, pane, _ = bench.record()
    bench.server.reopens = True
    with fails("backend_error", saying="still runs"):
        bench.backend.close(pane)


def test_our_own_pane_is_only_on_our_own_app(home, monkeypatch):
    monkeypatch.setenv("ORCA_USER_DATA_PATH", str(home))
    monkeypatch.setenv("ORCA_PANE_KEY", "tab:leaf")
    assert (Orca().own_pane(), Orca(str(home / "other")).own_pane()) == ("tab:leaf", None)


def test_many_calls_at_once_stay_within_orca_s_connections(bench):
    def call(_):
        together.wait()
        return bench.backend.version()

    together = threading.Barrier(100)
    with ThreadPoolExecutor(100) as pool:
        assert set(pool.map(call, range(100))) == {"1.4.187"}


def test_a_listing_has_longer_than_the_check_before_a_write(bench):
    _, pane, seen = bench.record()
    bench.server.overrides["*"], bench.backend.timeout = bench.server.HANG, 0.05
    with fails("backend_timeout", saying="0.15 s"):
        bench.backend.panes()
    with fails("backend_timeout", saying="0.05 s"):
        bench.backend.press(pane, ["Enter"], seen)
