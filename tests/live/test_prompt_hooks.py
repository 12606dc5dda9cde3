"""A hook that can refuse a message: the send says what became of it, and leaves the pane usable."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.live.judging import deliver
from tests.live.lab import AGENTS, Lab
from tests.live.prompt_hooks import WORDS, PromptHook
from tests.live.staging import happens, hold_turn, token, wait_empty

IN_CI = ("claude", "codex")
FORMS = {
    "claude": ("BLOCK", "HALT"),
    "codex": ("BLOCK", "HALT"),
    "gemini": ("BLOCK", "HALT"),
    "grok": ("BLOCK",),
}
"""The ways to refuse that an agent has, besides `REFUSE`."""
TOO_LONG_FOR_A_SEND = 1.5
"""Seconds in which a send that trusted the screen would have ended."""


def case(name):
    marks = [pytest.mark.xdist_group(f"hooks-{name}")]
    return pytest.param(name, marks=marks if name in IN_CI else [*marks, pytest.mark.soak])


@pytest.fixture(scope="module", params=map(case, AGENTS))
def hook(request):
    with Lab(request.param, autostart=False) as lab:
        hook = PromptHook(lab)
        hook.start_agent()
        wait_empty(lab)
        yield hook


def fm(lab, command, text):
    # Pi gives no sign of a refusal, so there the send can only run out of time.
    timeout = "5" if lab.name == "pi" and "REFUSE" in text else "40"
    return lab.home.fm(command, "--json", "--wait", "90", "--timeout", timeout, lab.target, text)


def assert_refused(lab, result, word):
    assert_is_refusal(lab, result, word)
    assert_the_next_one_arrives(lab)


def assert_is_refusal(lab, result, word):
    if lab.name == "pi":
        assert result.json["outcome"] == "unconfirmed", result
    else:
        assert (result.exit_code, result.json["reason"]) == (1, "hook_refused"), result
        assert lab.name == "opencode" or WORDS in result.json["detail"]
    assert word not in result.stdout + result.stderr
    assert not lab.model.times_received(word)


def assert_the_next_one_arrives(lab):
    wait_empty(lab)
    deliver(lab, text := token())
    assert_arrived(lab, text)


def assert_arrived(lab, text):
    # Some agents give the model a refused message along with the next.
    lab.wait(lambda: lab.model.times_received(text), "the model to get the message")
    assert lab.model.turns()[-1].strip().splitlines()[-1] == text
    wait_empty(lab)


def send_past_a_slow_hook(hook, text):
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(fm, hook.lab, "send", text)
        hook.lab.wait(lambda: hook.is_holding, "the hook to run")
        ended_early = happens(sending.done, within=TOO_LONG_FOR_A_SEND)
        hook.release()
    assert not ended_early, sending.result()
    return sending.result()


def test_a_refusal_of_the_first_message(hook):
    word = token()
    assert_refused(hook.lab, fm(hook.lab, "send", f"REFUSE {word}"), word)


def test_a_slow_refusal(hook):
    word = token()
    assert_refused(hook.lab, send_past_a_slow_hook(hook, f"HOLD REFUSE {word}"), word)


@pytest.mark.soak
def test_a_slow_hook_that_allows(hook):
    result = send_past_a_slow_hook(hook, text := f"HOLD {token()}")
    assert result.exit_code == 0, result
    assert_arrived(hook.lab, text)


def test_ask_gives_no_refusal_as_a_reply(hook):
    result = fm(hook.lab, "ask", f"REFUSE {(word := token())}")
    assert not result.json.get("reply")
    assert_refused(hook.lab, result, word)


@pytest.mark.soak
def test_each_form_of_refusal(hook):
    for form in ("REFUSE", *FORMS.get(hook.lab.name, ())):
        word = token()
        assert_refused(hook.lab, fm(hook.lab, "send", f"{form} {word}"), word)


@pytest.mark.soak
def test_refusals_in_a_row(hook):
    lab, word = hook.lab, token()
    for _ in range(2):
        assert_is_refusal(lab, fm(lab, "send", f"REFUSE {word}"), word)
    result = fm(lab, "ask", text := token())
    assert (result.exit_code, bool(result.json.get("reply"))) == (0, True), result
    assert_arrived(lab, text)


@pytest.mark.soak
def test_a_refusal_of_more_than_a_screenful(hook):
    word = token()
    text = "\n".join([f"REFUSE {word}", *(f"line {n}" for n in range(60))])
    assert_refused(hook.lab, fm(hook.lab, "send", text), word)


def send_in_a_turn(lab, text):
    hold_turn(lab)
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(fm, lab, "send", text)
        happens(sending.done, within=TOO_LONG_FOR_A_SEND)
        lab.model.release()
    return sending.result()


@pytest.mark.soak
def test_a_refusal_in_a_turn(hook):
    for form in ("REFUSE", *FORMS.get(hook.lab.name, ())):
        word = token()
        assert_refused(hook.lab, send_in_a_turn(hook.lab, f"{form} {word}"), word)


@pytest.mark.soak
def test_a_message_that_passes_in_a_turn(hook):
    result = send_in_a_turn(hook.lab, text := token())
    assert result.exit_code == 0, result
    assert_arrived(hook.lab, text)


@pytest.mark.soak
@pytest.mark.parametrize("hook", [case("claude")], indirect=True)
def test_a_refusal_that_only_gives_the_text_back(hook):
    """In a turn, Claude neither logs nor shows a refusal, and can be quicker than a look."""
    lab, word = hook.lab, token()
    hold_turn(lab)
    for rest in ("", " and so on" * 20, "\nanother line" * 60) * 2:
        text = f"REFUSE {word}{rest}"
        result = lab.home.fm("send", "--json", "--when-busy", "force", lab.target, text)
        assert (result.exit_code, result.json["reason"]) == (1, "hook_refused"), result
        assert lab.steady_reading().composer == "empty"
    lab.model.release()
    assert_the_next_one_arrives(lab)
    assert not lab.model.times_received(word)
