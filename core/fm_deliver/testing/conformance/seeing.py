"""Listing and capturing: whatever a backend claims to know must be true."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from fm_deliver.model.reasons import Reason
from fm_deliver.screen.grid import Grid
from fm_deliver.testing.conformance.bench import RECORDER, Bench, Fixtures, Probe, failure


def _drawn(bench: Bench, screen: str, last_word: str) -> Probe:
    probe = bench.probe(screen)
    bench.until(lambda: last_word in "".join(probe.rows()), f"{last_word!r} in a capture")
    return probe


class Seeing(Fixtures):
    def test_each_pane_is_listed_once_and_found_by_its_address(self, bench: Bench) -> None:
        probes = bench.probe(), bench.probe()
        listed = [pane.address for pane in bench.backend.panes()]
        for probe in probes:
            assert listed.count(probe.address) == 1
            assert bench.backend.find(probe.address) == probe.address

    def test_a_name_that_fits_no_pane_is_no_pane(self, bench: Bench) -> None:
        backend, probe = bench.backend, bench.probe()
        for name in ("", "no-such-pane", f"{probe.address}987"):
            error = failure(lambda: backend.capture(backend.find(name)))  # noqa: B023
            assert error and error.reason == Reason.NO_PANE, f"{name!r} must be no_pane"

    def test_threads_each_capture_the_pane_that_they_name(self, bench: Bench) -> None:
        probes = [bench.probe(), bench.probe()] * 4
        with ThreadPoolExecutor(4) as pool:
            tops = [rows[0] for rows in pool.map(Probe.rows, probes)]
        assert tops == [probe.label for probe in probes]

    def test_rows_keep_their_text_and_place(self, bench: Bench) -> None:
        rows = ["  ❯ 日本語 é ─│", "", '"quoted" \\n <&> end']
        capture = _drawn(bench, "\r\n".join(rows), "end").capture()
        expected = [row for row in rows if row or not capture.blank_rows_dropped]
        assert Grid(capture).rows[1 : 1 + len(expected)] == expected

    def test_a_capture_is_the_live_screen_without_scrollback(self, bench: Bench) -> None:
        probe = bench.probe()
        # The label is drawn again at the top, once the old rows have scrolled away.
        scrolling = "scrolled away\r\n" + "\r\n" * 300 + f"\x1b[H{probe.label}\r\nlive"
        bench.redraw(probe, scrolling)
        bench.until(lambda: "live" in probe.rows(), "the new screen in a capture")
        assert probe.rows()[:2] == [probe.label, "live"]

    def test_joined_rows_are_declared(self, bench: Bench) -> None:
        probe = bench.probe()
        cols = probe.facts.size[0]
        bench.redraw(probe, "x" * cols + "tail")
        bench.until(lambda: "tail" in probe.capture().screen, "the new screen in a capture")
        capture = probe.capture()
        if capture.rows_joined and capture.cols is None:
            assert Grid(capture).rows[0] == "x" * cols + "tail"
        else:
            assert Grid(capture).rows[:2] == ["x" * cols, "tail"]

    @pytest.mark.parametrize(
        ("screen", "cursor", "visible"),
        [("\r\n日本 end\x1b[?25h", (8, 2), True), ("\x1b[?25lend\x1b[6;4H", (3, 5), False)],
        ids=["after wide text", "hidden"],
    )
    def test_a_claimed_cursor_is_true(
        self, bench: Bench, screen: str, cursor: tuple[int, int], visible: bool
    ) -> None:
        capture = _drawn(bench, screen, "end").capture()
        assert capture.cursor in (None, cursor), "Give `cursor=None` if it isn't known."
        assert capture.cursor_visible in (None, visible)

    def test_claimed_styles_are_true(self, bench: Bench) -> None:
        screen = "a\x1b[2mb\x1b[0;7mc\x1b[0;38;2;90;91;92md\x1b[0me end"
        grid = Grid(_drawn(bench, screen, "end").capture())
        plain, dim, reverse, grey, plain_again = (grid.style(1, index) for index in range(5))
        assert plain == plain_again
        if grid.styled:
            assert plain not in (dim, reverse, grey), "Give `styled=False` if styles are lost."

    def test_other_claims_are_true(self, bench: Bench) -> None:
        probe = bench.probe()
        capture, facts = probe.capture(), probe.facts
        assert capture.cols in (None, facts.size[0])
        assert capture.rows in (None, facts.size[1])
        assert not (capture.dead or capture.scrolled or capture.input_off)
        assert capture.identity == probe.capture().identity
        [listed] = (pane for pane in bench.backend.panes() if pane.address == probe.address)
        for foreground in (capture.foreground, listed.foreground):
            if foreground is not None:
                pids = {process.pid for process in foreground if RECORDER in process.argv}
                assert pids & {None, facts.pid}, "The pane's program is not in `foreground`."

    def test_each_pane_s_processes_are_its_own(self, bench: Bench) -> None:
        probes = bench.probe(), bench.probe(), bench.probe()
        bench.close(probes[1].address)
        later = type(bench.backend)(bench.backend.server)
        for probe in (probes[0], probes[2], bench.probe()):
            for backend in (bench.backend, later):
                foreground = backend.capture(probe.address).foreground
                if foreground is not None:
                    assert any(str(probe.folder) in process.argv for process in foreground)

    def test_a_pane_keeps_its_name_when_its_program_sets_a_title(self, bench: Bench) -> None:
        backend, name = bench.backend, f"named-{os.urandom(4).hex()}"
        script = r"read line; printf '\033]0;Thinking\007titled'; read line"
        address = bench.open_named(["/bin/sh", "-c", f"echo ready; {script}"], name)
        bench.until(lambda: "ready" in backend.capture(address).screen, "the program to start")
        named = failure(lambda: backend.find(name)) is None
        backend.press(address, ["Enter"], backend.capture(address))
        bench.until(lambda: "titled" in backend.capture(address).screen, "the title to be set")
        assert not named or backend.find(name) == address

    def test_own_pane_is_never_another(self, bench: Bench, monkeypatch: pytest.MonkeyPatch) -> None:
        probes = bench.probe(), bench.probe()
        for probe in probes:
            with monkeypatch.context() as patch:
                for name, value in probe.facts.env.items():
                    patch.setenv(name, value)
                inside = type(bench.backend)(bench.backend.server)
                assert inside.own_pane() in (None, probe.address)
