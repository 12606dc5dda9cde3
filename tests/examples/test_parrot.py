"""The harness that is only a TOML file, as pip installed it."""

import sys

import pytest

import fm_deliver
from fm_deliver.places.setup import Setup
from tests.support.needs import EXAMPLES, ROOT
from tests.support.waiting import until

pytestmark = pytest.mark.examples


@pytest.fixture
def parrot(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    with fm_deliver.spawn([sys.executable, ROOT / "examples/parrot/parrot.py"]) as pane:
        until(lambda: pane.read().composer == "empty", "the parrot's prompt")
        yield pane


def test_other_tests_do_not_see_the_examples():
    registry = Setup().registry
    assert "parrot" not in registry.harnesses
    assert "kitty" not in registry.backends


def test_the_package_holds_no_code():
    assert [path.name for path in (EXAMPLES / "fm_deliver_parrot").iterdir()] == ["parrot.toml"]


def test_messages_are_delivered(parrot):
    for text, words in (("Hello there, parrot.", 3), ("-n two; \\n 日本語", 4)):
        receipt = parrot.send(text)
        assert (receipt.outcome, receipt.harness) == ("delivered", "parrot"), receipt
        assert parrot.peek().count(f"Parrot heard {words} words.") == 1


def test_a_draft_is_kept(parrot):
    parrot.key(*"mine")
    until(lambda: "mine" in parrot.peek(), "the draft")
    assert parrot.send("hello", wait=0).reason == "draft"
    assert parrot.peek() == "» mine"


def test_the_tutorial_quotes_the_files():
    for page, path in (
        ("new-agent.md", "parrot/fm_deliver_parrot/parrot.toml"),
        ("writing-a-backend.md", "kitty/fm_deliver_kitty/__init__.py"),
    ):
        assert (ROOT / "examples" / path).read_text() in (ROOT / "docs" / page).read_text()
