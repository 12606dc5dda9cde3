"""A real agent calls the MCP server, set up as the manual says, to ask another real agent."""

import json
import re
from pathlib import Path

from tests.live.lab import Lab
from tests.live.lab.protocols import Reply
from tests.live.lab.requests import tool_results
from tests.live.staging import token

MANUAL = (Path(__file__).parents[2] / "docs/agents.md").read_text()


def install_skill(lab, folder):
    assert f"~/{folder}/skills/fm-deliver" in MANUAL
    lab.home.write({f"{folder}/skills/fm-deliver/SKILL.md": lab.home.fm("mcp", "--skill").stdout})


def converse(lead, other, call):
    """`call` gives the model's call of a tool. The lead asks itself, and then the other."""
    question, answer = f"What is the word? {token()}", f"It is {token()}."
    other.model.replies.append(answer)
    lead.model.calls.extend(
        [
            call("list", {}),
            call("ask", {"target": f"tmux:{lead.pane}", "text": "Am I here?"}),
            call("ask", {"target": f"tmux:{other.pane}", "text": question, "wait": 60}),
        ]
    )
    lead.submit("Ask your colleague.")

    def results():
        found = tool_results([r for r in lead.model.requests if r.main][-1].body)
        return found if len(found) == 3 else None

    texts = lead.wait(results, "three tool results", 120)
    listed, own, asked = (json.JSONDecoder().raw_decode(t, t.index("{"))[0] for t in texts)
    assert {row["harness"]: row["own"] for row in listed["agents"]} == {
        lead.name: True,
        other.name: False,
    }
    assert (own["outcome"], own["reason"]) == ("failed", "own_pane")
    assert (asked["outcome"], asked["reply"]) == ("delivered", answer)
    assert other.model.turns() == [question]
    assert lead.model.times_received("Am I here?") == 0
    first = next(request for request in lead.model.requests if request.main)
    assert "- fm-deliver: " in json.dumps(first.body), "the skill is listed"


def test_claude_asks_codex():
    allowed = ("--allowedTools", "mcp__fm-deliver")
    with (
        Lab("codex") as codex,
        Lab("claude", beside=codex, args=allowed, autostart=False) as claude,
    ):
        claude.type(re.search(r"claude mcp add .*", MANUAL)[0])
        claude.keys("Enter")
        claude.wait_for(r"Added stdio MCP server", 60)
        claude.wait(claude.at_shell, "the shell")
        install_skill(claude, ".claude")
        claude.start()
        converse(claude, codex, lambda name, given: Reply("", f"mcp__fm-deliver__{name}", given))


def test_codex_asks_claude():
    with Lab("claude") as claude, Lab("codex", beside=claude, autostart=False) as codex:
        config = codex.home.path / ".codex/config.toml"
        server = re.search(r"```toml\n(.*?)```", MANUAL, re.S)[1]
        unattended = 'required = true\ndefault_tools_approval_mode = "approve"\n'
        config.write_text(f"{config.read_text()}\n{server}{unattended}")
        install_skill(codex, ".agents")
        codex.start("env", "-u", "TMUX_PANE")  # Its own pane is then known only by its processes.
        converse(codex, claude, lambda name, given: Reply("", name, given, "mcp__fm_deliver"))
