"""The operations whose public form takes or gives something that can't cross between hosts."""

import os
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from fm_deliver.api import targets
from fm_deliver.api.hosts.ledger import under_way
from fm_deliver.api.pane import attach
from fm_deliver.api.setup import Setup
from fm_deliver.api.terms import terms_from
from fm_deliver.delivery.polling import pause
from fm_deliver.model.errors import Error
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import Receipt
from fm_deliver.model.result import Launched, Reply, Result

if TYPE_CHECKING:
    from fm_deliver.model.reading import Until


def locate(setup: Setup, pane: dict[str, Any]) -> str:
    return attach(**pane, setup=setup).target


def full_target(setup: Setup, pane: dict[str, Any]) -> str:
    return attach(**pane, setup=setup).full_target


def wait(
    setup: Setup, pane: dict[str, Any], until: "Until", spent: float, timeout: float | None = None
) -> Result:
    from fm_deliver.api import conversation

    endpoint = targets.locate(setup, pane["target"], pane["harness"])
    return conversation.wait(setup, endpoint, until, timeout=timeout, spent=spent)


def key(setup: Setup, pane: dict[str, Any], keys: list[str]) -> None:
    attach(**pane, setup=setup).key(*keys)


def ask(
    setup: Setup,
    target: str,
    text: str | bytes,
    id: str,
    harness: str | None = None,
    wait: float | None = None,
    timeout: float | None = None,
    dialog: float | None = None,
) -> Reply:
    from fm_deliver.api.conversation import ask_target

    return ask_target(
        setup, target, text, harness=harness, wait=wait, timeout=timeout, id=id, dialog=dialog
    )


def resolve(
    setup: Setup, id: str, wait: float | None = None, timeout: float | None = None
) -> Receipt:
    """A send outlives its connection, and while it waits the journal says "nothing was typed"."""
    from fm_deliver.api.messages import resolve

    started, target = time.monotonic(), ""
    limit = terms_from(setup.config.send, wait=wait, timeout=timeout).wait
    requests = (("send", id), ("ask", id), ("broadcast", id), ("broadcast", id.rpartition(".")[0]))
    while any(under_way(setup.state, *request) for request in requests):
        with suppress(Error):
            receipt = setup.journal.get(id).receipt
            if receipt.ok:
                return receipt
            target = receipt.target
        if time.monotonic() - started >= limit:
            detail = "The host is still trying to deliver it. Don't resend: `resolve` it later."
            return Receipt(
                id=id, outcome="unconfirmed", reason=Reason.LOCKED, target=target, detail=detail
            )
        pause(started)
    return resolve(id, wait=wait, timeout=timeout, setup=setup)


def launch(setup: Setup, cwd: str = ".", **options: Any) -> Launched | None:
    from fm_deliver.api.launching import launch

    return launch(cwd=os.path.expanduser(cwd), setup=setup, **options).launched


def watched(setup: Setup) -> bool:
    from fm_deliver.delivery.presence import is_watched

    return is_watched(setup.state)
