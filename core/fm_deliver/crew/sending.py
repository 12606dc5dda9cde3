"""A message to a task: into its inbox or typed, and the decisions that it closes."""

import os
import shlex
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Unpack

from msgspec.structs import asdict, replace

from fm_deliver.api import pane as api
from fm_deliver.crew import decisions
from fm_deliver.crew.doorbell import UNREADABLE, Door, kept_out_by
from fm_deliver.crew.guards import check_may_answer, steering
from fm_deliver.crew.home import Home
from fm_deliver.crew.inbox import Posted
from fm_deliver.crew.locks import holding_link
from fm_deliver.crew.secondmates import Untracked, delivery_lead, send_marked
from fm_deliver.crew.tasks import Task, check_expected, check_unchanged, find_task
from fm_deliver.journal import inboxes
from fm_deliver.journal.messages import id_conflict
from fm_deliver.model.errors import Error, InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import Receipt, ms_since, receipt_for
from fm_deliver.model.request import Request, SendOptions, limits, new_id, request_for
from fm_deliver.places.setup import Setup
from fm_deliver.places.waiting import heeding_signals, stop_if_called_off
from fm_deliver.sending.signature import signed


class Unrung(Receipt, frozen=True, kw_only=True):
    """Of a record whose doorbell is not known to have rung."""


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
    **options: Unpack[SendOptions],
) -> Receipt:
    """`fm_deliver.send`, in the home that `FM_HOME` names. A refusal is a receipt too.

    With `inbox`, the text becomes a record and the pane gets only the doorbell. The outcome is
    then `stored`, whatever happens to the doorbell, for which `wait` bounds the waiting.
    Text for a secondmate is marked, and gets a pending reply.
    Each of `resolve_keys` has to be open, and is closed once the message is proven or stored.
    """
    started, given_id = time.monotonic(), id
    id = new_id() if id is None else id
    keys = list(dict.fromkeys([resolve_keys] if isinstance(resolve_keys, str) else resolve_keys))
    typed = partial(api.send, target, text, harness=harness, id=id, sender=sender, **options)
    with heeding_signals(), ExitStack() as held:
        try:
            setup, home = setup or Setup(), Home.from_env()
            task = find_task(home, target) if home else None
            if home is None or task is None:
                if inbox or keys:
                    raise _no_task(target, home)
                return typed(setup=setup)
            held.enter_context(steering(home, task.id))
            _check(task, inbox, harness, options)
            request = request_for(text, id)
            if given_id and keys:
                # A repeated id must neither be refused for a key that it closed, nor close it anew.
                keys = [key for key in keys if key not in inboxes.answered(setup.journal, id)]
            holds = decisions.require_open(home, task.id, keys)
            if keys:
                check_may_answer(home, task.id, keys)
            if inbox:
                wait = options.get("wait")
                limits(setup.config.send, wait=wait)
                far = task.remote_host is not None
                body = request if sender is None else signed(request, sender, setup, remote=far)
                post = partial(_post, setup, home, task, body, wait, far or bool(given_id))
                if task.is_secondmate:
                    receipt = send_marked(home, task.id, body.text, id, post)
                else:
                    receipt = post(body.text)
            elif given_id and inboxes.has_inbox_id(setup.journal, id):
                raise id_conflict(id, "an inbox record")
            else:
                receipt = typed(setup=setup)
        except Error as error:
            return receipt_for(error, id, target, started)
        if keys and receipt.ok:
            receipt = _close(setup, home, task, keys, holds, request.text, receipt)
    return replace(receipt, elapsed_ms=ms_since(started))


def _no_task(target: str, home: Home | None) -> InputError:
    advice = f"{home.state} has no record of it" if home else "FM_HOME is not set"
    return InputError(
        Reason.BAD_TARGET,
        f"An inbox or a decision needs a task, and {target!r} is not one: {advice}.",
    )


