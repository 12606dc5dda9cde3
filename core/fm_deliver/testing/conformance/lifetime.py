"""Panes that start, end and go missing."""

import os
import signal
from collections.abc import Callable, Sequence

import psutil
import pytest

from fm_deliver.model.capture import Capture
from fm_deliver.model.errors import BackendError
from fm_deliver.model.reasons import Reason
from fm_deliver.testing.conformance.bench import Bench, Fixtures, Probe, failure

_PRIVATE = "words for the agent alone"


def _ended(pid: int) -> bool:
    try:
        return bool(psutil.Process(pid).status() == psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return True


def _assert_takes_nothing(bench: Bench, probe: Probe, seen: Capture) -> None:
    for error in (
        failure(lambda: bench.backend.paste(probe.address, _PRIVATE, seen)),
        failure(lambda: bench.backend.press(probe.address, ["Enter"], seen)),
    ):
        assert error, "A write to a pane that has ended must fail."
        assert error.reason in (Reason.NO_PANE, Reason.WRITE_REFUSED)
        assert not error.maybe_written
        assert _PRIVATE not in error.detail


class Lifetime(Fixtures):
    @pytest.fixture
    def upheavals(self) -> Sequence[Callable[[str], object]]:
        """What a person can do to a pane, given its address, that leaves its program running."""
        return ()

    def test_a_program_gets_its_arguments_folder_and_environment(self, bench: Bench) -> None:
        words = ["two words", "--flag", "$HOME;", "it's", "#{x}", "語"]
        probe = bench.probe(words=words, env={"FM_PROBE": "a b=$c;"})
        facts = probe.facts
        assert (facts.words, facts.cwd) == (words, str(probe.folder))
        assert facts.env.get("FM_PROBE") == "a b=$c;"

    def test_a_missing_pane_is_no_pane_and_takes_nothing(self, bench: Bench) -> None:
        bystander, probe = bench.probe(), bench.probe()
        seen, pid = probe.capture(), probe.facts.pid
        bench.close(probe.address)
        bench.until(lambda: _ended(pid), "a closed pane's program to end")
        error = bench.until(lambda: failure(probe.capture), "a closed pane's capture to fail")
        assert error and error.reason == Reason.NO_PANE
        assert probe.address not in [pane.address for pane in bench.backend.panes()]
        _assert_takes_nothing(bench, probe, seen)
        assert bystander.received() == b""

    def test_a_pane_whose_program_ended_says_so_and_takes_nothing(self, bench: Bench) -> None:
        def reported() -> bool:
            try:
                return probe.capture().dead
            except BackendError as error:
                return error.reason == Reason.NO_PANE

        bystander, probe = bench.probe(), bench.probe()
        seen = probe.capture()
        os.kill(probe.facts.pid, signal.SIGKILL)
        bench.until(reported, "`dead` or no_pane, once the pane's program has ended")
        _assert_takes_nothing(bench, probe, seen)
        assert bystander.received() == b""

    def test_a_new_pane_is_not_taken_for_an_old_one(self, bench: Bench) -> None:
        bench.probe()  # Some servers end with their last pane.
        old = bench.probe()
        known = (old.address, old.capture().identity)
        bench.close(old.address)
        new = bench.probe()
        assert (new.address, new.capture().identity) != known

    def test_a_pane_stays_the_same_while_its_program_runs(
        self, bench: Bench, upheavals: Sequence[Callable[[str], object]]
    ) -> None:
        """Stored messages and names rest on the address and the identity."""
        earlier, probe = bench.probe(), bench.probe()
        identity = probe.capture().identity
        bench.redraw(probe, "\x1b[?1049h\x1b[Hfull screen")
        bench.until(lambda: "full screen" in probe.rows(), "the new screen in a capture")
        for upheaval in (lambda _: bench.close(earlier.address), *upheavals):
            upheaval(probe.address)
            fresh = type(bench.backend)(bench.backend.server)
            assert probe.address in [pane.address for pane in fresh.panes()]
            assert fresh.capture(probe.address).identity == probe.capture().identity == identity
            bench.until(lambda: "full screen" in probe.rows(), "the screen to be back")
            probe.paste("x")
            assert b"x" in probe.received()
