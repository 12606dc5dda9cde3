"""`--past-draft` gets a message in, and the person's draft is afterwards what it was."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import fm_deliver
from fm_deliver.sending.driver import Driver
from fm_deliver.sending.past_draft import DraftWatch
from fm_deliver.sending.turn_taking import GO_ON
from tests.live.judging import PATIENT
from tests.live.lab import Lab
from tests.live.staging import hold_turn, token, wait_empty
from tests.live.test_night import Night

BOTH = pytest.mark.parametrize("name", ["claude", "codex"])
PASTED = "\n".join(f"pasted line {number} of the person's own notes" for number in range(40))


def converse(lab):
    wait_empty(lab)
    first = token()
    assert lab.send(first, **PATIENT)
    lab.wait(lambda: lab.model.turns() == [first] and lab.read().last_turn, "a first turn")


def write(lab, text):
    lab.paste(text)
    return lab.wait(lambda: lab.steady_reading().text, "the draft")


def assert_whole(lab, *parts):
    lab.wait(lambda: lab.read().activity == "idle" and lab.read().text, "the draft, at rest")
    assert not any(parts[0] in turn for turn in lab.model.turns())
    lab.keys("Enter")
    lab.wait(lambda: parts[0] in lab.model.turns()[-1], "the draft, sent by the person")
    assert all(part in lab.model.turns()[-1] for part in parts)


@BOTH
def test_a_message_passes_a_draft_with_a_chip_and_several_lines(name):
    with Lab(name) as lab:
        converse(lab)
        write(lab, mine := f"mine {token()}\nsecond line ")
        lab.paste(PASTED)
        lab.wait_for(r"\[Pasted")
        text = f'say "{{session}}" {token()}\nand more'
        result = lab.home.fm("send", "--past-draft", "--json", "--timeout", "40", lab.target, text)
        assert json.loads(result.stdout)["outcome"] == "delivered", result.stdout
        lab.wait(lambda: text in lab.model.turns(), "the message")
        assert_whole(lab, mine, PASTED)
        assert lab.model.turns().count(text) == 1


def test_a_send_whose_look_has_aged_does_not_wait_for_its_own_turn(monkeypatch):
    ways, tries = [], []
    way_past, in_time = DraftWatch.way_past, Driver._is_recorded_in_time

    def noted(*given):
        ways.append(way_past(*given))
        return ways[-1]

    def late_at_first(*given):
        tries.append(in_time(*given))
        return len(tries) > 1 and tries[-1]

    with Lab("codex") as lab:
        converse(lab)
        write(lab, f"mine {token()}")
        monkeypatch.setattr(DraftWatch, "way_past", noted)
        monkeypatch.setattr(Driver, "_is_recorded_in_time", late_at_first)
        assert lab.send(token(), past_draft=True, **PATIENT).outcome == "delivered"
    assert ways[ways.index("channel") + 1] == "channel"


@pytest.mark.soak
def test_a_draft_that_is_worded_like_the_message_is_not_sent_after_it():
    with Lab("claude") as lab:
        converse(lab)
        write(lab, text := f"go on with {token()}")
        assert lab.send(text, past_draft=True, **PATIENT).outcome == "delivered"
        lab.wait(lambda: lab.read().activity == "idle" and lab.read().text == text, "the draft")
        assert lab.model.turns().count(text) == 1


@pytest.mark.soak
@pytest.mark.parametrize(
    ("columns", "second"), [(80, "other"), (40, "other"), (80, "see @")], ids=str
)
def test_what_is_already_stashed_is_not_replaced(columns, second):
    with Lab("claude", size=(columns, 24)) as lab:
        converse(lab)
        write(lab, mine := f"mine {token()}")
        lab.keys("C-s")
        wait_empty(lab)
        assert lab.home.fm("exit", "--timeout", "1", lab.target).exit_code == 4
        write(lab, second)
        assert lab.send(token(), past_draft=True, wait=8).reason == "draft"
        lab.keys("C-u")
        wait_empty(lab)
        lab.keys("C-s")
        assert_whole(lab, mine)


@pytest.mark.soak
def test_a_rebound_stash_key_is_not_pressed():
    with Lab("claude") as lab:
        converse(lab)
        bindings = [{"context": "Chat", "bindings": {"ctrl+s": "chat:submit"}}]
        with lab.home.as_user():
            keymap = Path.home() / ".claude/keybindings.json"
        keymap.write_text(json.dumps({"bindings": bindings}))
        write(lab, mine := f"mine {token()}")
        assert lab.send(token(), past_draft=True, wait=8).reason == "draft"
        assert_whole(lab, mine)


@pytest.mark.soak
def test_nothing_goes_into_a_queue_that_an_interrupt_has_parked():
    with Lab("codex") as lab:
        converse(lab)
        hold_turn(lab)
        assert lab.home.fm("interrupt", lab.target).exit_code == 0
        write(lab, f"mine {token()}")
        receipt = lab.send(token(), past_draft=True, wait=8)
        assert (receipt.outcome, receipt.reason) == ("deferred", "draft")


@pytest.mark.soak
def test_a_message_that_waits_in_the_agents_queue_is_in_doubt_and_arrives_once():
    with Lab("codex") as lab:
        converse(lab)
        write(lab, mine := f"mine {token()}")
        first = lab.send(text := token(), past_draft=True, id="one", timeout=1.5)
        assert first.outcome in ("unconfirmed", "delivered"), first
        assert "Nothing was sent" not in first.detail
        assert lab.send(text, past_draft=True, id="one", wait=40).outcome == "delivered"
        assert_whole(lab, mine)
        assert lab.model.turns().count(text) == 1


# Sends, and is killed at the given one of the moments just before and just after each write.
DYING_SENDER = """
import itertools, os, sys
import fm_deliver
from fm_deliver.places.endpoint import Endpoint

