"""Pasting and pressing: the right bytes reach the right pane, and no others."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from fm_deliver.api.pane import Pane
from fm_deliver.model.keys import key_bytes
from fm_deliver.model.reasons import Reason
from fm_deliver.model.target import Target
from fm_deliver.places.endpoint import Endpoint
from fm_deliver.places.setup import Setup
from fm_deliver.testing.conformance.bench import Bench, Fixtures, Probe, failure
from fm_deliver.testing.practice_agent import PracticeAgent

AWKWARD_TEXTS = (
    "x",
    "Enter",
    "--help",
    "-n one; two \\n \\x41 \\e ends;",
    "'single' \"double\" `id` $HOME #{pane_id} %s {0} ends\\",
    "  one\n\n\ttwo  \n",
    "日本語 e\u0301 👩\u200d💻 \u2028 end",
)
NEEDED_KEYS = ("Enter", "Backspace", "Escape", "C-c", "a")
OTHER_KEYS = ("Tab", "S-Tab", "Space", "Up", "Down", "C-u", "M-Enter", "F9", "-", ";", "\\", "é")
CHORDS = ("C-a", "C-e", "C-h", "C-j", "C-k", "C-s", "M-d")
# What a terminal may send in their place, once a program has asked for kitty's keyboard protocol.
KITTY_FORMS = {"C-c": b"\x1b[99;5u", "C-e": b"\x1b[101;5u", "Escape": b"\x1b[27u"}


def _bracketed(text: str) -> bytes:
    return f"\x1b[200~{text}\x1b[201~".encode()


class Writing(Fixtures):
    def test_a_paste_arrives_unchanged_in_brackets(self, bench: Bench) -> None:
        probe = bench.probe()
        for text in AWKWARD_TEXTS:
            probe.paste(text)
            assert probe.received() == _bracketed(text)

    def test_forced_brackets_arrive_once(self, bench: Bench) -> None:
        probe, text = bench.probe(), "one\n\t語"
        bench.backend.paste_bracketed(probe.address, text, probe.capture())
        assert probe.received() == _bracketed(text)

    def test_a_large_paste_arrives_as_one_or_not_at_all(self, bench: Bench) -> None:
        probe = bench.probe()
        text = "".join(f"line {number} 語\n" for number in range(10_000))
        error = failure(lambda: probe.paste(text))
        assert not (error and error.maybe_written)
        intact = probe.received() == (b"" if error else _bracketed(text))
        assert intact

    def test_keys_arrive_in_order(self, bench: Bench) -> None:
        probe = bench.probe()
        probe.press(*NEEDED_KEYS)
        assert probe.received() == b"".join(map(key_bytes, NEEDED_KEYS))

    def test_a_key_is_pressed_or_refused_before_any_other(self, bench: Bench) -> None:
        probe = bench.probe()
        expected = b""
        for key in (*OTHER_KEYS, *CHORDS):
            if error := failure(lambda: probe.press("a", key)):  # noqa: B023
                assert (error.reason, error.maybe_written) == (Reason.BAD_KEY, False)
            else:
                expected += b"a" + key_bytes(key)
        assert probe.received() == expected

    def test_keys_reach_a_program_that_asked_for_kitty_s_keyboard(self, bench: Bench) -> None:
        probe = bench.probe("\x1b[>1uasked")
        bench.until(lambda: "asked" in probe.rows(), "the program to ask")
        for key, form in KITTY_FORMS.items():
            probe.press(key)
            assert probe.received() in (key_bytes(key), form), f"{key} was lost or changed."

    def test_thousands_of_keys_arrive(self, bench: Bench) -> None:
        probe = bench.probe()
        probe.press(*["Backspace"] * 2000)
        assert probe.received() == key_bytes("Backspace") * 2000

    def test_a_write_reaches_the_named_pane_alone(self, bench: Bench) -> None:
        def write(probe: Probe) -> None:
            probe.paste(probe.label)
            probe.press("Enter")

        probes = bench.probe(), bench.probe(), bench.probe()
        with ThreadPoolExecutor() as pool:
            list(pool.map(write, probes))
        for probe in probes:
            assert probe.received() == _bracketed(probe.label) + b"\r"

    def test_a_send_is_proven_and_a_draft_is_kept(
        self, bench: Bench, request: pytest.FixtureRequest
    ) -> None:
        agent = PracticeAgent()
        request.addfinalizer(agent.close)
        setup = Setup(config=bench.folder / "config", state=bench.folder / "state")
        target = Target(backend="candidate", address=bench.open(agent.argv, bench.folder))
        pane = Pane(Endpoint(setup, target, bench.backend, None))
        bench.until(lambda: pane.read().composer == "empty", "the practice agent's input box")

        message = "- one; \\n\n日本語"
        receipt = pane.send(message, wait=self.patience, timeout=self.patience)
        assert (receipt.outcome, agent.messages()) == ("delivered", [message])

        agent.type("my draft")
        bench.until(lambda: "my draft" in pane.peek(), "the draft")
        assert pane.send("more", wait=0).outcome == "deferred"
        assert (agent.status().composer, agent.keys().count("Enter")) == ("my draft", 1)
