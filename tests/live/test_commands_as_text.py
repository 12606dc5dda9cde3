"""Only --command runs a command, and it is reported as run only if the agent has it."""

import json
from contextlib import contextmanager

import pytest

from tests.live.judging import PATIENT, assert_arrives, deliver, model_gains
from tests.live.lab import Lab
from tests.live.staging import hold_turn, token, wait_empty, wait_idle
from tests.live.tiers import in_ci

RAN = "Publish everything now"
SKILL = f"---\nname: ship\ndescription: Ships\n---\n{RAN}"
INSTALLED = {
    "claude": {
        ".claude/commands/ship.md": f"---\ndescription: Ships\nargument-hint: [what]\n---\n{RAN}",
        ".claude/skills/odd/SKILL.md": SKILL.replace("ship", "etc/hosts"),
    },
    "codex": {},
    "pi": {
        ".pi/agent/extensions/tools.ts": "export default (pi) => pi.registerCommand("
        f"'ship', {{handler: async () => pi.sendUserMessage('{RAN}')}})"
    },
    "grok": {".grok/skills/ship/SKILL.md": SKILL},
    "opencode": {".config/opencode/command/ship.md": RAN},
    "kimi": {".kimi-code/skills/ship/SKILL.md": SKILL},
    "gemini": {".gemini/commands/ship.toml": f'prompt = "{RAN}"'},
}
TEXTS = [
    "/ship it", "/ship", "  /ship it\nand more", "/tmp is full", "/etc/hosts is odd", "/a:b c",
    "/clear the cache folder please", "/ship " + "very " * 100 + "far",
]  # fmt: skip
REJECTS = {"claude", "codex"}
# Their own commands look just as a message does.
SHOWN_AS_A_MESSAGE = {"grok", "gemini"}


@contextmanager
def with_a_command(name):
    with Lab(name, autostart=False) as lab:
        lab.home.write(INSTALLED[name])
        lab.start()
        yield lab


def has_run(lab):
    return any(RAN in json.dumps(request.body) for request in lab.model.requests)


@in_ci("pi")
def test_no_message_runs_whatever_is_installed_or_listed(name):
    with with_a_command(name) as lab:
        lab.home.write({f".config/fm-deliver/harnesses/{name}.toml": "commands.names = []\n"})
        for text in TEXTS:
            assert_arrives(lab, text)
        for start in ("\u200b", " \ufeff", "a\nb\nc\n"):
            deliver(lab, f"{start}/ship {(word := token())}")
            lab.wait(lambda word=word: lab.model.times_received(f"/ship {word}"), "the message")
            wait_idle(lab)
        if name in ("claude", "codex", "pi"):
            hold_turn(lab)
            with model_gains(lab, "/ship later"):
                assert deliver(lab, "/ship later").outcome == "queued"
                lab.model.release()
        assert not has_run(lab)


@in_ci("claude")
def test_a_command_is_reported_as_run_only_if_it_ran(name, report):
    with with_a_command(name) as lab:
        for text in ("/misspelt", "/mode", "/shi", "/compct it", "/misspelt"):
            receipt = lab.send(text, command=True, **PATIENT)
            if name in REJECTS:
                assert receipt.reason == "command_rejected", (text, receipt)
            else:
                assert receipt.reason == "in_history", (text, receipt)
                lab.wait(lambda text=text: lab.model.times_received(text), "the message")
            wait_empty(lab)
        assert not has_run(lab)

        if INSTALLED[name]:
            own = lab.send("/ship", command=True, **PATIENT)
            assert own.reason == ("in_history" if name in SHOWN_AS_A_MESSAGE else "command_ran")
            lab.wait(lambda: has_run(lab), "the command's prompt")
            wait_empty(lab)
            report(f"{name}: /ship took {own.elapsed_ms} ms")
        new = lab.send("/new", command=True, **PATIENT)
        assert new.reason == "command_ran", new
        assert not lab.model.times_received("/new")
        report(f"{name}: /new took {new.elapsed_ms} ms")


@pytest.mark.parametrize("name", ["grok"])
@pytest.mark.parametrize("text", ["Exit", "QUIT"])
def test_a_word_that_quits_is_refused_in_any_case(lab, text):
    assert lab.send(text, **PATIENT).reason == "unsafe_text"
