"""A message to a secondmate carries a marker, which makes it reply in its status log."""

import os
import re
from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import asdict, replace

from fm_deliver.crew.home import Home
from fm_deliver.crew.pending_replies import PendingReply
from fm_deliver.model.errors import Error, InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import Receipt
from fm_deliver.model.request import digest_of, trimmed

MARKER = "[fm-from-firstmate]\u2063"
_ID = re.compile("[0-9a-f]{16}")
_CORR = re.compile("corr=([0-9a-fA-F]{16})[ \t]*")
_NO_REPLY = re.compile(f"{re.escape(MARKER)}delivery={_ID.pattern} ")
_REPOST = "FM_PENDING_REPLY_EXISTING_CORR"


class Untracked(Receipt, frozen=True, kw_only=True):
    """Of a message that went in, although its pending reply could not be confirmed."""


def without_reply(delivery_id: str, text: str) -> str:
    """The body of a fire-and-forget message."""
    if not _ID.fullmatch(delivery_id):
        raise InputError(Reason.BAD_ARGUMENT, "A fire-and-forget id is 16 lowercase hex digits.")
    return f"{MARKER}delivery={delivery_id} {trimmed(text.removeprefix(MARKER))}"


def delivery_lead(body: str) -> str | None:
    """The marker and id that a fire-and-forget body starts with. None for any other text."""
    lead = _NO_REPLY.match(body)
    return lead[0] if lead else None


def send_marked(
    home: Home, task_id: str, text: str, id: str, send: Callable[[str], Receipt]
) -> Receipt:
    """Give `send` the marked text, and keep the pending reply in step with what becomes of it."""
    if delivery_lead(text):
        return send(text)
    request = text.removeprefix(MARKER)
    if token := _CORR.match(request):
        request = request[token.end() :]
    trimmed(request)
    reply = _pending_reply(home, task_id, text, id)
    new = reply.prepare(request)
    try:
        receipt = send(f"{MARKER}corr={reply.corr} {request}")
    except Error as error:
        with suppress(Error):
            if error.outcome == "unconfirmed":  # The host was lost.
                reply.doubt()
            elif new:
                reply.discard()
        raise
    try:
        if receipt.replayed and new:
            reply.discard()  # The earlier send had another one, or firstmate has dropped it.
        elif receipt.ok:
            reply.confirm(request)
        elif receipt.outcome == "unconfirmed":
            if receipt.host is not None:
                reply.doubt()
        elif new:
            reply.discard()
    except Error as error:
        advice = " It was sent: don't resend it." if receipt.ok else ""
        detail = f"{receipt.detail} The pending reply {reply.corr} is not up to date "
        detail += f"({error.reason}): check {home.state / 'pending-replies'}.{advice}"
        return Untracked(**asdict(replace(receipt, detail=detail.lstrip())))
    return receipt


def _pending_reply(home: Home, task_id: str, text: str, id: str) -> PendingReply:
    """The one that a repost names. Else it follows from the id, so a repeat makes no second one."""
    if asked := os.environ.get(_REPOST):
        if _ID.fullmatch(asked) and (reply := PendingReply(home, task_id, asked)).is_open():
            return reply
        detail = f"{_REPOST} names no reply that {task_id} still owes. Unset it for a new request."
        raise InputError(Reason.BAD_ARGUMENT, detail)
    token = _CORR.search(text)
    if token and (reply := PendingReply(home, task_id, token[1].lower())).is_open():
        return reply
    return PendingReply(home, task_id, digest_of(ascii((task_id, id)))[:16])
