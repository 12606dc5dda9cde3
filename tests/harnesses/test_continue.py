"""What is particular to Continue: no bracketed paste, and ends that only its screen tells of."""

import json
import time
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from fm_deliver.composer.read import read
from fm_deliver.delivery.echo import Pasted
from fm_deliver.delivery.message import payload_for
from fm_deliver.model.capture import AgentRun
from fm_deliver.model.target import Target
from fm_deliver.places import endpoint
from fm_deliver.places.setup import Setup
from fm_deliver.turns.tracker import end_on_screen
from tests.composer.screens import EDGE_CASES, HARNESSES, load
from tests.harnesses.recordings import FOLDER, reader, told, write

CONTINUE = HARNESSES["continue"]


def capture_of(name):
    return load(EDGE_CASES / f"strangers/continue/{name}.ansi").capture


def log_of(folder, items=slice(None), changed=1):
    session = json.loads((FOLDER / "continue-turns.json").read_bytes())
    session["history"] = session["history"][items]
    return reader("continue_")(write(folder / "a-b.json", json.dumps(session).encode(), changed))


def test_the_log_has_messages_replies_and_calls(tmp_path):
    log = log_of(tmp_path)
    events, end = log.after(2)
    assert told(events)[:5] == ["FAIL 401 a", "FAIL 400 b", "hi", "Done.", "finished"]
    assert told(events)[-4:] == ["TOOL a", "TOOL b", "Done.", "finished"]
    assert (end, log.last(), log.usage().model) == (log.end(), events[-1], "fake-model")
    calls = [each.text for each in log.with_calls(0)[0] if hasattr(each, "about")]
    assert calls == ["touch made-by-tool.txt"] * 2
    assert log_of(tmp_path, slice(-1)).last().kind == "reply"


def test_a_half_written_log_is_not_an_empty_one(tmp_path):
    with pytest.raises(OSError, match="half-written"):
        reader("continue_")(write(tmp_path / "a-b.json", b'{"history": [')).end()


@pytest.mark.parametrize(
    ("screen", "written_later", "end"),
    [
        ("idle-failed", False, ("failed", "login")),
        ("idle-failed", True, None),
        ("idle-after-failure", False, None),
        ("idle-interrupted", False, ("interrupted", None)),
        ("idle-refused", False, ("interrupted", None)),
        ("busy-empty", False, None),
    ],
)
def test_the_screen_ends_a_turn_that_the_log_leaves_open(tmp_path, screen, written_later, end):
    log = log_of(tmp_path, slice(3), time.time() + 60 if written_later else 1)
    capture = capture_of(screen)
    look = endpoint.Look(capture, read(capture, HARNESSES), AgentRun(pane=""), time.monotonic())
    shown = end_on_screen(log, log.last(), look)
    assert (shown and (shown.kind, shown.cause)) == end


@pytest.mark.parametrize("text", ["y", "a\tb", "a\nb", "ends in \\", "x" * 32, "grüß"])
def test_awkward_text_goes_in_as_a_chip(text):
    assert payload_for(text, CONTINUE, command=False) == text.ljust(801)


def test_dollars_are_doubled_only_where_they_would_be_escapes():
    assert payload_for("costs $1 now", CONTINUE, command=False) == "costs $1 now"
    assert payload_for("$$ $& $1 x", CONTINUE, command=False) == "$$$ $$& $1 x".ljust(801)


@pytest.mark.parametrize(("text", "chip"), [("a", "[Paste #1]"), ("a\nb", "[Paste #1, 2 lines]")])
def test_erasing_a_chip_spares_the_words_before_it(text, chip):
    assert Pasted(text.ljust(801), CONTINUE.paste).backspaces(f"my own {chip}") == len(chip)


@pytest.mark.parametrize(
    ("drawn", "presses"),
    [
        (["abcd", "abc", "ab", "a"], 3),
        (["ab", "a", "ab!"], 2),  # A person types.
        (["ab", "ab"], 1),  # It has stopped reading.
        (["ab c", "ab", "ab", "a"], 3),  # The space doesn't show.
    ],
)
def test_each_backspace_waits_for_the_one_before(monkeypatch, drawn, presses):
    monkeypatch.setattr(endpoint, "_KEY_SECONDS", 0)
    monkeypatch.setattr(endpoint, "_UNSEEN_KEY_SECONDS", 0)
    draft, writes = capture_of("draft-short"), []

    def capture(address):
        text = drawn[len(writes)].ljust(len("half typed draft"))
        screen = draft.screen.replace("\x1b[7m", "").replace("half typed draft", text)
        return replace(draft, screen=screen)

    backend = SimpleNamespace(
        server=None, capture=capture, press=lambda address, keys, seen: writes.append(keys)
    )
    pane = endpoint.Endpoint(Setup(), Target(backend="tmux", address="%0"), backend)
    pane.press(["Backspace"] * 3, pane.look())
    assert writes == [["Backspace"]] * presses


@pytest.mark.parametrize(
    ("recording", "expected"),
    [
        ("strangers/continue/draft-short", [["Left"], ["Left"], ["Enter"]]),
        ("strangers/aider/idle-files", [["Left", "Left", "Enter"]]),
    ],
)
def test_a_users_keys_go_in_one_by_one_only_there(monkeypatch, recording, expected):
    monkeypatch.setattr(endpoint, "_ANY_KEY_SECONDS", 0)
    capture, writes = load(EDGE_CASES / f"{recording}.ansi").capture, []
    backend = SimpleNamespace(
        server=None,
        capture=lambda address: capture,
        press=lambda address, keys, seen: writes.append(keys),
    )
    pane = endpoint.Endpoint(Setup(), Target(backend="tmux", address="%0"), backend)
    endpoint.press_unseen(pane, ["Left", "Left", "Enter"])
    assert writes == expected
