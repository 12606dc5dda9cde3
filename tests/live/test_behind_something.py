"""The pane's process is a wrapper, so the screen alone says who is there. No harness is named."""

import shlex

import pytest

from tests.live.judging import assert_arrives, assert_refused, model_gains
from tests.live.lab import Lab
from tests.live.lab.model import TOOL_COMMAND
from tests.live.staging import token

INNER_PROMPT = "inner$"
SHELL = f"env PS1='{INNER_PROMPT} ' bash --norc -i"


def pty_wrapper(lab):
    return ["script", "--quiet", "--command", SHELL, "/dev/null"]


def inner_tmux(lab):
    socket = str(lab.home.run_dir / "inner.sock")
    return ["env", "-u", "TMUX", "tmux", "-S", socket, "-f", "/dev/null", "new-session", SHELL]


@pytest.mark.parametrize("wrapper", [pty_wrapper, inner_tmux])
@pytest.mark.parametrize("name", ["claude", "codex", "pi", "grok", "opencode"])
def test_delivered_until_the_agent_inside_has_gone(name, wrapper):
    with Lab(name, autostart=False) as lab:
        lab.type(shlex.join(wrapper(lab)) + "\r")
        lab.wait_for(r"(?m)^inner\$")
        lab.start()
        assert lab.show("#{pane_current_command}") in ("script", "tmux")
        assert_arrives(lab, "Run the tests.")
        assert_arrives(lab, "one\ntwo 日本語")

        lab.paste(draft := f"mine {token()}")
        lab.wait_for(draft)
        assert_refused(lab, 4, "draft")
        with model_gains(lab, draft):
            lab.keys("Enter")

        lab.enter("/quit")
        # The terminal's answer to an agent's last query lands at the prompt, ahead of this word.
        lab.wait_for(r"(?m)^inner\$.*\n\s*(?:\[0\].*)?\s*\Z")
        lab.type(word := token())
        lab.wait_for(word)
        lab.keys("C-u")
        lab.wait_for(r"(?m)^inner\$ *\n\s*(?:\[0\].*)?\s*\Z")
        receipt = lab.send(TOOL_COMMAND, wait=0.3)
        assert (receipt.exit_code, receipt.reason) == (1, "agent_gone"), lab.screen()
        done = lab.agent.cwd / token()
        lab.type(f"\rtouch {done.name}\r")
        lab.wait(done.exists, "the shell to run a command")
        assert not lab.agent.tool_ran
