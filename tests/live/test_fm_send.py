import subprocess

import pytest

from fm_deliver.crew.doorbell import doorbell
from tests.live import staging
from tests.live.lab import Lab
from tests.live.lab.home import FM_DELIVER
from tests.support.watch import running_watch


def fm_send(*words):
    done = subprocess.run(
        [FM_DELIVER.with_name("fm-send"), *words], capture_output=True, timeout=120
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", ["claude", "codex", "pi"])
def test_an_answer_is_recorded_rung_and_resolved_and_waits_out_a_draft(name):
    with Lab(name) as lab, lab.home.as_user(FM_HOME=str(lab.home.path / "fm"), **inside(lab)):
        state = lab.home.path / "fm/state"
        bell = doorbell(str(state.resolve() / "t1.inbox"))
        lab.home.write(
            {
                "fm/state/t1.meta": f"window={lab.target.rpartition(':')[2]}\nharness={name}\n",
                "fm/state/t1.status": "needs-decision [key=api]: which?\n",
            }
        )

        def rings():
            return sum(turn.strip() == bell for turn in lab.model.turns())

        staging.wait_empty(lab)  # The doorbell waits for a second, and no watch would ring again.
        fm_send("t1", "--resolve-key", "api", "Use", "REST.")
        lab.wait(rings, "the doorbell")
        staging.wait_idle(lab)
        (record,) = state.rglob("*.msg")
        assert record.read_text().endswith("\n--\nUse REST.\n")
        assert (rings(), len(lab.model.turns())) == (1, 1)
        lines = (state / "t1.status").read_text().splitlines()
        assert lines[1:] == ["resolved [key=api]: answered: Use REST."]
        record.rename(record.parent / "handled" / record.name)

        lab.paste(draft := staging.token())
        lab.wait(lambda: lab.steady_reading().text == draft, "the draft")
        with running_watch():
            fm_send("t1", "And", "test", "it.")
            assert (state / "t1.inbox/002.msg").exists()
            assert (lab.home.fm("state", lab.target, "--json").json["text"], rings()) == (draft, 1)
            staging.erase(lab, draft)
            lab.wait(lambda: rings() == 2, "the second doorbell")
            staging.wait_idle(lab)
        assert [turn.strip() for turn in lab.model.turns()] == [bell, bell]


def test_a_skill_call_is_typed_and_codex_loads_the_skill():
    with (
        Lab("codex", autostart=False) as lab,
        lab.home.as_user(FM_HOME=str(lab.home.path / "fm"), **inside(lab)),
    ):
        step = staging.token()
        skill = f"---\nname: ship\ndescription: Ship.\n---\n{step}\n"
        lab.home.write(
            {
                "fm/state/t1.meta": f"window={lab.target.rpartition(':')[2]}\nharness=codex\n",
                ".codex/skills/ship/SKILL.md": skill,
            }
        )
        lab.start()  # Codex lists its skills as it starts.
        staging.wait_empty(lab)
        fm_send("t1", "$ship")
        lab.wait(lambda: any(step in str(each.body) for each in lab.model.requests), "the skill")
        assert not (lab.home.path / "fm/state/t1.inbox").exists()
        staging.wait_idle(lab)
        sent = lab.home.fm("send", "--command", lab.target, "$ship", "--json", "--wait=60")
        assert sent.json["outcome"] == "delivered", sent


@pytest.mark.parametrize(("name", "command"), [("claude", "/ship"), ("codex", "/init")])
def test_a_command_to_a_busy_agent_arrives_when_its_turn_ends(name, command):
    with (
        Lab(name, autostart=False) as lab,
        lab.home.as_user(FM_HOME=str(lab.home.path / "fm"), **inside(lab)),
    ):
        step = staging.token()
        lab.home.write(
            {
                "fm/state/t1.meta": f"window={lab.target.rpartition(':')[2]}\nharness={name}\n",
                ".claude/commands/ship.md": f"{step}\n",
            }
        )
        lab.start()
        staging.wait_empty(lab)
        staging.hold_turn(lab)
        argv = [FM_DELIVER.with_name("fm-send"), "t1", command]
        with subprocess.Popen(argv, stderr=subprocess.PIPE, text=True) as sender:
            try:
                assert any("Waiting for its turn" in line for line in sender.stderr)
                assert (bool(lab.model.held), lab.steady_reading().composer) == (True, "empty")
                lab.model.release()
                assert sender.wait(120) == 0, sender.stderr.read()
            finally:
                sender.kill()
        expansion = step if name == "claude" else "AGENTS.md"
        lab.wait(lambda: expansion in lab.model.turns()[-1], "what the command stands for")
        staging.wait_idle(lab)
        assert sum(expansion in turn for turn in lab.model.turns()) == 1


def inside(lab):
    """A task's record names no server, so the caller has to be in it."""
    socket = lab.target.partition("@")[2].rpartition(":")[0]
    return {"TMUX": f"{socket},0,0"} if socket else {}
