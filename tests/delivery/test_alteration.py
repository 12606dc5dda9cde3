"""What Claude Code keeps and removes is as a real one did."""

import pytest

from fm_deliver.delivery.message import alteration
from fm_deliver.plugin.installed import built_in_plugins
from fm_deliver.plugin.registry import Registry

HARNESSES = Registry(built_in_plugins()).harnesses
KEPT = [
    "plain",
    "API\u200cها",
    "نمی\u200cخواهم",
    "दुसर्\u200dया",
    "\u200fשלום main.py\u200e עכשיו",
    "ការ\u200bការ",
    "⚠️ 1️⃣ 🏳️\u200d🌈 👍🏽\u200d💻",
    "🏴\U000e0067\U000e0062\U000e0065\U000e006e\U000e0067\U000e007f",
]
CHANGED = {
    "a\u200cb": "removes U+200C",
    "да\u200cда": "removes U+200C",
    "→\ufe0f": "removes U+FE0F",
    "שלום\na\u200e b": "removes U+200E",
    "\u2067שלום\u2069": "removes U+2067, U+2069",
    "cafe\u0301": "joins accents to their letters (Unicode NFC)",
    "e\u0301\u00ad": "removes U+00AD and joins accents to their letters (Unicode NFC)",
}


@pytest.mark.parametrize("text", KEPT, ids=ascii)
def test_what_a_script_or_an_emoji_needs_is_kept(text):
    assert alteration(text, HARNESSES["claude"]) is None


@pytest.mark.parametrize("text", CHANGED, ids=ascii)
def test_a_change_is_named(text):
    assert alteration(text, HARNESSES["claude"]) == f"the agent {CHANGED[text]}"


@pytest.mark.parametrize("name", ["codex", "pi", "grok", "opencode", "kimi", "gemini"])
def test_the_other_agents_change_nothing(name):
    assert [text for text in (*KEPT, *CHANGED) if alteration(text, HARNESSES[name])] == []
