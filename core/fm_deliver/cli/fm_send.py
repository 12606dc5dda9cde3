"""`fm-send`, with the arguments and exit codes of firstmate's `fm-send.sh`."""

import hashlib
import os
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial

import click

from fm_deliver.api.pane import attach
from fm_deliver.cli import options, output
from fm_deliver.cli.root import run
from fm_deliver.crew.addresses import Address, find_address
from fm_deliver.crew.doorbell import Door
from fm_deliver.crew.guards import refuse_gate_agent, steering
from fm_deliver.crew.home import Home, watcher_warning
from fm_deliver.crew.keys import press
from fm_deliver.crew.patience import outwait_turn
from fm_deliver.crew.scripts import predates_inbox
from fm_deliver.crew.secondmates import without_reply
from fm_deliver.crew.sending import doorbell_warning, send
from fm_deliver.crew.tasks import Task, find_task
from fm_deliver.model.errors import Error, InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import Receipt
from fm_deliver.model.request import clean
from fm_deliver.places.setup import Setup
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
    """Send text or a key to one of firstmate's tasks.

    It stands in for firstmate's fm-send.sh. FM_HOME must name firstmate's home.

    Text for a task id or fm-ID goes to that task's inbox. Slash commands, skill calls and text for
    a pane's address are typed instead. A slash command waits up to an hour for a running turn to
    end.

    --resolve-key also closes that decision, whether it is open or held.

    A secondmate is asked to reply, unless you give --fire-and-forget. Its ID is 16 lowercase hex
    digits. A message with that ID is sent at most once.

    \b
    Exit codes:
      0      it arrived, or it is in the inbox
      3      it may have arrived, or the caller is a gate agent; don't resend
      6      the task or decision belongs to the other supervision actor
      other  it failed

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
        return _exit_code(error, output.failure(error, json=False))
    finally:
        # Last, since firstmate's scripts report our first line as the cause of a failure.
        output.warn(watcher_warning())


def _exit_code(ended: Error | Receipt, usual: int) -> int:
    """A guard's code says that nothing was sent."""
    return usual if ended.outcome == "unconfirmed" else _GUARD_CODES.get(ended.reason, usual)


def _send(target: str, keys: list[str], delivery: str | None, rest: list[str]) -> int:
    with output.stated("Nothing was sent."):
        refuse_gate_agent()
        home = Home.from_env()
        if home is None:
            raise InputError(Reason.BAD_ARGUMENT, "FM_HOME is not set. Set it to firstmate's home.")
        setup, task = options.load_setup(), find_task(home, target)
        address = Address(target, task) if task else find_address(setup, home, target)
        if rest[0] == "--key":
            _press(setup, home, address, rest[1])
            return 0
        text = " ".join(rest)
        if delivery is not None:
            text = _without_reply(task, delivery, text)
        # Behind a secondmate's marker, a command is only chat.
        is_chat = task is not None and task.is_secondmate
        is_command = not is_chat and bool(_SLASH_COMMAND.match(text))
        is_text = is_chat or (task is not None and not (is_command or task.calls_a_skill(text)))
        inbox = is_text and not predates_inbox(home)
        if address.owner and not inbox:
            Door(setup, home, address.owner).check_gets_through(by_watcher=False)
    message = os.fsencode(text)
    send_it = partial(
        send,
        address.target,
        message,
        inbox=inbox,
        resolve_keys=keys,
        command=is_command,
        harness=address.owner.harness if address.owner and not task else None,
        id=_id_of(home, task, message, delivery) if task and is_text else None,
        setup=setup,
    )

    def attempt() -> Receipt:
        with output.stated("Nothing was sent."), _steering(home, address):
            return send_it()

    with heeding_signals(then_end=False):
        receipt = outwait_turn(setup, address.target, attempt, output.warn)
        if not receipt.ok:
            return _exit_code(receipt, output.receipt(receipt, json=False))
        output.warn(receipt.detail if receipt.altered else doorbell_warning(receipt))
    return 0


def _steering(home: Home, address: Address) -> AbstractContextManager[None]:
    """A lease also covers the address in its task's record."""
    return steering(home, address.owner.id) if address.owner else nullcontext()


def _press(setup: Setup, home: Home, address: Address, key: str) -> None:
    with _steering(home, address):
        if address.owner:
            output.warn(press(setup, home, address.owner, key))
        else:
            attach(address.target, setup=setup).key(key)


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
