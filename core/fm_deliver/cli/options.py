"""What several commands share."""

import os
import select
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

import click

from fm_deliver import api, fleet
from fm_deliver.api.pane import Pane
from fm_deliver.cli import output
from fm_deliver.cli.sections import SectionedCommand
from fm_deliver.model.delivery_rules import MAX_MESSAGE_BYTES
from fm_deliver.model.durations import seconds_in
from fm_deliver.model.errors import Error, InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import EVERYONE, Receipt
from fm_deliver.places.find import find
from fm_deliver.places.setup import Setup, skipped_plugins
from fm_deliver.plugin.files import read_bytes

Callback = TypeVar("Callback", bound=Callable[..., object])
file = click.option("--file", metavar="FILE", help="Read the text from this file. `-` means stdin.")


def _seconds(text: str) -> float:
    with suppress(ValueError):
        return float(text)
    if (seconds := seconds_in(text)) is None:
        raise click.BadParameter(
            f"{text!r} is not a length of time. Give seconds, or 30s, 5m or 8h."
        )
    return seconds


SECONDS = click.types.FuncParamType(_seconds)


def complete_target(ctx: click.Context, param: click.Parameter, start: str) -> list[str]:
    """A Tab opens no connection, so another host's targets are not offered."""
    is_text = param.name == "target" and (ctx.params.get("to") or ctx.params.get("all"))
    try:
        return (
            [] if ctx.params.get("host") or is_text else fleet.listing.target_words(Setup(), start)
        )
    except Error:
        return []


def complete_harness(ctx: click.Context, param: click.Parameter, start: str) -> list[str]:
    try:
        return sorted(name for name in Setup().registry.harnesses if name.startswith(start))
    except Error:
        return []


json = click.option(
    "--json", is_flag=True, help="Print one JSON object per line, for failures too."
)


harness = click.option(
    "--harness",
    metavar="NAME",
    help="The kind of agent in the pane. Needed only if it isn't recognised.",
    shell_complete=complete_harness,
)


host = click.option("--host", metavar="HOST", help="Do it on another machine, over ssh.")


explain = click.option("--explain", is_flag=True, help="Also show how the screen was read.")


wait = click.option(
    "--wait",
    type=SECONDS,
    metavar="SECONDS",
    help="How long to wait until it is safe to type. Default: 10.",
)


past_draft = click.option(
    "--past-draft",
    is_flag=True,
    help="Send even though someone has left a draft in the input box. The draft is kept. It "
    "works only once they have stopped typing, and only with agents that can keep a draft.",
)

sender = click.option(
    "--from",
    "sender",
    metavar="NAME",
    help="Sign it with this name, and tell the agent how to reply.",
)

timeout = click.option(
    "--timeout",
    type=SECONDS,
    metavar="SECONDS",
    help="How long to wait for the text to show, and then for proof that it arrived. Default: 15.",
)


def target(callback: Callback) -> Callback:
    return click.argument("target", shell_complete=complete_target)(harness(callback))


def only(callback: Callback) -> Callback:
    callback = click.option(
        "--only-activity",
        type=click.Choice(["idle", "busy", "blocked", "unknown"]),
        multiple=True,
        help="Only agents that are in this state now.",
    )(callback)
    callback = click.option(
        "--only-name",
        metavar="GLOB",
        multiple=True,
        help="Only agents whose name matches, as in 'api-*'.",
    )(callback)
    return click.option(
        "--only-harness",
        metavar="NAME",
        multiple=True,
        help="Only agents of this kind.",
        shell_complete=complete_harness,
    )(callback)


def audience(callback: Callback) -> Callback:
    """For a `MessageCommand`."""
    callback = click.option(
        "--all", is_flag=True, help="Use every agent in place of TARGET. Your own pane is left out."
    )(only(callback))
    return click.option(
        "--to",
        metavar="TARGET",
        multiple=True,
        help="Use this agent in place of TARGET. Repeat it for several.",
        shell_complete=complete_target,
    )(callback)


class MessageCommand(SectionedCommand):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """`send %1 run git add --all` must not become a broadcast."""
        rest = super().parse_args(ctx, list(args))
        named = len(ctx.params["to"] or ()) + bool(ctx.params["all"])
        if named and ctx.params["words"]:
            parser = self.make_parser(ctx)
            parser.allow_interspersed_args = False
            leading = parser.parse_args(args)[2]
            late = sum(option.name in ("to", "all") for option in leading) < named
            if late and not ctx.resilient_parsing:
                raise click.UsageError(
                    "--all and --to go before the text, in place of TARGET, so nothing was sent. "
                    "If they are part of the text, put `--` before it.",
                    ctx,
                )
        return rest


def addressed(
    target: str | None, words: tuple[str, ...], *, several: bool, narrowed: bool
) -> tuple[str, tuple[str, ...]]:
    """The target and the text. With --to or --all, the first word belongs to the text."""
    if several:
        return EVERYONE, words if target is None else (target, *words)
    if narrowed:
        raise click.UsageError("Filters such as --only-name need --all or --to.")
    if target is None:
        raise click.UsageError("Missing argument 'TARGET'. Give one, or --to or --all.")
    return target, words


def pane(target: str, harness: str | None, host: str | None) -> Pane:
    """On another host the target is found along with the verb, which saves a request."""
    return Pane(find(load_setup(), target, harness, host))


def load_setup() -> Setup:
    """Also names, as the command ends, each plugin that had to be skipped."""
    setup = Setup()

    def name_skipped_plugins() -> None:
        for problem in skipped_plugins(setup):
            output.tell(f"Skipped the plugin {problem.plugin}: {problem.detail}")

    click.get_current_context().call_on_close(name_skipped_plugins)
    return setup


def warn_if_unwatched(receipt: Receipt, setup: Setup) -> None:
    host = receipt.host
    with suppress(Error):
        if receipt.outcome == "stored" and not api.receipts.watched(host=host, setup=setup):
            where, there = ("", "") if host is None else (f" on {host}", " there")
            advice = f"Start `fm-deliver watch`{there}."
            output.tell(
                f"No watch is running{where}, so the message won't be delivered yet. {advice}"
            )


def gather(words: Sequence[str], file: str | None) -> bytes:
    try:
        return _gather(words, file)
    except KeyboardInterrupt:
        raise Error(Reason.INTERRUPTED, "Interrupted.") from None


def _gather(words: Sequence[str], file: str | None) -> bytes:
    """Reads one byte past the limit, so that an endless source is refused as too large."""
    if file is not None and words:
        raise click.UsageError("Give TEXT or --file, not both.")
    if file == "-" or list(words) == ["-"]:
        return _read_to_end(sys.stdin.fileno(), MAX_MESSAGE_BYTES + 1) if sys.stdin else b""
    if file is not None:
        return read_bytes(file, MAX_MESSAGE_BYTES + 1)
    return os.fsencode(" ".join(words))


def _read_to_end(descriptor: int, limit: int) -> bytes:
    """A parent may have made stdin non-blocking, where `read` takes a pause for the end."""
    data = bytearray()
    while len(data) < limit:
        try:
            chunk = os.read(descriptor, limit - len(data))
        except BlockingIOError:
            select.select([descriptor], [], [])
            continue
        except OSError as error:
            detail = f"Can't read stdin: {error.strerror}. Give TEXT or --file."
            raise InputError(Reason.BAD_FILE, detail) from error
        if not chunk:
            break
        data += chunk
    return bytes(data)
