"""Every `--help` shows an example, and the example is one that the command line accepts."""

import re
import shlex

import click
import pytest

from fm_deliver.cli import fm_send
from fm_deliver.cli.root import COMMANDS, root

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
