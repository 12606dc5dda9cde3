"""`fm-send`, with the arguments and exit codes of firstmate's `fm-send.sh`."""

from fm_deliver.cli import ctrl_c  # noqa: F401  # isort: skip

import hashlib
import os
import re
from collections.abc import Sequence

import click

from fm_deliver.api.pane import attach
from fm_deliver.cli import options, output
from fm_deliver.cli.root import run
from fm_deliver.crew.home import Home, watcher_warning
from fm_deliver.crew.sending import doorbell_warning, send
from fm_deliver.crew.tasks import Task, find_task
from fm_deliver.model.errors import InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.places.waiting import heeding_signals

_SLASH_COMMAND = re.compile(r"/[^\s/]+(\s|\Z)")


@click.command(
    "fm-send",
    context_settings={"allow_interspersed_args": False, "help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="fm-deliver", message="%(package)s %(version)s")
@click.argument("target")
@click.argument("words", metavar="[--resolve-key KEY]... TEXT... | --key KEY", nargs=-1)
def command(target: str, words: tuple[str, ...]) -> int:
    """Send text or a key to a task of the firstmate home that FM_HOME names.

    Text for a task id or fm-ID goes to its inbox. Slash commands, skill calls and text for an
    explicit address are typed. --resolve-key closes that open decision.

    Exit 0: confirmed, or recorded in the inbox. 3: unconfirmed, don't resend. Other: failed.

    \b
    Examples:
      fm-send t1 --resolve-key api Use REST.
      fm-send t1 --key Escape
    """
    keys, rest = _split_off_keys(words)
    if not rest or (rest[0] == "--key" and (keys or len(rest) != 2)):
        raise click.UsageError("Give TEXT, or --key with one key and nothing else.")
    if rest[0].partition("=")[0] == "--fire-and-forget":
        raise click.UsageError("--fire-and-forget needs firstmate's own fm-send.sh.")
    with output.stated("Nothing was sent."):
        home = Home.from_env()
        if home is None:
            raise InputError(Reason.BAD_ARGUMENT, "Set FM_HOME to firstmate's home.")
        task = find_task(home, target)
        if task is None and ":" not in target and not target.startswith("%"):
            raise InputError(
                Reason.NO_PANE,
                f"{home.state} has no task {target!r}. "
                "Give a task id, fm-ID or an explicit address.",
            )
        output.warn(watcher_warning())
        setup = options.load_setup()
        if rest[0] == "--key":
            attach(target, setup=setup).key(rest[1])
            return 0
    text = " ".join(rest)
    is_command = bool(_SLASH_COMMAND.match(text))
    inbox = task is not None and not (is_command or task.calls_a_skill(text))
    message = os.fsencode(text)
    id = _id_of(home, task, message) if task and inbox else None
    with heeding_signals(then_end=False):
        receipt = send(
            target, message, inbox=inbox, resolve_keys=keys, command=is_command, id=id, setup=setup
        )
        if not receipt.ok:
            return output.receipt(receipt, json=False)
        output.warn(doorbell_warning(receipt))
    return 0


def main() -> None:
    run(command)


def _split_off_keys(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """Only leading words are options: the text may hold anything."""
    keys, rest = [], list(words)
    while rest and rest[0].partition("=")[0] == "--resolve-key":
        _, joined, key = rest.pop(0).partition("=")
        if not (joined or rest):
            raise click.UsageError("--resolve-key needs a KEY.")
        keys.append(key if joined else rest.pop(0))
    return keys, rest


def _id_of(home: Home, task: Task, message: bytes) -> str | None:
    """With `FM_SEND_IDEMPOTENT=1`, the same text for the same launch is one message."""
    if os.environ.get("FM_SEND_IDEMPOTENT") != "1":
        return None
    launch = (home.state.resolve(), task.id, task.fields.get("spawn_gen"), message)
    return hashlib.sha256(repr(launch).encode()).hexdigest()[:32]
