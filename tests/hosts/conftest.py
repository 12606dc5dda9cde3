import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from fm_deliver.remote import host
from tests.support.sshd import HOST, Sshd


@pytest.fixture
def sshd(monkeypatch, configure):
    configure("")
    with Sshd() as sshd:
        for name, value in sshd.client_env.items():
            monkeypatch.setenv(name, value)
        yield sshd


@pytest.fixture
def meanwhile(sshd):
    """Starts a call in another thread, and gives its future."""
    with ThreadPoolExecutor() as pool:
        yield pool.submit


@pytest.fixture
def configure(config_folder):
    """No silence counts, however slow the machine is."""

    def write(settings):
        hosts = (f"[hosts.{name}]\ntimeout = 100\n{settings}\n" for name in (HOST, "far"))
        (config_folder / "config.toml").write_text("".join(hosts))

    return write


@pytest.fixture
def clock(monkeypatch):
    """The retry loop's clock, in this process. A pause moves it on, and takes no time."""
    clock = SimpleNamespace(ahead=0)
    clock.monotonic = lambda: time.monotonic() + clock.ahead
    clock.sleep = lambda seconds: setattr(clock, "ahead", clock.ahead + seconds)
    monkeypatch.setattr(host, "time", clock)
    return clock
