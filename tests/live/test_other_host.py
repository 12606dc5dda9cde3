"""A real agent, reached through a real sshd."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.live.lab import Lab
from tests.live.staging import token
from tests.support.sshd import HOST, Sshd


@pytest.mark.ssh
def test_a_message_arrives_once_though_the_connection_is_cut():
    with Lab("codex") as lab, Sshd(lab.home.env) as sshd, ThreadPoolExecutor() as pool:

        def send(text):
            words = ("send", "--host", HOST, "--json", "--wait", "60", lab.target, text)
            return lab.home.fm(*words, env=sshd.client_env).json

        first, second = f"first {token()}\nit's $HOME 日本語", f"second {token()}"
        assert send(first)["outcome"] == "delivered"
        lab.wait(lambda: lab.model.turns() == [first], "the first message")

        # A draft holds the send on the host until the connection has been cut.
        lab.paste("qz")
        lab.wait_for("qz")
        sending = pool.submit(send, second)
        lab.wait(lambda: len(lab.home.fm("log", "--json").objects) == 2, "the request")
        sshd.cut()
        lab.keys("BSpace", "BSpace")
        assert sending.result()["outcome"] in ("delivered", "queued")
        lab.wait(lambda: lab.model.turns() == [first, second], "the second message")
        assert len(sshd.commands) == 3
