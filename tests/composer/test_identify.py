import pytest

from fm_deliver.composer.identify import agent_process, identify
from fm_deliver.model.capture import Process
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
        ("node server.js claude", "unknown"),
        ("vim claude", "program"),
        ("less codex", "program"),
        ("sh -c x; sleep 9", "program"),
        ("ssh host; tee log", "unknown"),
    ],
)
def test_who_is_there(commands, expected):
    found = identify(processes(*map(str.split, commands.split(";"))), HARNESSES)
    assert (found.harness or found.kind) == expected


@pytest.mark.parametrize("foreground", [None, (), (Process(argv=()),)])
def test_unseen_processes_are_unknown(foreground):
    assert identify(foreground, HARNESSES).kind == "unknown"


def test_the_executable_names_a_retitled_process():
    process = Process(argv=("2.1.19",), executable="/x/claude/versions/2.1.19")
    assert identify([process], HARNESSES).process == process


def test_the_agent_is_preferred_to_a_start_script_of_its_name():
    script, agent = processes(["sh", "/bin/codex"], ["/opt/codex"])
    assert agent_process([script, agent], HARNESSES["codex"]) == agent
    assert agent_process([script, agent], HARNESSES["pi"]) is None
