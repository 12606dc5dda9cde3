"""What the model received, up to the rewriting that each agent does by itself."""

import re
import unicodedata
from contextlib import contextmanager

from tests.live.staging import token, wait_idle

EXPANDS_TABS = {"claude", "pi", "grok", "kimi"}
CLAUDE_PASTE = re.compile(r'<pasted_content id="\w+">\n(.*)\n</pasted_content id="\w+">', re.S)
# Long enough for a slow machine; a send that works doesn't wait.
PATIENT = {"wait": 90, "timeout": 40}


def as_rewritten(name, text):
    if name == "claude":
        text = unicodedata.normalize("NFC", CLAUDE_PASTE.sub(r"\1", text))
    if name in EXPANDS_TABS:
        text = text.replace("\t", "    ")
    return text.strip()


def history(lab):
    return [as_rewritten(lab.name, turn) for turn in lab.model.turns()]


def gained(lab, before):
    """The turns that are new. An agent may have dropped an interrupted one meanwhile."""
    turns = history(lab)
    for old in before:
        if old in turns:
            turns.remove(old)
    return turns


@contextmanager
def model_gains(lab, *texts):
    """What happens in the block must give the model these messages, whole, and no other."""
    before = history(lab)
    yield
    lab.wait(lambda: len(gained(lab, before)) >= len(texts), "the model to get the message")
    wait_idle(lab)
    assert gained(lab, before) == [as_rewritten(lab.name, text) for text in texts]


def deliver(lab, text):
    receipt = lab.send(text, **PATIENT)
    assert receipt.exit_code == 0, (receipt.outcome, receipt.reason)
    assert receipt.harness == lab.name
    return receipt


def assert_arrives(lab, text):
    with model_gains(lab, text):
        receipt = deliver(lab, text)
    assert not (receipt.altered and text.isascii()), receipt.detail


def assert_nothing_was_left(lab):
    """A person's next message reaches the model alone, so no text of ours was in the composer."""
    with model_gains(lab, line := f"by hand {token()}"):
        lab.submit(line)


def assert_refused(lab, exit_code, *reasons):
    """Send, be refused for one of the reasons, and return the text that must never arrive."""
    # An agent that has only just started may clear its screen and draw it again.
    lab.wait(lambda: lab.read().reason != "no_composer", "a screen that is drawn")
    receipt = lab.send(text := token(), wait=0.3)
    assert (receipt.exit_code, receipt.reason in reasons) == (exit_code, True), receipt
    assert text not in lab.screen()
    return text
