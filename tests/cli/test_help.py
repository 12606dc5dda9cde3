"""Every `--help` has an example that works, and shows firstmate only to its users."""

import re
import shlex

import click
import pytest

from fm_deliver.cli import fm_send
from fm_deliver.cli.root import COMMANDS, root
from tools import reference

# click keeps the help option that a command's first context gives it, so these match the real ones.
CONTEXT = click.Context(root, **root.context_settings)
NAMED = {name: root.get_command(CONTEXT, name) for name in COMMANDS}
EVERY = NAMED | {"fm-deliver": root, "fm-send": fm_send.command}
CALL = re.compile(r"""\b(fm-deliver|fm-send) ((?:"[^"\n]*"|[^"|>#)\n])*)""")


@pytest.mark.parametrize("name", EVERY)
def test_help_has_an_example_that_parses(name):
    shown, parent = EVERY[name], CONTEXT if name in NAMED else None
    text = shown.get_help(click.Context(shown, parent, **shown.context_settings))
    examples = re.search(r"Examples?:\n(.*?)\n\n", text, re.DOTALL)
    calls = CALL.findall(examples[1])
    assert calls
    for program, line in calls:
        words = shlex.split(line)
        called = program if program == "fm-send" else words.pop(0)
        EVERY[called].make_context(called, words).close()
        assert called == name or name == "fm-deliver"


FIRSTMATES = ["decisions", "--inbox", "--resolve-key", "--task", "--reason-code"]


def helps():
    return "\n".join(
        text for name, text in reference.helps() if name not in ("decisions", "fm-send")
    )


def test_firstmate_is_shown_only_with_its_home(monkeypatch):
    monkeypatch.setenv("FM_HOME", "/any")
    shown = helps()
    assert [word for word in FIRSTMATES if f"\n  {word} " not in shown] == []
    monkeypatch.delenv("FM_HOME")
    assert re.findall("|".join([*FIRSTMATES, "firstmate", "FM_HOME"]), helps()) == []


def test_the_reference_is_the_same_in_any_environment(monkeypatch):
    monkeypatch.delenv("FM_HOME", raising=False)
    page = reference.commands()
    assert [word for word in FIRSTMATES if f"\n  {word} " not in page] == []


def test_each_command_is_summed_up_in_one_line():
    assert [name for name, each in NAMED.items() if len(each.get_short_help_str(200)) > 64] == []


def test_help_uses_the_readers_words():
    assert re.findall(r"\b(?:composer|mend|gravest)\w*", helps(), re.IGNORECASE) == []