def _check(task: Task, inbox: bool, harness: str | None, options: SendOptions) -> None:
    check_expected(task)
    typed_only = {"harness": harness, **options, "wait": None}
    given = [name for name, value in typed_only.items() if value is not None and value is not False]
    if inbox and given:
        flag = given[0].replace("_", "-")
        detail = f"`fm-deliver send --{flag}` is for typed text, not for the inbox. Choose one."
        raise InputError(Reason.BAD_ARGUMENT, detail)


def _post(
    setup: Setup,
    home: Home,
    task: Task,
    request: Request,
    wait: float | None,
    repeatable: bool,
    text: str,
) -> Receipt:
    door = Door(setup, home, task)
    note = partial(inboxes.note_record, setup.journal, request.id, door.key, request.digest)
    receipt = Receipt(
        id=request.id,
        outcome="stored",
        reason=Reason.IN_INBOX,
        target=task.id,
        host=door.host,
        harness=task.harness,
        time=time.time(),
    )
    try:
        with holding_link(home.record_lock(task.id)):
            check_unchanged(home, task)
            stop_if_called_off()
            posted = door.post(replace(request, text=text), repeatable=repeatable)
    except Error as error:
        if error.outcome != "unconfirmed":
            raise
        note(None)
        again = f"`fm-deliver send --inbox --id {shlex.quote(request.id)}`"
        if delivery_lead(text):
            again = "it is, with the same fire-and-forget id"
        detail = f"{error.detail} The record may have been written. Repeat it only as {again}."
        return replace(receipt, outcome="unconfirmed", reason=error.reason, detail=detail)
    note(posted.record)
    trouble = _ring(setup, home, door, posted, wait)
    if trouble and not posted.replayed:
        door.note_lead(receipt)
    detail = f"It is {posted.record} in the inbox of {task.id}: don't resend it."
    detail += f" {trouble or 'Its doorbell rang.'}"
    receipt = replace(receipt, replayed=posted.replayed, detail=detail)
    return Unrung(**asdict(receipt)) if trouble else receipt


def _ring(setup: Setup, home: Home, door: Door, posted: Posted, wait: float | None) -> str | None:
    """Says why it didn't ring. Never raises: a failure now would invite a second record."""
    try:
        if not posted.rings_once and door.oldest_unread() is None:
            return "It has been handled."
        rung = door.ring(wait)
        obstacle = kept_out_by(rung)
        trouble = None if rung.ok else f"Its doorbell is {rung.outcome} ({rung.reason})."
    except Exception as error:
        obstacle = error.reason if isinstance(error, Error) else Reason.INTERRUPTED
        trouble = f"Its doorbell may not have rung ({obstacle})."
    if posted.rings_once:
        if obstacle and door.host is None:
            _leave_ring_to_watcher(home, Path(door.inbox), posted.record)
        return trouble
    try:
        inboxes.Bell(setup.journal, door.key).note_ring(obstacle)
    except Error as error:
        return f"{trouble or 'Its doorbell rang.'} {error.detail}"
    if obstacle in UNREADABLE and door.watcher_rings():
        return "fm-deliver can't read that agent's screen, so firstmate's watcher will ring."
    return trouble and f"{trouble} `fm-deliver watch` rings again."


def _leave_ring_to_watcher(home: Home, inbox: Path, record: str) -> None:
    """firstmate's watcher rings once more for a fire-and-forget record, in a home set up so."""
    config = Path(os.environ.get("FM_CONFIG_OVERRIDE") or home.root / "config")
    with suppress(OSError):
        if (config / "wait-no-turns").exists():
            (inbox / ".retry-ring").write_text(f"{record}\n")


def _close(
    setup: Setup,
    home: Home,
    task: Task,
    keys: list[str],
    holds: dict[str, str],
    answer: str,
    receipt: Receipt,
) -> Receipt:
    try:
        decisions.close(home, task.id, keys, answer, holds)
    except Error as error:
        return replace(receipt, outcome="unconfirmed", reason=error.reason, detail=error.detail)
    inboxes.note_answers(setup.journal, receipt.id, keys)
    return receipt


def doorbell_warning(receipt: Receipt) -> str | None:
    return receipt.detail if isinstance(receipt, Unrung | Untracked) and receipt.ok else None
