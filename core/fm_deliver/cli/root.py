"""The command group, and the one place where errors become exit codes."""

import os
import signal
import sys
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

import click

from fm_deliver.cli import ctrl_c, output
from fm_deliver.cli.sections import FIRSTMATE, is_shown
from fm_deliver.model.errors import Error
from fm_deliver.model.reasons import Reason

SECTIONS = {
    "Everyday": {
        "list": "list",
        "send": "send",
        "ask": "ask",
        "queue": "queue",
        "answer": "steering",
        "wait": "ask",
    },
    "Look at an agent": {
        "state": "screens",
        "peek": "screens",
        "reply": "transcript",
        "transcript": "transcript",
        "focus": "focus",
    },
    "Start and stop agents": {
        "launch": "launch",
        "name": "launch",
        "interrupt": "steering",
        "relaunch": "launch",
        "exit": "steering",
        "remove": "remove",
    },
    "Follow up on a message": {
        "log": "receipts",
        "resolve": "receipts",
        "cancel": "receipts",
    },
    "Automate": {
        "watch": "watch",
        "events": "watch",
        "when": "watch",
        "hook": "hook",
        "mcp": "installation",
    },
    FIRSTMATE: {
        "decisions": "decisions",
    },
    "Set up and troubleshoot": {
        "demo": "installation",
        "doctor": "installation",
        "completion": "installation",
        "plugins": "installation",
        "key": "steering",
        "record": "captures",
        "classify": "captures",
    },
}
"""Under each heading of the help: its commands, and the module that has `NAME_command`."""
COMMANDS = {name: module for section in SECTIONS.values() for name, module in section.items()}
_EXIT_CODES = """\b
Exit codes:
  0  done: it worked, and that was checked
  1  failed: nothing was sent, and trying again won't help
  2  the arguments are wrong
  3  unconfirmed: it may have arrived; don't resend it, `resolve` it
  4  deferred: nothing was sent; try again later

An option that takes SECONDS also takes 30s, 5m or 8h.

Run `fm-deliver COMMAND --help` for a command's options and examples."""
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

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for heading in filter(is_shown, SECTIONS):
            rows = [
                (name.ljust(width), command.get_short_help_str(limit=sys.maxsize))
                for name in SECTIONS[heading]
                if (command := self.get_command(ctx, name))
            ]
            with formatter.section(heading):
                formatter.write_dl(rows)
        click.Command.format_options(self, ctx, formatter)


@click.group(
    "fm-deliver",
    cls=_LazyGroup,
    epilog=_EXIT_CODES,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="fm-deliver", message="%(package)s %(version)s")
def root() -> None:
    """Say something to a coding agent in a terminal pane, and know that it arrived.

    Most commands take a TARGET, which says which agent you mean. Use a pane or a name that `list`
    shows, such as %3 or api. The agent's folder works too, such as ./shop.

    \b
    Examples:
      fm-deliver list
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
        code = error.exit_code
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
