"""What can be checked of every example without running it."""

import ast
import re
import shlex
import tomllib
from contextlib import suppress
from itertools import takewhile

import click
import pytest

import fm_deliver
from fm_deliver.cli import fm_send
from fm_deliver.cli.root import root
from fm_deliver.model.config import Config
from fm_deliver.places.setup import Setup
from fm_deliver.plugin.files import read_config
from tests.docs.manual import PAGES, blocks, name, prose

OTHER_PROGRAMS_TABLES = {"project", "mcp_servers"}
_CALL = re.compile(
    r"""(?:^ *(?:\$ )?|[|&;] |[\w*]\) |\$\(|-- |if |until )(?=fm-(?:deliver|send) )"""
)


def calls(text):
    """The words of each call of our commands, up to the shell's next operator."""
    for line in text.replace("\\\n", " ").splitlines():
        for start in _CALL.finditer(line):
            words = shlex.shlex(line[start.end() :], posix=True, punctuation_chars=True)
            words.whitespace_split = True
            yield list(takewhile(lambda word: not re.fullmatch(r"[|&;<>()]+", word), words))


def parse(words):
    program, *rest = words
    with suppress(click.exceptions.Exit):  # --help and --version
        if program == "fm-send":
            fm_send.command.make_context(program, rest)
        else:
            context = root.make_context(program, list(rest))
            verb, command, arguments = root.resolve_command(context, rest)
            command.make_context(verb, arguments, context)


def test_a_wrong_line_would_be_caught():
    found = list(calls('x=$(fm-deliver sned %3) && fm-deliver wait %3 --until "so on" | cat'))
    assert found == [["fm-deliver", "sned", "%3"], ["fm-deliver", "wait", "%3", "--until", "so on"]]
    for words in found:
        with pytest.raises(click.UsageError):
            parse(words)


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_command_lines_parse(page):
    text = prose(page)
    shown = [block.code for block in blocks(page, "sh", "console", "text", "")]
    shown += re.findall(r"(?m)^(?:    .*\n)+", text)
    mentioned = re.findall(r"`(fm-(?:deliver|send) [^`]+)`", text)
    wrong = []
    for code in shown + mentioned:
        for words in calls(code.replace(r"\|", "|")):
            try:
                parse(words)
            except click.UsageError as error:
                if code in shown or not isinstance(error, click.MissingParameter):
                    wrong.append((words, error.format_message()))
    assert wrong == []


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_python_names_exist(page):
    code = "\n".join(ast.unparse(ast.parse(block.code)) for block in blocks(page, "python"))
    text = f"{code}\n{prose(page)}"
    assert set(re.findall(r"\bfm_deliver\.(\w+)\(", text)) <= set(fm_deliver.__all__)
    assert set(re.findall(r"\bpane\.(\w+)\(", text)) <= set(dir(fm_deliver.Pane))


@pytest.mark.parametrize(
    "block", [block for page in PAGES for block in blocks(page, "toml")], ids=lambda b: b.place
)
def test_toml_loads(block, config_folder):
    tables = set(tomllib.loads(block.code))
    assert tables
    if tables <= set(Config.__struct_fields__):
        (config_folder / "config.toml").write_text(block.code, encoding="utf-8")
        assert isinstance(read_config(config_folder), Config)
    elif not tables & OTHER_PROGRAMS_TABLES:
        named = re.match(r"# .*/harnesses/(\w+)\.toml", block.code)
        harness = named[1] if named else "example" if "title" in tables else "practice"
        (config_folder / f"harnesses/{harness}.toml").write_text(block.code, encoding="utf-8")
        assert Setup().registry.harness(harness).name == harness
