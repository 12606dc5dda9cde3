"""A packager has given the agent's program another name. No harness is named."""

import shutil

import pytest

from tests.live.judging import assert_arrives
from tests.live.lab import Lab
from tests.live.lab.installation import AGENT_BIN

# The native program among the lab's packages, and its new name.
RENAMED = {
    "claude": (".bin/claude", "2.1.19"),
    "codex": ("@openai/codex-*/vendor/*/bin/codex", ".codex-wrapped"),
}


@pytest.mark.parametrize("name", RENAMED)
def test_it_is_still_recognised(name):
    native, new_name = RENAMED[name]
    # Away from its package, Codex refuses to start its daemon.
    args = ("--no-daemon",) if name == "codex" else ()
    with Lab(name, args=args, autostart=False) as lab:
        # A link would give the old name away.
        copy = shutil.copy(next(AGENT_BIN.parent.glob(native)), lab.home.path / new_name)
        lab.agent.argv[0] = str(copy)
        lab.start()
        assert lab.show("#{pane_current_command}") == new_name
        assert_arrives(lab, "Run the tests.")
        assert lab.read().harness == name
