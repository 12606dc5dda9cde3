"""A message never advises a flag that its reader doesn't have."""

import ast
import re
from pathlib import Path

import click
import pytest

import fm_deliver
from fm_deliver.cli import fm_send
from fm_deliver.cli.root import COMMANDS, root
from fm_deliver.model.hints import HINTS, with_hint
from fm_deliver.model.reasons import Reason
from tests.support.command import run
from tests.support.needs import ROOT
from tests.support.sentences import sentences

CORE = Path(fm_deliver.__file__).parent
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
QUOTED_CALL = re.compile(r"`(?:fm-deliver )?((?:queue )?[a-z-]+) ([^`]*)`")
SHARED = {
    "cli/list_table.py": ["list"],
    "cli/options.py": ["send", "ask"],
    "cli/fm_send.py": ["fm-send"],
    "serving/looking.py": ["mcp"],
    "serving/menu.py": ["mcp"],
    "serving/tool.py": ["mcp"],
}
"""The commands whose users read a file's sentences, beside those that `COMMANDS` puts there."""


def flags_by_command():
    context = click.Context(root, **root.context_settings)
    commands = {name: root.get_command(context, name) for name in COMMANDS}
    commands |= {f"queue {name}": each for name, each in commands["queue"].commands.items()}
    found = {
        name: {"--help", *(flag for each in command.params for flag in each.opts)}
        for name, command in commands.items()
    }
    own = " ".join(each.metavar or "" for each in fm_send.command.params)
    return found | {"fm-send": {*FLAG.findall(own), "--fire-and-forget"}}


FLAGS = flags_by_command()


def strays(node, commands):
    """The flags that are named, and that the command in question lacks."""
    readers = [FLAGS[name] for name in commands]
    for text in sentences(node):
        for call in QUOTED_CALL.finditer(text):
            if call[1] in FLAGS:
                text = text.replace(call[0], "")
                yield from ((flag, call[0]) for flag in {*FLAG.findall(call[2])} - FLAGS[call[1]])
        known = set.intersection(*readers) if readers else {"--help"}
        yield from ((flag, text) for flag in {*FLAG.findall(text)} - known)


def strays_in(path):
    place = path.relative_to(CORE).as_posix() if path.is_relative_to(CORE) else ""
    here = [name for name, module in COMMANDS.items() if place == f"cli/{module}.py"]
    for node in ast.parse(path.read_text(encoding="utf-8")).body:
        name = getattr(node, "name", "").removesuffix("_command")
        own = [each for each in (name, f"queue {name}") if here and each in FLAGS]
        if own:
            yield from strays(node, own[-1:] if here == ["queue"] else own[:1])
        else:  # A helper may serve any one of its file's commands.
            choices = [[each] for each in here] or [SHARED.get(place, [])]
            yield from min((list(strays(node, each)) for each in choices), key=len)


def test_every_flag_in_a_message_exists_where_the_message_is_shown():
    """Outside a command's own code, quote the command with the flag, or add to `HINTS`."""
    folders = (CORE, ROOT / "backends", ROOT / "harnesses")
    paths = [path for folder in folders for path in folder.rglob("*.py")]
    paths = [path for path in paths if "--" in path.read_text(encoding="utf-8")]
    assert [(path.name, *stray) for path in paths for stray in strays_in(path)] == []


@pytest.mark.parametrize(
    ("source", "commands", "flags"),
    [
        ('x = f"{a} is busy. Raise --wait."', [], ["--wait"]),
        ('x = "Raise --wait."', ["send"], []),
        ('x = "Or pass --command."', ["send", "ask"], ["--command"]),
        ('x = "Run `fm-deliver queue add --durable` now."', ["send"], ["--durable"]),
        ('x = "Run `fm-deliver send --durable` now."', [], []),
    ],
)
def test_the_search_finds_a_stray_flag(source, commands, flags):
    assert [flag for flag, _ in strays(ast.parse(source), commands)] == flags


def test_each_hint_is_for_an_option_that_some_command_has():
    assert {f"--{option}" for option, _ in HINTS.values()} <= FLAGS["send"]


def test_no_hint_invites_a_repeat_of_what_may_have_arrived():
    assert with_hint("Late.", "unconfirmed", Reason.TIMED_OUT, {"timeout": "--timeout"}) == "Late."


def test_only_a_command_with_the_flag_advises_it(tmux_target, config_folder):
    (config_folder / "harnesses").mkdir(exist_ok=True)
    (config_folder / "harnesses/practice.toml").write_text('commands.names = ["quit"]')
    sent, asked = (run(command, tmux_target, "/quit") for command in ("send", "ask"))
    assert "unsafe_text" in sent.stderr
    assert "unsafe_text" in asked.stderr
    assert FLAG.findall(sent.stderr) == ["--command"]
    assert FLAG.findall(asked.stderr) == []
