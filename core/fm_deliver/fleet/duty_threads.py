"""The threads of a duty: one for each thing that it serves, so that none holds up another."""

import threading
from collections.abc import Callable, Hashable


class DutyThreads:
    """What a thread raises is raised again in the loop of `watch`, which would else never know."""

    def __init__(self) -> None:
        self._threads: dict[Hashable, threading.Thread] = {}
        self._errors: list[Exception] = []

    def __contains__(self, key: Hashable) -> bool:
        return key in self._threads

    def start(self, key: Hashable, work: Callable[[], None]) -> None:
        thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        thread.start()
        self._threads[key] = thread

    def forget_ended(self) -> None:
        self._threads = {key: each for key, each in self._threads.items() if each.is_alive()}

    def raise_any_error(self) -> None:
        if self._errors:
            raise self._errors.pop()

    def join(self) -> None:
        for thread in self._threads.values():
            thread.join()
        self.raise_any_error()

    def _run(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:
            self._errors.append(error)
