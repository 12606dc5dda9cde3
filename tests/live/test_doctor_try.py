"""`doctor --try` on agents that are set up, and that nobody has started."""

from contextlib import contextmanager

import pytest

from tests.live.lab import Agent, Home
from tests.live.tiers import in_ci

STEPS = ["start", "one line", "several lines", "long text"]


@contextmanager
def tried(name, override=None, **options):
    with Home() as home, Agent(name, home, **options) as agent:
        if agent.asks_for_trust:
            pytest.skip("no setting skips its trust dialog")
        if override:
            home.write({f".config/fm-deliver/harnesses/{name}.toml": override})
        result = home.fm("doctor", "--try", name, "--json", env=agent.env)
        assert not any(request.main for request in agent.model.requests)
        assert not (home.path / ".codex/app-server-daemon").exists()
        steps = {each["name"]: each for each in result.objects if each["kind"] == "trial"}
        yield result.exit_code, steps, list(home.project.glob("*.ansi")), agent


@in_ci("claude")
def test_an_agent_as_it_comes_passes(name):
    with tried(name) as (code, steps, recordings, _):
        assert (code, list(steps), recordings) == (0, STEPS, []), steps


@pytest.mark.soak
@pytest.mark.parametrize("name", ["claude", "codex", "pi"])
def test_a_trust_dialog_is_left_to_the_user(name):
    with tried(name, trust_dialog=True) as (code, steps, _, agent):
        assert (code, list(steps)) == (1, ["start"])
        assert f"trust dialog, which was not answered. Run `{name}`" in steps["start"]["notes"][0]
        again = agent.home.fm("doctor", "--try", name, env=agent.env)
        assert "trust dialog" in again.stdout


@pytest.mark.soak
@pytest.mark.parametrize(
    ("name", "override", "step", "shown"),
    [
        ("claude", "[composer.frames.rules]\nglyphs = '»'", "start", "❯"),
        ("codex", "[paste]\nchips = []", "long text", "Pasted Content"),
        ("pi", "[paste]\nchips = []", "long text", "paste #"),
    ],
)
def test_what_fails_is_recorded(name, override, step, shown):
    with tried(name, override) as (code, steps, [recording], _):
        assert (code, list(steps)[-1], steps[step]["status"]) == (1, step, "problem"), steps
        assert str(recording) in steps[step]["notes"][1]
        assert shown in recording.read_text()
