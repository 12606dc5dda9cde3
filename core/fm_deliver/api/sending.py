"""One send, from its arguments to its receipt."""

import time

from fm_deliver.api.setup import Setup
from fm_deliver.api.terms import check_ttl, terms_from
from fm_deliver.delivery import journal, message
from fm_deliver.delivery import send as delivery
from fm_deliver.delivery.endpoint import Endpoint
from fm_deliver.model.errors import Error
from fm_deliver.model.receipt import Receipt, WhenBusy


def send(
    setup: Setup,
    endpoint: Endpoint,
    text: str | bytes,
    *,
    asked: str,
    wait: float | None,
    timeout: float | None,
    when_busy: WhenBusy | None,
    command: bool,
    id: str | None,
    durable: bool,
    ttl: float | None,
    sender: str | None = None,
) -> Receipt:
    started = time.monotonic()
    id = journal.new_id() if id is None else id
    try:
        check_ttl(ttl, durable=durable)
        if durable and wait is None:
            wait = 0
        terms = terms_from(
            setup.config.send, wait=wait, timeout=timeout, when_busy=when_busy, command=command
        )
        if sender is not None:
            from fm_deliver.api.signature import signed

            text = signed(text, sender, setup, command=command, remote=False)
        endpoint.check_takes_messages()
        clean = message.clean(text)
        if durable:
            from fm_deliver.api.durable import send_durably

            return send_durably(setup, endpoint, clean, terms, id=id, asked=asked, ttl=ttl)
        return delivery.send(endpoint, setup.journal, clean, terms, id=id, asked=asked)
    except Error as error:
        return delivery.receipt_for(error, id, endpoint.target, started)
