"""What the contract's tests stand on: panes whose screen and input are known."""

import os
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec
import pytest

from fm_deliver.model.backend import Backend
from fm_deliver.model.capture import Capture
from fm_deliver.model.errors import BackendError
from fm_deliver.screen.grid import Grid

T = TypeVar("T")

RECORDER = str(Path(__file__).with_name("recorder.py"))
_LAST_KEY = "%"


class Facts(msgspec.Struct):
    """What the program in a pane found there."""

    pid: int
    size: tuple[int, int]
    cwd: str
    env: dict[str, str]
    words: list[str]


class Probe:
    """A pane whose first row is `label`, and whose program records its input."""

    def __init__(self, bench: "Bench", address: str, folder: Path) -> None:
        self._bench, self._backend = bench, bench.backend
        self.address, self.folder, self.label = address, folder, folder.name

    @property
    def facts(self) -> Facts:
        return msgspec.json.decode((self.folder / "facts").read_bytes(), type=Facts)

    def capture(self) -> Capture:
        return self._backend.capture(self.address)

    def rows(self) -> list[str]:
        return Grid(self.capture()).rows

    def paste(self, text: str) -> None:
        self._backend.paste(self.address, text, self.capture())

    def press(self, *keys: str) -> None:
        self._backend.press(self.address, keys, self.capture())

    def received(self) -> bytes:
        """All input since the last call. One more key is pressed, to mark its end."""
        record, mark = self.folder / "input", _LAST_KEY.encode()
        self.press(_LAST_KEY)
        self._bench.until(lambda: record.read_bytes().endswith(mark), "a key to reach its pane")
        data = record.read_bytes()
        record.write_bytes(b"")
        return data.removesuffix(mark)


class Bench:
    def __init__(self, fixtures: "Fixtures", backend: Backend, folder: Path) -> None:
        self._fixtures, self.backend, self.folder = fixtures, backend, folder
        self._open: list[str] = []

    def until(self, condition: Callable[[], T], what: str) -> T:
        deadline = time.monotonic() + self._fixtures.patience
        while not (result := condition()):
            assert time.monotonic() < deadline, f"Waited in vain for {what}."
            time.sleep(0.01)
        return result

    def open(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str] | None = None) -> str:
        self._open.append(self._fixtures.open_pane(self.backend, argv, str(cwd), env or {}))
        return self._open[-1]

    def open_named(self, argv: Sequence[str], name: str) -> str:
        """A backend that can't open panes gets one without the name."""
        if type(self.backend).open is Backend.open:
            return self.open(argv, self.folder)
        self._open.append(self.backend.open(argv, cwd=str(self.folder), name=name))
        return self._open[-1]

    def probe(
        self, screen: str = "", *, words: Sequence[str] = (), env: Mapping[str, str] | None = None
    ) -> Probe:
        """Open a pane that shows its label, and `screen` from the second row on."""
        folder = Path(tempfile.mkdtemp(prefix="probe #{x} $y ", dir=self.folder))
        (folder / "input").touch()
        (folder / "screen").write_bytes(f"{folder.name}\r\n{screen}".encode())
        argv = [sys.executable, "-I", "-S", RECORDER, str(folder), *words]
        probe = Probe(self, self.open(argv, folder, env), folder)
        self.until(lambda: probe.label in probe.rows(), "a new pane's capture to show its screen")
        return probe

    def redraw(self, probe: Probe, screen: str) -> None:
        (probe.folder / "screen").write_bytes(screen.encode())
        os.kill(probe.facts.pid, signal.SIGWINCH)

    def close(self, address: str) -> None:
        self._open.remove(address)
        self._fixtures.close_pane(self.backend, address)

    def close_all(self) -> None:
        for address in self._open.copy():
            with suppress(BackendError):
                self.close(address)


class Fixtures:
    patience: float = 20.0
    """Seconds to wait for a pane to show or receive something."""

    def open_pane(
        self, backend: Backend, argv: Sequence[str], cwd: str, env: Mapping[str, str]
    ) -> str:
        """Start `argv` in a new pane of at least 50 by 15 cells, and return its address."""
        return backend.open(argv, cwd=cwd, env=env, size=(80, 24))

    def close_pane(self, backend: Backend, address: str) -> None:
        backend.close(address)

    @pytest.fixture
    def bench(self, backend: Backend, tmp_path: Path) -> Iterator[Bench]:
        bench = Bench(self, backend, tmp_path.resolve())
        yield bench
        bench.close_all()


def failure(call: Callable[[], object]) -> BackendError | None:
    try:
        call()
    except BackendError as error:
        return error
    return None