target, text, last = sys.argv[1:]
moments = itertools.count()

def dying(write):
    def wrapped(*arguments):
        next(moments) == int(last) and os.kill(os.getpid(), 9)
        write(*arguments)
        next(moments) == int(last) and os.kill(os.getpid(), 9)
    return wrapped

Endpoint.press, Endpoint.paste = dying(Endpoint.press), dying(Endpoint.paste)
fm_deliver.send(target, text, id=text, past_draft=True)
"""


@pytest.mark.soak
def test_a_sender_that_is_killed_at_any_step_costs_no_draft():
    with Lab("claude") as lab, lab.home.as_user():
        lab.home.write({".config/fm-deliver/config.toml": "[send]\ndraft_still = 1\n"})
        converse(lab)
        draft = write(lab, mine := f"mine {token()}\nsecond line")
        for moment in range(10):  # The stash key, a knock, its erasure, the paste and Enter.
            text = token()
            sender = [sys.executable, "-c", DYING_SENDER, lab.target, text, str(moment)]
            assert subprocess.run(sender, check=False).returncode == -9
            receipt = lab.send(text, id=text, past_draft=True, **PATIENT)
            assert receipt.outcome == "delivered", (moment, receipt, lab.screen())
            lab.wait(lambda text=text: text in lab.model.turns(), "the message")
            lab.wait(lambda: lab.read().activity == "idle" and lab.read().text == draft, "rest")
            assert lab.model.turns().count(text) == 1
        assert_whole(lab, mine)


@pytest.mark.soak
@BOTH
def test_tasks_and_the_word_to_go_on_pass_a_draft(name):
    with Lab(name) as lab, lab.home.as_user(), Night(lab) as night:
        converse(lab)
        write(lab, mine := f"mine {token()}")
        lab.model.fail(429)
        for task in ("task-01", "task-02"):
            assert lab.home.fm("queue", "add", "--past-draft", lab.target, task).exit_code == 0
        night.wait(night.held_for, "the limit")
        lab.model.recover()
        night.wait(lambda: not fm_deliver.queue_list(), "the morning")
        said = " ".join(lab.model.turns())
        assert [said.count(each) for each in ("task-01", GO_ON, "task-02")] == [1, 1, 1]
        assert said.index("task-01") < said.index(GO_ON) < said.index("task-02")
        assert_whole(lab, mine)
