from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.sshd import Sshd


@pytest.fixture
def sshd(monkeypatch):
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
    def write(settings):
        (config_folder / "config.toml").write_text(f"[hosts.box]\n{settings}\n")

    return write
