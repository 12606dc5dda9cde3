"""Each reader, on the log that its real agent is writing."""

import tomllib
from importlib.resources import files

import psutil
import pytest

from fm_deliver.plugin import Process, RunningAgent
from tests.harnesses.recordings import reader, told
from tests.live.judging import PATIENT
from tests.live.lab import Lab, model
from tests.live.lab.protocols import PROTOCOLS
from tests.live.lab.session import START_TIMEOUT
from tests.live.screens import PERMISSION
from tests.live.staging import hold_turn, press_until_gone, token, wait_idle
from tests.live.tiers import in_ci

TIED = ("claude", "codex", "grok")
DONE = ["Done.", "finished"]
PREFACE = "First, a file."


def rules(lab):
    return tomllib.loads((files("fm_deliver_harnesses") / f"{lab.name}.toml").read_text())


def running(lab):
    own = psutil.Process(lab.foreground_group())
    processes = (Process(argv=tuple(own.cmdline()), pid=own.pid),)
    return RunningAgent(
        processes=processes, cwd=own.cwd(), env=own.environ(), since=own.create_time()
    )


def since(log, text):
    events = [each.strip() for each in told(log.after(0)[0])]
    return events[events.index(text) :] if text in events else []


def log_with(lab, text):
    def holders():
        return [log for log in reader(lab.name).candidates(running(lab)) if since(log, text)]

    [log] = lab.wait(holders, "the message in a log")
    return log


def turn(lab, text):
    """The log, and all that it says from the message on, once the turn has ended."""
    log = log_with(lab, text)
    lab.wait(lambda: log.last().kind not in ("message", "reply"), "the end", START_TIMEOUT)
    wait_idle(lab)
    return log, since(log, text)


def say(lab):
    lab.submit(text := token())
    log, events = turn(lab, text)
    assert events == [text, *DONE]
    return log


def owned(lab):
    logs, agent = reader(lab.name), running(lab)
    log = logs.owned_by(agent) or logs.titled(agent, lab.show("#{pane_title}"))
    return log and log.place


@in_ci("claude", "codex", "grok")
def test_a_large_paste_and_a_200_line_reply(lab):
    text = "\n".join(f"row {n} of {token()}, long enough to make a chip" for n in range(300))
    lab.model.replies.append(reply := "\n".join(f"Line {n}: é 日本" for n in range(200)))
    receipt = lab.send(text, when_busy="wait", **PATIENT)
    assert receipt.outcome == "delivered", receipt
    log, events = turn(lab, text)
    assert events == [text, reply, "finished"]
    assert owned(lab) == (log.place if lab.name in TIED else None)


@pytest.mark.soak
@pytest.mark.parametrize("keyword", ["SLOW", "STALL"])
def test_an_interrupt_before_and_during_the_reply(last_lab, keyword):
    lab = last_lab
    log = say(lab)
    position = log.end()
    hold_turn(lab, keyword=keyword)
    lab.wait(lambda: log.last().kind in ("message", "reply"), "a running turn")
    lab.settle(quiet=0.2, limit=0.4)
    interrupt = rules(lab)["interrupt"]
    lab.keys(*interrupt["keys"])
    if "again" in interrupt:
        lab.wait_for(f"(?m){interrupt['again']}")
        lab.keys(*interrupt["keys"])
    lab.wait(lambda: log.last().kind == "interrupted", "the interrupt in the log")
    kinds = [event.kind for event in log.after(position)[0] if event.kind != "reply"]
    assert kinds == ["message", "interrupted"]


def prefaced(protocol):
    """The protocol, with text before each tool call."""

    def stream(*args):
        shift = 0
        for event in protocol(*args):
            match event:
                case {"content_block": {"type": "tool_use"}}:
                    yield event | {"content_block": {"type": "text", "text": ""}}
                    delta = {"type": "text_delta", "text": PREFACE}
                    yield {"type": "content_block_delta", "index": 0, "delta": delta}
                    yield {"type": "content_block_stop", "index": 0}
                    shift = 1
                case {"item": {"type": "function_call"}}:
                    content = [{"type": "output_text", "text": PREFACE}]
                    item = {"type": "message", "id": "m", "role": "assistant", "content": content}
                    yield event | {"item": item}
                case {"choices": [{"delta": {"tool_calls": _}}]}:
                    yield event | {"choices": [{"index": 0, "delta": {"content": PREFACE}}]}
                case {"candidates": [{"content": {"parts": [{"functionCall": _}] as parts}}]}:
                    parts.insert(0, {"text": PREFACE})
            yield event | {"index": shift} if "index" in event else event

    return stream


@pytest.mark.soak
def test_text_before_and_after_a_tool_call(last_lab, monkeypatch):
    lab = last_lab
    for ending, protocol in PROTOCOLS.items():
        monkeypatch.setitem(PROTOCOLS, ending, prefaced(protocol))
    monkeypatch.setattr(model, "chat", PROTOCOLS["/chat/completions"])
    monkeypatch.setattr(model, "gemini", PROTOCOLS[":streamGenerateContent"])
    lab.submit(text := f"TOOL {token()}")
    if lab.name in PERMISSION:
        lab.wait_for(PERMISSION[lab.name])
        assert log_with(lab, text).last().kind in ("message", "reply")
        press_until_gone(lab, "Enter", PERMISSION[lab.name])
    assert turn(lab, text)[1] == [text, PREFACE, *DONE]
    assert lab.agent.tool_ran


@pytest.mark.soak
def test_two_in_one_directory_and_a_resumed_conversation(name):
    with Lab(name) as lab:
        log = say(lab)
        with Lab(name, beside=lab) as twin:
            other = say(twin)
            assert other.session != log.session
            expected = (log.place, other.place) if name in TIED else (None, None)
            assert (owned(lab), owned(twin)) == expected
        history, position = log.after(0)
        lab.enter("/quit")
        lab.wait(lab.at_shell, "the shell")
        resume = [word.format(session=log.session) for word in rules(lab)["launch"]["resume"]]
        with Lab(name, beside=lab, args=tuple(resume), autostart=False) as again:
            again.type(" ".join(again.agent.argv) + "\r")
            again.wait_for(r"Done\.", 60)
            text = token()
            assert again.send(text, wait=30).outcome == "delivered"
            resumed, _ = turn(again, text)
            assert history[0].text in again.model.turns()[0]
            assert (resumed.place, resumed.session) == (log.place, log.session)
            assert told(resumed.after(position)[0]) == [text, *DONE]
            assert owned(again) == expected[0]


@pytest.mark.soak
def test_an_expired_login(last_lab):
    last_lab.submit(text := f"FAIL 401 {token()}")
    log, events = turn(last_lab, text)
    assert events == [text, "failed"]
    assert "The login has expired." in log.last().text
