"""The command group, and the one place where errors become exit codes."""

from fm_deliver.cli import ctrl_c  # isort: skip

import os
import signal
import sys
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

import click

from fm_deliver.cli import output
from fm_deliver.model.errors import Error
from fm_deliver.model.reasons import Reason

COMMANDS = {
    "send": "send",
    "state": "screens",
    "peek": "screens",
    "list": "list",
    "focus": "focus",
    "classify": "captures",
    "key": "steering",
    "wait": "ask",
    "ask": "ask",
    "reply": "transcript",
    "transcript": "transcript",
    "queue": "queue",
    "answer": "steering",
    "launch": "launch",
    "name": "launch",
    "interrupt": "steering",
    "exit": "steering",
    "relaunch": "launch",
    "remove": "remove",
    "log": "receipts",
    "resolve": "receipts",
    "cancel": "receipts",
    "watch": "watch",
    "events": "watch",
    "when": "watch",
    "decisions": "decisions",
    "mcp": "installation",
    "completion": "installation",
    "record": "captures",
    "doctor": "installation",
    "plugins": "installation",
    "demo": "installation",
}
"""The module that has `NAME_command`, in the order of the help."""
COMPLETE_VAR = "_FM_DELIVER_COMPLETE"
_BAD_SYNTAX = 2
_PRINTED_BY_CLICK = {"-h", "--help", "--version"}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = import_module(f"fm_deliver.cli.{COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return command


@click.group("fm-deliver", cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="fm-deliver", message="%(package)s %(version)s")
def root() -> None:
    """Say something to a coding agent in a terminal pane, and know that it arrived.

    \b
    Exit codes:
      0  done, and proven
      1  failed: nothing was sent, and trying again won't help
      2  wrong argument syntax
      3  unconfirmed: something was typed; don't resend, `resolve` it
      4  deferred: nothing was sent; try again later

    \b
    Example:
      fm-deliver send %3 "Run the tests."
    """


def run(command: click.Command) -> NoReturn:
    """A command's callback returns its exit code, or None for 0."""
    output.prepare()
    if COMPLETE_VAR in os.environ:
        import_module("fm_deliver.cli.installation")  # It registers our way with bash.
    try:
        code = command.main(prog_name=command.name, standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        with suppress(OSError):
            error.show()
        code = _BAD_SYNTAX
    except click.UsageError as error:
        path = error.ctx.command_path if error.ctx else command.name
        detail = f"{error.format_message()} See `{path} --help`."
        output.failure(Error(Reason.BAD_ARGUMENT, detail), _wants_json())
        code = _BAD_SYNTAX
    except Error as error:
        code = output.failure(error, _wants_json())
    except (click.Abort, KeyboardInterrupt):
        ctrl_c.die()
        code = 128 + signal.SIGINT
    except OSError as error:
        if not _PRINTED_BY_CLICK.intersection(_option_words()):
            raise
        code = output.failure(output.unwritable(error), json=False)
    sys.exit(code)


def _wants_json() -> bool:
    return "--json" in _option_words()


def _option_words() -> list[str]:
    words = sys.argv[1:]
    return words[: words.index("--")] if "--" in words else words
