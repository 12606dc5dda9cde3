"""The duty of delivering stored messages. Each pane has a thread, so none holds up another."""

import threading
from collections.abc import Callable

from fm_deliver.api.courier import Courier
from fm_deliver.api.setup import Setup
from fm_deliver.delivery.outbox import Outbox
from fm_deliver.model.receipt import Receipt

_LOOK_EVERY_SECONDS = 0.2


class StoredDelivery:
    def __init__(self, setup: Setup, report: Callable[[Receipt], None], *, once: bool) -> None:
        self._setup, self._report, self._once = setup, report, once
        self._outbox = Outbox(setup.journal)
        self._threads: dict[str, threading.Thread] = {}
        self._ending = threading.Event()
        self._errors: list[Exception] = []

    def tick(self) -> None:
        self._raise_any_error()
        self._threads = {pane: t for pane, t in self._threads.items() if t.is_alive()}
        for pane in self._outbox.panes_to_serve():
            if pane not in self._threads:
                thread = threading.Thread(target=self._serve, args=(pane,), daemon=True)
                thread.start()
                self._threads[pane] = thread

    def finish(self) -> None:
        if not self._once:
            self._ending.set()
        for thread in self._threads.values():
            thread.join()
        self._raise_any_error()

    def _serve(self, pane: str) -> None:
        courier = Courier(self._setup, pane, self._report)
        try:
            while not self._ending.is_set():
                moved = courier.step()
                courier.report_failures()
                if moved:
                    continue
                if self._once or not self._outbox.head(pane):
                    return
                self._ending.wait(_LOOK_EVERY_SECONDS)
        except Exception as error:
            self._errors.append(error)

    def _raise_any_error(self) -> None:
        if self._errors:
            raise self._errors.pop()
