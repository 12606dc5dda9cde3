"""Settings in the user's ssh config that would keep a request from the far end."""

import subprocess

import pytest

from fm_deliver.remote import ssh


@pytest.mark.ssh
@pytest.mark.parametrize("shared", [True, False])
def test_a_host_that_is_set_up_for_tunnels_still_gets_a_session(home, monkeypatch, shared):
    config, start = home / "ssh_config", ssh.start
    config.write_text("StdinNull yes\nForkAfterAuthentication yes\nSessionType none\n")
    monkeypatch.setattr(ssh, "start", lambda argv: start(["ssh", f"-F{config}", *argv[1:]]))
    options = ssh.ssh_command("far", 30, shared=shared)[1:]
    # With -G, ssh prints its settings and connects to nothing.
    settings = subprocess.check_output(["ssh", "-G", f"-F{config}", *options], text=True)
    wanted = {"stdinnull no", "forkafterauthentication no", "sessiontype default"}
    assert wanted <= set(settings.splitlines())
