"""Writes the generated pages of the manual: python -m tools.reference"""

import os
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

import click

import fm_deliver
from fm_deliver.cli.root import root
from fm_deliver.model.config import Config
from fm_deliver.model.harness import Harness
from fm_deliver.model.receipt import EXIT_CODES
from tools import python_names, support_table
from tools.key_tables import sections
from tools.markdown import attribute_docs, page, table

FOLDER = Path(__file__).parents[1] / "docs/reference"

OUTCOMES = {
    "delivered": "The message is in the conversation.",
    "queued": "It is in the agent's own queue.",
    "stored": "It is on disk, for `watch` or in a task's inbox.",
    "done": "A command that sends no message succeeded, or had nothing to do.",
    "failed": "Nothing was sent, and no text is left in the pane. Trying again won't help.",
    "unconfirmed": "It may or may not have arrived. Don't resend it: run `fm-deliver resolve ID`.",
    "deferred": "Nothing was sent, and no text is left in the pane. Try again later.",
}


def helps() -> Iterator[tuple[str, str]]:
    top = click.Context(root, info_name="fm-deliver", terminal_width=100, **root.context_settings)
    yield "fm-deliver", top.get_help()
    for name in root.list_commands(top):
        command = root.get_command(top, name)
        assert command is not None
        context = click.Context(command, top, name, **command.context_settings)
        yield name, context.get_help()
        for word, inner in command.commands.items() if isinstance(command, click.Group) else ():
            yield f"{name} {word}", click.Context(inner, context, word).get_help()
    other = import_module("fm_deliver.cli.fm_send").command
    context = click.Context(other, None, other.name, terminal_width=100, **other.context_settings)
    yield other.name, context.get_help()


def commands() -> str:
    with patch.dict(os.environ, FM_HOME="any"):
        found = dict(helps())
    return page(
        "Commands",
        "This is each command's `--help`. [Scripts](../scripts.md) explains targets and output.\n"
        '`--help` shows the parts headed "With firstmate" only when `FM_HOME` is set.',
        ", ".join(f"[`{name}`](#{name.replace(' ', '-')})" for name in found),
        *(f"## {name}\n\n```text\n{text}\n```" for name, text in found.items()),
    )


def codes() -> str:
    exits = [(str(code), f"`{name}`", OUTCOMES[name]) for name, code in EXIT_CODES.items()]
    exits += [("0", "`done`", OUTCOMES["done"]), ("2", "", "The arguments' syntax is wrong.")]
    docs = attribute_docs(fm_deliver.Reason)
    reasons = sorted((f"`{reason}`", docs[reason.name]) for reason in fm_deliver.Reason)
    return page(
        "Exit and reason codes",
        "## Exit codes",
        table(("Exit", "`outcome`", "Means"), sorted(exits, key=lambda row: row[0])),
        "For several targets, the exit code is the first of 3, 1, 4 and 0 that occurred. An\n"
        "[`ask`](turns.md#ask) whose message went in and whose reply didn't come is 3.",
        "The table speaks of messages. For the codes of other commands, see their own pages in\n"
        "[the manual](../README.md).",
        "## Reasons",
        "`reason` says why a reading, a receipt or a result is what it is. One reason can come\n"
        "with several outcomes, so decide by the outcome whether to send again.",
        table(("`reason`", "Means"), reasons),
    )


def harness_keys() -> str:
    return page(
        "Harness keys",
        "[Add a new agent](../new-agent.md) shows these in use. *Composer* is the agent's input\n"
        "box, and a *chip* is the label that it shows in place of a long paste.\n"
        "An unknown key is an error.\n"
        "A pattern is a Python regular expression in which `^` and `$` match at every row.",
        *sections(Harness),
    )


def config_keys() -> str:
    return page(
        "Config keys",
        "The file is `$XDG_CONFIG_HOME/fm-deliver/config.toml`, by default under `~/.config`. It\n"
        "is optional, and an unknown key is an error. Times are in seconds, except `keep_days`.",
        *sections(Config),
    )


PAGES = {
    FOLDER / "commands.md": commands,
    FOLDER / "codes.md": codes,
    FOLDER / "harness-keys.md": harness_keys,
    FOLDER / "config-keys.md": config_keys,
    FOLDER / "python-names.md": python_names.render,
    support_table.PAGE: support_table.render,
}

if __name__ == "__main__":
    for path, render in PAGES.items():
        path.write_text(render(), encoding="utf-8")
