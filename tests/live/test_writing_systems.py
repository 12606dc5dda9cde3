"""Text in any writing system arrives exactly, or is known to be altered, and jams nothing."""

import pytest

from tests.live.judging import CLAUDE_PASTE, assert_arrives, deliver
from tests.live.lab import SYSTEM_TMUX, Lab
from tests.live.lab.session import START_TIMEOUT
from tests.live.sentences import SENTENCES, WORDS, mixtures
from tests.live.staging import hold_turn, token, wait_empty, wait_idle
from tests.live.tiers import in_ci

SEED = 12
PANES = {
    "wide": {"size": (120, 40)},
    "narrow": {"size": (44, 24)},
    "older-tmux": {"size": (60, 24), "tmux_binary": SYSTEM_TMUX},
}


def wait_for_a_request(lab, before):
    lab.wait(lambda: any(r.main for r in lab.model.requests[before:]), "a request", START_TIMEOUT)
    wait_idle(lab)


def assert_exact_or_altered(lab, text):
    before = len(lab.model.requests)
    receipt = deliver(lab, text)
    wait_for_a_request(lab, before)
    got = CLAUDE_PASTE.sub(r"\1", lab.model.turns()[-1]).strip()
    assert (got != text) == receipt.altered, (ascii(text), ascii(got), receipt.detail)
    wait_empty(lab)


@in_ci("claude", "codex", "grok", "opencode")
def test_words_that_agents_and_terminals_measure_differently(lab):
    for text in (SENTENCES["bengali"], " ".join(WORDS), SENTENCES["marathi"]):
        assert_exact_or_altered(lab, text)
    assert_arrives(lab, token())


@pytest.mark.soak
@pytest.mark.parametrize("pane", PANES)
def test_sentences_mixed_with_emoji_and_code(name, pane):
    texts = list(mixtures(f"{SEED} {name} {pane}", 12))
    if pane == "wide":
        texts += [*WORDS, *SENTENCES.values()]
    with Lab(name, **PANES[pane]) as lab:
        for text in texts:
            assert_exact_or_altered(lab, text)
        assert_arrives(lab, " ".join(token() for _ in range(14)))
        assert_arrives(lab, token())


@pytest.mark.soak
@pytest.mark.parametrize("case", ["bengali", "half-width-katakana", "khmer"])
def test_debris_of_a_persons_message_holds_nothing_back(lab, case):
    before = len(lab.model.requests)
    lab.paste(f"{(word := token())} {SENTENCES[case]}")
    lab.wait_for(word)
    lab.settle()
    lab.keys("Enter")
    wait_for_a_request(lab, before)
    wait_empty(lab)
    assert_arrives(lab, " ".join("abcdefghijklmnopqrstuvw"))
    assert_exact_or_altered(lab, SENTENCES["arabic"])


@pytest.mark.soak
@pytest.mark.parametrize("name", ["claude", "codex", "pi"])
def test_a_sentence_is_queued_during_a_turn(lab):
    hold_turn(lab)
    text = f"{SENTENCES['bengali']} ⚠️"
    assert deliver(lab, text).outcome == "queued"
    lab.model.release()
    lab.wait(lambda: lab.model.times_received(text), "the queued message")
