import re
import shlex
from importlib.resources import files

import click
import pytest

from fm_deliver.cli.root import root
from fm_deliver.model.receipt import EXIT_CODES

SKILL = files("fm_deliver.serving").joinpath("SKILL.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("line", re.findall(r"^fm-deliver .*", SKILL, re.M))
def test_its_commands_parse(line):
    _, name, *words = shlex.split(line)
    top = click.Context(root, **root.context_settings)
    command = root.get_command(top, name)
    if isinstance(command, click.Group):
        command = command.commands[words.pop(0)]
    assert command.make_context(name, words, top).args == []


def test_its_exit_codes_are_the_real_ones():
    rows = re.findall(r"^\| (\d) \|(.*?)\|", SKILL, re.M)
    taught = {word: int(code) for code, words in rows for word in re.findall(r"`(\w+)`", words)}
    assert taught == EXIT_CODES
