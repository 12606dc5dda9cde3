import os
import subprocess
import sys
import time

import pytest

from fm_deliver.composer.identify import agent_process, identify
from fm_deliver.model.capture import Process
from fm_deliver.plugin.installed import built_in_plugins
from fm_deliver.plugin.processes import foreground_of
from fm_deliver.plugin.registry import Registry
from tests.composer.screens import HARNESSES, processes


@pytest.mark.parametrize(
    ("commands", "expected"),
    [
        ("/nix/store/abc/bin/.codex-wrapped", "codex"),
        ("/home/me/.local/share/claude/versions/2.1.19", "claude"),
        ("node --max-old-space-size=1 /usr/bin/gemini", "gemini"),
        ("MainThread /lib/node_modules/@google/gemini-cli/bundle/index.js", "gemini"),
        ("node /x/cursor-agent/versions/2026.08/index.js", "cursor"),
        ("bash start.sh; pi", "pi"),
        ("claude; codex exec", "claude"),
        ("-bash", "shell"),
        ("bash --rcfile claude -i", "shell"),
        ("/bin/zsh -l", "shell"),
        ("bash start.sh", "unknown"),
        ("sh -lc claude", "unknown"),
        ("ssh host claude", "unknown"),
        ("docker run -it codex", "unknown"),
        ("node server.js claude", "program"),
        ("/nix/store/abc/bin/.claude-unwrapped", "claude"),
        ("/nix/store/abc/bin/..codex-wrapped-wrapped", "codex"),
        ("/opt/opencode-linux-x64", "opencode"),
        ("/opt/claude.real", "claude"),
        ("/lib/ld-linux-x86-64.so.2 --library-path /lib /opt/claude-2.1.3", "claude"),
        ("claude-monitor", "program"),
        ("bun /x/@oh-my-pi/pi-coding-agent/dist/cli.js", "omp"),
        ("python3", "program"),
        ("python /bin/stranger; ssh host ls", "program"),
        ("npm exec stranger; sh -c stranger; node /bin/stranger", "program"),
        ("sudo stranger; node /bin/stranger", "program"),
        ("sudo -i", "unknown"),
        ("sudo ssh host; ssh host", "unknown"),
        ("ssh host; cloudflared access", "unknown"),
        ("python3 /sdk/gcloud.py compute ssh; ssh host", "unknown"),
        ("vim claude", "program"),
        ("vim notes; sh -c x; claude -p why", "program"),
        ("bash start.sh; tail -f log; claude", "claude"),
        ("python launcher.py; claude", "claude"),
        ("less codex", "program"),
        ("sh -c x; sleep 9", "program"),
        ("ssh host; tee log", "unknown"),
    ],
)
def test_who_is_there(commands, expected):
    found = identify(processes(*map(str.split, commands.split(";"))), HARNESSES)
    assert (found.harness or found.kind) == expected


@pytest.mark.parametrize("client", ["/usr/bin/tmux", "tmux: client", "zellij", "herdr"])
def test_an_agent_may_be_behind_a_client_that_a_backend_declares(client):
    foreground = processes(["sudo", client], [client])
    assert identify(foreground, HARNESSES).kind == "program"
    assert identify(foreground, HARNESSES, Registry(built_in_plugins()).clients).kind == "unknown"


@pytest.mark.parametrize("foreground", [None, (), (Process(argv=()),)])
def test_unseen_processes_are_unknown(foreground):
    assert identify(foreground, HARNESSES).kind == "unknown"


@pytest.mark.parametrize(
    ("wrapper", "inner", "expected"),
    [
        ("script", "stranger", ("program", None)),
        ("script", "bash", ("unknown", None)),
        ("script", "claude", ("unknown", "claude")),
        ("stranger", "claude", ("unknown", None)),
        ("vim", "claude", ("program", None)),
    ],
)
def test_a_wrappers_own_terminal_is_looked_into(wrapper, inner, expected):
    found = identify([Process(argv=(wrapper,), relays_to=processes([inner]))], HARNESSES)
    assert (found.kind, found.harness) == expected


@pytest.mark.parametrize(("parent", "expected"), [("stranger", "program"), ("sh", "agent")])
def test_an_agent_that_a_stranger_runs_for_its_output_is_not_the_panes(parent, expected):
    foreground = [Process(argv=(parent,)), Process(argv=("claude", "-p"), redirected=True)]
    assert identify(foreground, HARNESSES).kind == expected
    assert (agent_process(foreground, HARNESSES["claude"]) is None) == (expected == "program")


def test_the_executable_names_a_retitled_process():
    process = Process(argv=("2.1.19",), executable="/x/claude/versions/2.1.19")
    assert identify([process], HARNESSES).process == process


def test_the_agent_is_preferred_to_a_start_script_of_its_name():
    script, agent = processes(["sh", "/bin/codex"], ["/opt/codex"])
    assert agent_process([script, agent], HARNESSES["codex"]) == agent
    assert agent_process([script, agent], HARNESSES["pi"]) is None


@pytest.mark.proc
def test_the_program_on_an_inner_terminal_is_seen():
    terminal, its_side = os.openpty()
    code = "import os, pty; os.login_tty(0); pty.spawn(['cat'])"
    relay = subprocess.Popen([sys.executable, "-c", code], stdin=its_side)
    pid = relay.pid
    try:
        deadline = time.monotonic() + 30
        while [each.argv for top in foreground_of(pid) or () for each in top.relays_to] != [
            ("cat",)
        ]:
            assert time.monotonic() < deadline
            time.sleep(0.01)
    finally:
        relay.kill()
        relay.wait()
        os.close(its_side)
        os.close(terminal)
