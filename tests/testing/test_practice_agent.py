"""Other tests trust the practice agent's record, so here it is driven by tmux alone."""

import psutil
import pytest

from tests.support.waiting import ended, until


class Terminal:
    def __init__(self, server, pane, agent):
        self.server, self.pane, self.agent = server, pane, agent

    def screen(self):
        return self.server.run("capture-pane", "-p", "-t", self.pane)

    def shows(self, text):
        return until(lambda: text in self.screen(), repr(text))

    def write_paste(self, text):
        self.server.run("load-buffer", "-", ";", "paste-buffer", "-p", "-t", self.pane, stdin=text)

    def paste(self, text):
        count = len(self.agent.pastes())
        self.write_paste(text)
        until(lambda: len(self.agent.pastes()) > count, "the paste")

    def press(self, *keys):
        count = len(self.agent.keys())
        self.server.run("send-keys", "-t", self.pane, *keys)
        until(lambda: len(self.agent.keys()) == count + len(keys), "the keys")
        return self.agent.status()

    def submit(self, text):
        self.paste(text)
        return self.press("Enter")


@pytest.fixture
def terminal(tmux_server, tmux_pane_id, agent):
    return Terminal(tmux_server, tmux_pane_id, agent)


def test_a_message_is_recorded_shown_and_answered(terminal, agent):
    agent.reply("Done.")
    assert terminal.submit("one\n\n\ttwo 日本 ").composer == ""
    assert agent.messages() == ["one\n\n\ttwo 日本"]
    assert agent.replies() == ["Done."]
    terminal.shows("> one")
    terminal.shows("● Done.")


def test_a_large_paste_shows_as_a_chip_and_is_submitted_whole(terminal, agent):
    terminal.paste("é" * 100_000)
    terminal.shows("❯ [Pasted 100000 chars]")
    terminal.press("Enter")
    assert agent.messages() == ["é" * 100_000]


@pytest.mark.parametrize("piece", ["e\u0301", "👩‍💻", "👍🏽", "🇳🇴", "\n", "\t", "x" * 900], ids=len)
def test_backspace_removes_one_grapheme_or_chip(terminal, agent, piece):
    agent.type("a")
    terminal.paste(piece)
    assert terminal.press("BSpace").composer == "a"


def test_a_tall_draft_scrolls_and_wraps_again_on_resize(terminal, agent):
    agent.type("x" * 600 + "END")
    terminal.shows("END")
    assert "more" not in terminal.screen()
    terminal.server.run("resize-window", "-t", terminal.pane, "-x", 40, "-y", 15)
    terminal.shows("↑ 12 more")
    terminal.shows("END")


def test_messages_queue_during_a_turn(terminal, agent):
    agent.busy()
    assert terminal.submit("later").queue == ("later",)
    terminal.shows("Queued: later")
    assert not agent.release().busy
    assert (len(agent.replies()), agent.interruptions()) == (2, 0)


def test_escape_cuts_a_turn_short(terminal, agent):
    assert terminal.submit("SLOW 600").busy
    assert not terminal.press("Escape").busy
    assert (agent.replies(), agent.interruptions()) == ([], 1)


def test_a_slow_turn_ends_by_itself(terminal, agent):
    terminal.submit("SLOW 0.05")
    assert until(agent.replies) == ["Reply 1."]


@pytest.mark.parametrize(
    ("keys", "answer", "approvals"),
    [(["Enter"], "Yes", ["Yes"]), (["Down", "Down", "Enter"], "No", []), (["Escape"], "No", [])],
)
def test_a_dialog_swallows_pastes_and_takes_keys(terminal, agent, keys, answer, approvals):
    assert terminal.submit("TOOL").dialog
    terminal.paste("1")
    assert terminal.press(*keys).composer == ""
    assert (agent.answers(), agent.approvals()) == ([answer], approvals)


def test_its_own_dialog_waits_for_an_empty_composer(terminal, agent):
    terminal.submit("SLOW 600 TOOL")
    terminal.paste("next")
    assert not agent.release().dialog
    assert terminal.press("Enter").dialog
    assert agent.answers() == []


def test_an_ordered_dialog_can_take_the_submit_key(terminal, agent):
    agent.on("before_submit", "open_dialog")
    assert terminal.submit("hello").composer == "hello"
    assert (agent.messages(), agent.approvals()) == ([], ["Yes"])


def test_commands_are_not_messages_unless_a_space_leads(terminal, agent):
    terminal.submit("/nope")
    terminal.shows("Unknown command: /nope")
    terminal.submit(" /nope")
    assert (agent.commands(), agent.messages()) == (["/nope"], ["/nope"])


def test_quit_ends_the_program(terminal, agent):
    process = psutil.Process(agent.status().pid)
    terminal.paste("/quit")
    terminal.server.run("send-keys", "-t", terminal.pane, "Enter")
    until(lambda: ended(process.pid), "the exit")
    assert agent.commands() == ["/quit"]


@pytest.mark.parametrize(
    ("order", "left"),
    [("swallow_paste", ""), ("swallow_submit", "one"), ("submit_as_newline", "one\n")],
)
def test_a_fault_happens_once(terminal, agent, order, left):
    getattr(agent, order)()
    assert terminal.submit("one").composer == left
    terminal.submit("two")
    assert agent.messages() == [f"{left}two"]


def test_a_person_can_type_around_a_paste(terminal, agent):
    agent.on("before_paste", "type", "<")
    agent.on("after_paste", "type", ">")
    terminal.paste("ours")
    assert agent.status().composer == "<ours>"
    assert agent.keys() == []


def test_input_waits_out_a_stall(terminal, agent):
    agent.on("before_paste", "stall")
    terminal.write_paste("held")
    assert until(lambda: agent.status().stalled)
    assert agent.status().composer == ""
    assert agent.resume().composer == "held"


def test_death_leaves_the_composer_drawn(terminal, agent):
    terminal.server.run("set", "-g", "remain-on-exit", "on")
    process = psutil.Process(agent.status().pid)
    agent.on("after_paste", "die")
    terminal.paste("last words")
    until(lambda: ended(process.pid), "its death")
    terminal.shows("❯ last words")


def test_a_misspelt_order_is_an_error(terminal, agent):
    with pytest.raises(ValueError, match="stal"):
        agent.on("after_paste", "stal")
