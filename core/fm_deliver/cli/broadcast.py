"""`send --to` and `send --all`."""

import shlex
import signal
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from fm_deliver.cli import options, output, text, unwatched
from fm_deliver.delivery.journal import new_id
from fm_deliver.delivery.send import receipt_for
from fm_deliver.fleet.broadcast import EVERYONE, BroadcastInterrupted, Progress, broadcast
from fm_deliver.model.errors import Error
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import gravest


def send(
    words: Sequence[str],
    file: str | None,
    host: str | None,
    id: str | None,
    json: bool,
    **terms: Any,
) -> int:
    started = time.monotonic()
    id = new_id() if id is None else id
    setup, receipts = None, []
    try:
        message = text.gather(words, file)
        setup = options.setup_for(host)
        with _bar() as progress:
            receipts = broadcast(message, id=id, host=host, progress=progress, setup=setup, **terms)
    except BroadcastInterrupted as interruption:
        receipts = interruption.receipts
    except (Error, KeyboardInterrupt) as cause:
        error = cause if isinstance(cause, Error) else Error(Reason.INTERRUPTED, "Interrupted.")
        receipts = receipts or [receipt_for(error, id, EVERYONE, started)]
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # All that is left is to tell what happened.
    code = gravest([output.receipt(receipt, json) for receipt in receipts])
    if any(receipt.outcome == "stored" for receipt in receipts):
        unwatched.warn(host, setup)
    if code and len(receipts) > 1:
        counts = Counter(receipt.outcome for receipt in receipts)
        output.tell(
            f"{', '.join(f'{count} {outcome}' for outcome, count in counts.items())}. The same "
            f"command with --id {shlex.quote(id)} tries the rest again, and sends to none twice."
        )
    return code


@contextmanager
def _bar() -> Iterator[Progress | None]:
    if not (sys.stderr and sys.stderr.isatty()):
        yield None
        return
    from rich import progress
    from rich.console import Console

    columns = ("Sending", progress.BarColumn(), progress.MofNCompleteColumn())
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
