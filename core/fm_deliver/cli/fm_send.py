"""`fm-send`, with the arguments and exit codes of firstmate's `fm-send.sh`."""

from fm_deliver.cli import ctrl_c  # noqa: F401  # isort: skip

import hashlib
import os
import re
from collections.abc import Sequence
from contextlib import nullcontext

import click

from fm_deliver.api.pane import attach
from fm_deliver.cli import options, output
from fm_deliver.cli.root import run
from fm_deliver.crew.guards import refuse_gate_agent, steering
from fm_deliver.crew.home import Home, watcher_warning
from fm_deliver.crew.secondmates import without_reply
from fm_deliver.crew.sending import doorbell_warning, send
from fm_deliver.crew.tasks import Task, find_task
from fm_deliver.model.errors import Error, InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.request import clean
from fm_deliver.places.waiting import heeding_signals

_SLASH_COMMAND = re.compile(r"/[^\s/]+(\s|\Z)")
_GUARD_CODES = {Reason.GATE_AGENT: 3, Reason.LEASED: 6, Reason.WRONG_ACTOR: 6}


@click.command(
    "fm-send",
    context_settings={"allow_interspersed_args": False, "help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="fm-deliver", message="%(package)s %(version)s")
@click.argument("target")
@click.argument(
    "words", metavar="[--resolve-key KEY... | --fire-and-forget ID] TEXT... | --key KEY", nargs=-1
)
def command(target: str, words: tuple[str, ...]) -> int:
    """Send text or a key to a task of the firstmate home that FM_HOME names.

    Text for a task id or fm-ID goes to its inbox. Slash commands, skill calls and text for an
    explicit address are typed. --resolve-key closes that open decision.

    A secondmate is asked for a reply, unless --fire-and-forget gives an ID of 16 lowercase hex
    digits. One ID is one message.

    Exit 0: confirmed, or recorded in the inbox. 3: unconfirmed, or refused to a gate agent; don't
    resend. 6: the task or decision belongs to the other supervision actor. Other: failed.

    \b
    Examples:
      fm-send t1 --resolve-key api Use REST.
      fm-send t1 --key Escape
    """
    keys, deliveries, rest = _split_off_options(words)
    if not rest or (rest[0] == "--key" and (keys or deliveries or len(rest) != 2)):
        raise click.UsageError("Give TEXT, or --key with one key and nothing else.")
    if len(deliveries) > 1 or (deliveries and keys):
        raise click.UsageError("Give --fire-and-forget once, and without --resolve-key.")
    try:
        return _send(target, keys, next(iter(deliveries), None), rest)
    except Error as error:
        code = output.failure(error, json=False)
        return _GUARD_CODES.get(error.reason, code)


def _send(target: str, keys: list[str], delivery: str | None, rest: list[str]) -> int:
    with output.stated("Nothing was sent."):
        refuse_gate_agent()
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
            with steering(home, task.id) if task else nullcontext():
                attach(target, setup=setup).key(rest[1])
            return 0
        text = " ".join(rest)
        if delivery is not None:
            text = _without_reply(task, delivery, text)
    # Behind a secondmate's marker, a command is only chat.
    is_chat = task is not None and task.is_secondmate
    is_command = not is_chat and bool(_SLASH_COMMAND.match(text))
    inbox = is_chat or (task is not None and not (is_command or task.calls_a_skill(text)))
    message = os.fsencode(text)
    id = _id_of(home, task, message, delivery) if task and inbox else None
    with heeding_signals(then_end=False):
        receipt = send(
            target, message, inbox=inbox, resolve_keys=keys, command=is_command, id=id, setup=setup
        )
        if not receipt.ok:
            code = output.receipt(receipt, json=False)
            return _GUARD_CODES.get(receipt.reason, code)
        output.warn(doorbell_warning(receipt))
    return 0


def main() -> None:
    run(command)


def _split_off_options(words: Sequence[str]) -> tuple[list[str], list[str], list[str]]:
    """Keys, fire-and-forget ids and the rest. Only leading words are options."""
    needs = {"--resolve-key": "a KEY", "--fire-and-forget": "an ID"}
    given: dict[str, list[str]] = {option: [] for option in needs}
    rest = list(words)
    while rest and rest[0].partition("=")[0] in needs:
        option, joined, value = rest.pop(0).partition("=")
        if not (joined or rest):
            raise click.UsageError(f"{option} needs {needs[option]}.")
        given[option].append(value if joined else rest.pop(0))
    return given["--resolve-key"], given["--fire-and-forget"], rest


def _without_reply(task: Task | None, delivery: str, text: str) -> str:
    if task is None or not task.is_secondmate:
        detail = "--fire-and-forget is only for a secondmate, named by its task id."
        raise InputError(Reason.BAD_TARGET, detail)
    return without_reply(delivery, clean(os.fsencode(text)))


def _id_of(home: Home, task: Task, message: bytes, delivery: str | None) -> str | None:
    """With `FM_SEND_IDEMPOTENT=1`, the same text for the same launch is one message."""
    if delivery is None and os.environ.get("FM_SEND_IDEMPOTENT") != "1":
        return None
    same = [delivery] if delivery else [task.fields.get("spawn_gen"), message]
    return hashlib.sha256(repr((home.state.resolve(), task.id, *same)).encode()).hexdigest()[:32]
