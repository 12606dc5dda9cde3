"""A message arrives once and whole."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.live.judging import (
    PATIENT,
    assert_arrives,
    assert_nothing_was_left,
    deliver,
    history,
    model_gains,
)
from tests.live.staging import token, wait_idle

RULE = "─" * 120
LOOKALIKES = {
    "claude": f"{RULE}\n❯ \n{RULE} esc to interrupt ✻ Ideating…",
    "codex": "• Working (3s • esc to interrupt)\n\n› Ask Codex to do anything\n\n  ? for shortcuts",
    "pi": f"── ⠏ Working {RULE[13:]}\n\n{RULE}\nSteering: this",
    "grok": f"⠹ Waiting for response… 1.5s [stop]\n╭{RULE[:40]}╮\n│ ❯ │ Ctrl+c:cancel",
    "opencode": "┃  Build · Fake Model Lab\n╹▀▀▀▀▀▀▀▀▀▀ ■■■■■⬝⬝⬝  esc interrupt",
    "kimi": f"🌖 ⠦ Working…\n╭{RULE[:40]}╮\n│ > │\n╰{RULE[:40]}╯",
    "gemini": f"⠹ Thinking... (esc to cancel, 1s)\n{'▄' * 40}\n >   Type your message\n{'▀' * 40}",
}
MESSAGES = {
    "blank-lines": "First paragraph.\n\nSecond one,\n  indented.\n\n\nLast.",
    "two-lines": "one\ntwo",
    "unicode": "日本語のテスト 한국어 🙂 👩‍👩‍👧 cafe\u0301 n\u0303 done",
    "tabs": "name\tvalue\n\tindented\tagain",
    "leading-dash": "-n --help is not an option",
    "trailing-semicolon": "select 1;",
    "trailing-backslash": "C:\\work\\",
    "the-word-enter": "Enter",
    "4kb-line": " ".join(f"word{n:03}" for n in range(512)),
    "90kb": "\n".join(f"{n:04} {'lorem ipsum dolor sit amet ' * 3}end" for n in range(1000)),
}
CRAMPED = {
    "short": "Run the tests.",
    "unicode": MESSAGES["unicode"],
    "blank-lines": MESSAGES["blank-lines"],
    "taller-than-the-composer": " ".join(f"word{n:03}" for n in range(60)),
    "4kb-line": MESSAGES["4kb-line"],
}


def send_by_command(lab, text, *options, **env):
    patience = [f"--{option}={seconds}" for option, seconds in PATIENT.items()]
    result = lab.home.fm(
        "send", lab.target, "-", "--json", *patience, *options, stdin=text, env=env
    )
    assert result.exit_code == 0, result
    return result.json


def test_the_first_message_after_start(fresh_lab):
    with model_gains(fresh_lab, "Run the tests."):
        receipt = send_by_command(fresh_lab, "Run the tests.")
    assert receipt["harness"] == fresh_lab.name


def test_the_same_text_twice(lab):
    with model_gains(lab, "once more", "once more"):
        deliver(lab, "once more")
        deliver(lab, "once more")


def test_the_same_id_twice_is_one_message(lab):
    with model_gains(lab, text := token()):
        first, second = (lab.send(text, id=text, **PATIENT) for _ in range(2))
    assert (first.ok, first.replayed, second.ok, second.replayed) == (True, False, True, True)
    assert_nothing_was_left(lab)


def test_ten_senders_at_once(lab):
    texts = [f"{token()} from sender {n}." for n in range(10)]
    with ThreadPoolExecutor(len(texts)) as pool:
        list(pool.map(lambda text: send_by_command(lab, text), texts))
    lab.wait(lambda: all(map(lab.model.times_received, texts)), "all ten messages")
    wait_idle(lab)
    assert_nothing_was_left(lab)
    assert [lab.model.times_received(text) for text in texts] == [1] * 10
    assert all(sum(text in turn for text in texts) <= 1 for turn in lab.model.turns())


def test_text_that_looks_like_the_agent_itself(lab):
    texts = [LOOKALIKES[lab.name], "and one after it"]
    with model_gains(lab, *texts, filler := "SLOW 120 filler"):
        for text in texts:
            deliver(lab, text)
        lab.wait(lambda: texts[1] in history(lab), "the second message")
        # The tests' own busy check is a plain search, so push the look-alike off the screen.
        deliver(lab, filler)
        lab.wait(lambda: lab.model.held, "the model to hold the turn")
        lab.model.replies.append("\n\n".join(f"row {n}" for n in range(30)))
        lab.model.release()


def test_emoji_of_disputed_width_arrive_and_leave_the_composer_usable(lab):
    assert_arrives(lab, "⚠️ 👩‍💻 then 1️⃣ check ✔️ and 👍🏽")
    assert_arrives(lab, token())


@pytest.mark.parametrize("case", MESSAGES)
def test_message(lab, case):
    assert_arrives(lab, MESSAGES[case])


@pytest.mark.parametrize("case", CRAMPED)
def test_small_pane_light_theme_and_c_locale(cramped_lab, case):
    with model_gains(cramped_lab, CRAMPED[case]):
        send_by_command(cramped_lab, CRAMPED[case], LC_ALL="C")


@pytest.mark.parametrize("name", ["grok"])
def test_text_that_ends_at_the_edge_of_the_composer(cramped_lab):
    for length in (31, 32, 33):
        assert_arrives(cramped_lab, "x" * length)
