"""Subagents, side chats and lists of sessions, and main conversations that resemble them."""

from functools import reduce

import pytest
from msgspec.structs import replace

from fm_deliver.composer.read import read
from fm_deliver.screen.grid import Grid
from tests.composer import screens
from tests.composer.screens import HARNESSES, VIEWS, load, load_all, name_of, with_rows
from tests.composer.test_matrix import LOSSES

MAIN = [each for each in load_all(VIEWS) if each.truth["main"]]
OTHER = [each for each in load_all(VIEWS) if not each.truth["main"]]
TELLING_WORDS = (
    "Message @general-purpose…",
    "◯ main",
    "describe a task for a new session",
    "enter to return · space to reply",
    "Ask a follow-up question",
    "Side from main thread · Nietzsche",
    "Enter:create  │  Tab:list",
    "+ New Agent",
    "┃ Parent up  Prev left  Next right",
)


def view(name):
    return load(VIEWS / f"{name}.ansi").capture


def reworded(capture, old, new, **changes):
    assert old in capture.screen
    return replace(capture, screen=capture.screen.replace(old, new), **changes)


def reason(capture):
    return read(capture, HARNESSES).reason


@pytest.mark.parametrize("recording", OTHER, ids=name_of)
def test_another_conversation_says_nothing_of_the_main_one(recording):
    reading = read(recording.capture, HARNESSES)
    assert (reading.composer, reading.reason) == ("unknown", "other_conversation")
    assert (reading.harness, reading.text) == (recording.harness, None)
    if recording.name in ("codex/side", "codex/side-busy"):  # The main one is in sight.
        assert reading.activity == ("busy" if "busy" in recording.name else "idle")
        assert "Side chat" not in "".join(reading.layout.history)
    else:
        listed = recording.harness == "claude" and "sessions" in recording.name
        assert reading.activity in (("blocked",) if listed else ("busy", "unknown"))
        assert reading.layout.history == ()


@pytest.mark.parametrize("recording", MAIN, ids=name_of)
def test_the_main_conversation_is_read_as_usual(recording):
    reading, truth = read(recording.capture, HARNESSES), recording.truth
    assert (reading.composer, reading.text) == (truth["composer"], truth["text"])


@pytest.mark.parametrize("loss", LOSSES)
def test_no_backend_mistakes_one_for_the_other(loss):
    def readings(recordings):
        for each in recordings:
            capture = replace(each.capture, title=None)
            lossy = reduce(lambda capture, lose: lose(capture), LOSSES[loss][0], capture)
            yield each.name, read(lossy, HARNESSES, each.harness)

    assert [name for name, each in readings(OTHER) if each.composer == "empty"] == []
    assert [name for name, each in readings(MAIN) if each.reason == "other_conversation"] == []


@pytest.mark.parametrize("agent", screens.AGENTS)
@pytest.mark.parametrize("words", TELLING_WORDS)
def test_a_reply_or_a_draft_may_quote_the_words(agent, words):
    idle = screens.screen(f"{agent}/idle-after-turn")
    above = len(read(idle, HARNESSES).layout.history) - 3
    assert read(with_rows(idle, {above: f"  {words}"}), HARNESSES).composer == "empty"
    draft = screens.screen(f"{agent}/draft-short")
    typed = read(draft, HARNESSES).text
    quoting = reworded(draft, typed, words[: len(typed)].ljust(len(typed)))
    assert reason(quoting) != "other_conversation"


@pytest.mark.parametrize("label", ["Agent", "McClintock", "Kuhn the 2nd", "scout [explorer]"])
def test_a_thread_may_have_any_name(label):
    assert reason(reworded(view("codex/subagent"), "Nietzsche", label)) == "other_conversation"
    colourless = reworded(view("codex/nocolor-custom-subagent"), "Socrates", label)
    assert reason(colourless) == "other_conversation"


@pytest.mark.parametrize("name", ["codex/main", "codex/nocolor-main"])
def test_a_conversation_may_be_called_what_a_thread_is(name):
    named = reworded(view(name), "hello one", "Nietzsche", title="Nietzsche | demo")
    assert reason(named) == "placeholder"


def test_a_session_may_be_called_what_the_list_of_sessions_is():
    assert reason(replace(view("claude/main-named"), title="1 idle · claude agents")) == "empty"


def test_the_side_chat_is_no_part_of_the_history():
    capture = view("codex/split-main")
    assert "Side chat" in Grid(capture).rows[0]
    history = "\n".join(read(capture, HARNESSES).layout.history)
    assert "hello one" in history
    assert "Side chat" not in history


def test_a_table_does_not_divide_the_screen():
    idle = view("codex/main")
    table = with_rows(idle, dict.fromkeys(range(34), "  left │ right"))
    assert read(table, HARNESSES).layout.history[0] == "  left │ right"
