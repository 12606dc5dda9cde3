"""One daemon runs the tools of every Codex, with the variables and the parent of the first."""

import json
import re
from contextlib import contextmanager

import pytest

from tests.live.lab import Lab
from tests.live.lab.protocols import Reply
from tests.live.lab.requests import tool_results
from tests.live.staging import token
from tests.live.test_mcp import MANUAL

SERVER = re.search(r"```toml\n(.*?)```", MANUAL, re.S)[1].replace(
    '["mcp"]', '["mcp", "--allow", "answer", "--allow", "lifecycle"]'
)
UNATTENDED = 'required = true\ndefault_tools_approval_mode = "approve"\n'


@contextmanager
def codex(beside=None, args=(), settings=""):
    with Lab("codex", beside=beside, args=args, autostart=False) as lab:
        config = lab.home.path / ".codex/config.toml"
        usual = config.read_text().replace("read-only", "danger-full-access")
        config.write_text(f"{usual}\n{SERVER}{UNATTENDED}{settings}")
        lab.start()
        yield lab


def mcp(name, **arguments):
    return Reply("", name, arguments, "mcp__fm_deliver")


def shell(command):
    """A login shell would reset PATH."""
    return Reply("", "exec_command", {"cmd": command, "login": False, "yield_time_ms": 30_000})


def results_of(lab, *calls):
    """What a turn that a person starts gets from these calls."""

    def so_far():
        return next((tool_results(r.body) for r in reversed(lab.model.requests) if r.main), [])

    lab.wait(lambda: lab.steady_reading().activity == "idle", "idle")
    before, last = len(so_far()), token()
    lab.model.calls.extend(calls)
    lab.model.replies.append(last)
    lab.submit(f"Use your tools, {token()}.")
    lab.wait_for(last, 180)
    return [
        json.JSONDecoder().raw_decode(text, text.index("{"))[0] if "{" in text else text
        for text in so_far()[before:]
    ]


def ask_the_other(lead, other):
    question, answer = f"What is the word? {token()}", f"It is {token()}."
    other.model.replies.append(answer)
    listed, *refused, asked = results_of(
        lead,
        mcp("list"),
        mcp("send", target=lead.target, text="Am I here?"),
        mcp("answer", target=lead.target, choice="1", expect="0"),
        mcp("relaunch", target=lead.target),
        mcp("ask", target=other.target, text=question, wait=60),
    )
    own = {row["full_target"]: row["own"] for row in listed["agents"]}
    assert own == {lead.target: True, other.target: False}
    assert [each["reason"] for each in refused] == ["own_pane"] * 3
    assert (asked["outcome"], asked["reply"]) == ("delivered", answer)
    assert other.model.times_received(question) == 1
    assert lead.model.times_received("Am I here?") == 0


@pytest.mark.parametrize(
    "args", [(), pytest.param(("--no-daemon",), marks=pytest.mark.soak)], ids=["daemon", "alone"]
)
def test_two_codexes_ask_each_other_and_neither_writes_to_itself(args):
    with codex(args=args) as first, codex(first, args) as second:
        assert (first.home.path / ".codex/app-server-daemon").exists() == (not args)
        ask_the_other(second, first)
        ask_the_other(first, second)


@pytest.mark.soak
def test_a_command_knows_the_pane_of_the_codex_that_ran_it():
    with codex() as first, codex(first) as second:
        sent, relaunched = results_of(
            second,
            shell("fm-deliver send --all --from second --json 'Hello, all.'"),
            shell(f"fm-deliver relaunch {second.target} --json"),
        )
        assert sent["outcome"] == "delivered", sent
        assert first.model.turns() == [
            f'From second (to reply, run: fm-deliver send {second.target} "TEXT"):\nHello, all.'
        ]
        assert not any("Hello, all." in turn for turn in second.model.turns())
        assert relaunched["reason"] == "bad_target"
        [relaunched] = results_of(
            second, shell(f"fm-deliver relaunch {first.target} --resume --json")
        )
        assert relaunched["outcome"] == "done", relaunched


@pytest.mark.soak
def test_a_pane_that_may_be_the_callers_is_refused():
    untitled = "\n[tui]\nterminal_title = []\n"
    with codex(settings=untitled) as first, codex(first, settings=untitled) as second:
        own, other = results_of(
            second,
            mcp("send", target=second.target, text="Am I here?"),
            mcp("send", target=first.target, text="Are you there?"),
        )
        assert (own["outcome"], own["reason"]) == ("deferred", "caller_unknown")
        assert other["outcome"] == "delivered", other
        assert second.model.times_received("Am I here?") == 0
