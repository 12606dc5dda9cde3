"""A message to a task: into its inbox or typed, and the decisions that it closes."""

import shlex
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Unpack

from msgspec.structs import replace

from fm_deliver.api import messages
from fm_deliver.api.setup import Setup
from fm_deliver.api.terms import terms_from
from fm_deliver.crew import decisions
from fm_deliver.crew.home import Home
from fm_deliver.crew.remote import Door
from fm_deliver.crew.seq_lock import holding_link
from fm_deliver.crew.targets import SECONDMATE
from fm_deliver.crew.tasks import Task, check_expected, check_unchanged, find_task
from fm_deliver.delivery.journal import checked_id, new_id
from fm_deliver.delivery.message import clean
from fm_deliver.delivery.send import receipt_for
from fm_deliver.model.errors import Error, InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import Receipt, ms_since

RANG = "Its doorbell rang."


def send(
    target: str,
    text: str | bytes,
    *,
    inbox: bool = False,
    resolve_keys: Sequence[str] = (),
    harness: str | None = None,
    id: str | None = None,
    sender: str | None = None,
    setup: Setup | None = None,
    **options: Unpack[messages.SendOptions],
) -> Receipt:
    """`fm_deliver.send`, in the home that `FM_HOME` names. A refusal is a receipt too.

    With `inbox`, the text becomes a record and the pane gets only the doorbell. The outcome is
    then `stored`, whatever happens to the doorbell, for which `wait` bounds the waiting.
    Each of `resolve_keys` has to be open, and is closed once the message is proven or stored.
    """
    started, given_id = time.monotonic(), id
    id = new_id() if id is None else id
    keys = list(dict.fromkeys([resolve_keys] if isinstance(resolve_keys, str) else resolve_keys))
    try:
        setup, home = setup or Setup(), Home.from_env()
        task = find_task(home, target) if home else None
        if home is None or task is None:
            if inbox or keys:
                raise _no_task(target, home)
            return messages.send(
                target, text, harness=harness, id=id, sender=sender, setup=setup, **options
            )
        _check(task, inbox, harness, options)
        checked_id(id)
        body = answer = clean(text)
        if sender is not None:
            from fm_deliver.api.signature import signed

            command = options.get("command", False)
            body = signed(text, sender, setup, command=command, remote=task.remote_host is not None)
        keys = _unanswered(setup, id, keys) if given_id and keys else keys
        if keys:
            decisions.require_open(home, task.id, keys)
        if inbox:
            terms_from(setup.config.send, wait=options.get("wait"))
            receipt = _post(setup, home, task, body, id, given_id is not None, options.get("wait"))
        else:
            _refuse_inbox_id(setup, given_id)
            receipt = messages.send(target, body, harness=harness, id=id, setup=setup, **options)
    except Error as error:
        return receipt_for(error, id, target, started)
    if keys and receipt.ok:
        receipt = _close(setup, home, task, keys, answer, receipt)
    return replace(receipt, elapsed_ms=ms_since(started))


def _no_task(target: str, home: Home | None) -> InputError:
    advice = f"{home.state} has no record of it" if home else "FM_HOME is not set"
    return InputError(
        Reason.BAD_TARGET, f"An inbox or a decision needs a task, and {target!r} is none: {advice}."
    )


def _check(task: Task, inbox: bool, harness: str | None, options: messages.SendOptions) -> None:
    if task.kind == "secondmate":
        raise InputError(Reason.UNSUPPORTED, SECONDMATE.format(task.id))
    check_expected(task)
    typed_only = {"harness": harness, **options, "wait": None}
    given = [name for name, value in typed_only.items() if value is not None and value is not False]
    if inbox and given:
        flag = given[0].replace("_", "-")
        raise InputError(Reason.BAD_ARGUMENT, f"--{flag} is for typed text. Drop it or --inbox.")


def _refuse_inbox_id(setup: Setup, id: str | None) -> None:
    if id and setup.journal.database.query("SELECT 1 FROM inbox_ids WHERE id = ?", id):
        detail = f"The id {id!r} was used for an inbox record. Choose another id."
        raise InputError(Reason.ID_CONFLICT, detail)


def _post(
    setup: Setup, home: Home, task: Task, text: str, id: str, repeatable: bool, wait: float | None
) -> Receipt:
    from fm_deliver.crew.sending_once import note

    door = Door(setup, home, task)
    receipt = Receipt(
        id=id,
        outcome="stored",
        reason=Reason.IN_INBOX,
        target=task.id,
        host=door.host,
        harness=task.harness,
        time=time.time(),
    )
    repeatable = repeatable or door.host is not None
    again = f"Repeat it only as `fm-deliver send --inbox --id {shlex.quote(id)}`."
    doubt = f"The record may have been written. {again if repeatable else 'Look in the inbox.'}"
    try:
        with holding_link(home.record_lock(task.id)):
            check_unchanged(home, task)
            posted = door.post(text, id if repeatable else None)
    except KeyboardInterrupt:
        if door.host:
            note(setup, id, door.key, text, None)
        return replace(receipt, outcome="unconfirmed", reason=Reason.INTERRUPTED, detail=doubt)
    except Error as error:
        if error.outcome != "unconfirmed":
            raise
        note(setup, id, door.key, text, None)
        detail = f"{error.detail} {again}"
        return replace(receipt, outcome="unconfirmed", reason=error.reason, detail=detail)
    note(setup, id, door.key, text, posted.record)
    detail = f"It is {posted.record} in the inbox of {task.id}: don't resend it."
    return replace(receipt, replayed=posted.replayed, detail=f"{detail} {_ring(setup, door, wait)}")


def _ring(setup: Setup, door: Door, wait: float | None) -> str:
    """Never raises: a failure now would invite a second record."""
    from fm_deliver.crew.doorbell import kept_out_by
    from fm_deliver.crew.doorbell_counts import Bell

    obstacle: Reason | None
    try:
        if door.oldest_unread() is None:
            return "It has been handled."
        rung = door.ring(wait)
        if rung.ok:
            obstacle, said = None, RANG
        else:
            obstacle, said = kept_out_by(rung), f"Its doorbell is {rung.outcome} ({rung.reason})."
    except (Exception, KeyboardInterrupt) as error:
        obstacle = error.reason if isinstance(error, Error) else Reason.INTERRUPTED
        said = f"Its doorbell may not have rung ({obstacle})."
    try:
        Bell(setup.journal, door.key).note_ring(obstacle)
    except Error as error:
        return f"{said} {error.detail}"
    return said if said == RANG else f"{said} `fm-deliver watch` rings again."


def _unanswered(setup: Setup, id: str, keys: list[str]) -> list[str]:
    """A repeated id must neither be refused for a key that it closed, nor close it anew."""
    rows = setup.journal.database.query("SELECT key FROM answers WHERE id = ?", id)
    return [key for key in keys if key not in {row["key"] for row in rows}]


def _close(
    setup: Setup, home: Home, task: Task, keys: list[str], answer: str, receipt: Receipt
) -> Receipt:
    try:
        decisions.close(home, task.id, keys, answer)
    except Error as error:
        return replace(receipt, outcome="unconfirmed", reason=error.reason, detail=error.detail)
    now = time.time()
    with suppress(Error), setup.journal.database.transaction() as connection:
        rows = [(receipt.id, key, now) for key in keys]
        connection.executemany("INSERT OR IGNORE INTO answers VALUES (?, ?, ?)", rows)
    return receipt
