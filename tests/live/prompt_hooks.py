"""A prompt hook for each agent. Words in the message steer it, as they steer the model.

HOLD     wait until `release` is called
REFUSE   refuse with exit code 2, or in the only way that the agent has
BLOCK    refuse with a decision in JSON
HALT     refuse with `"continue": false`
"""

import json
import shlex
from pathlib import Path

from tests.live.lab import Lab
from tests.live.lab.session import START_TIMEOUT
from tests.live.staging import happens

WORDS = "Not on my watch"
SCRIPT = f"""\
#!/bin/sh
# Kimi also passes the session's title, which is its first message.
prompt=$(sed 's/"session_title":"[^"]*"//')
case $prompt in *HOLD*)
    touch "$0.holding"
    until rm "$0.released" 2>/dev/null; do sleep 0.05; done
    rm "$0.holding"
esac
case $prompt in
    *REFUSE*) echo '{WORDS}' >&2; exit 2;;
    *BLOCK*) echo '{{"decision": "block", "reason": "{WORDS}"}}';;
    *HALT*) echo '{{"continue": false, "stopReason": "{WORDS}"}}';;
esac
"""
RUN_SCRIPT = """\
import { execFile } from "node:child_process";

const refusal = (text) => new Promise((resolve) => {
  execFile(SCRIPT, (error, out, words) => resolve(error && words.trim())).stdin.end(text);
});
"""
PI_EXTENSION = """
export default (pi) => pi.on("input", async (event, context) => {
  const words = await refusal(event.text);
  if (words) context.ui.notify(words, "warning");
  return { action: words ? "handled" : "continue" };
});
"""
OPENCODE_PLUGIN = """
export const Guard = async () => ({
  "chat.message": async (input, output) => {
    const words = await refusal(output.parts.map((part) => part.text).join());
    if (words) throw new Error(words);
  },
});
"""


class PromptHook:
    """Set it up before the agent starts."""

    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        self.script = lab.home.path / "guard"
        self.script.write_text(SCRIPT)
        self.script.chmod(0o755)
        lab.home.write(self._files())

    def start_agent(self) -> None:
        if self.lab.name != "codex":
            return self.lab.start()
        self.lab.type(shlex.join(self.lab.agent.argv) + "\r")
        self.lab.wait_for("Hooks need review", START_TIMEOUT)
        self.lab.wait(self._selects_trust, "the choice to trust the hook")
        self.lab.keys("Enter")
        return self.lab.wait_for(self.lab.agent.recipe.ready, START_TIMEOUT)

    def _selects_trust(self) -> bool:
        if "› 2. Trust all" in self.lab.screen():
            return True
        self.lab.keys("Down")
        return happens(lambda: "› 2. Trust all" in self.lab.screen(), within=3)

    @property
    def is_holding(self) -> bool:
        return self.script.with_suffix(".holding").exists()

    def release(self) -> None:
        self.lab.wait(lambda: self.is_holding, "the hook to run")
        self.script.with_suffix(".released").touch()
        self.lab.wait(lambda: not self.is_holding, "the hook to go on")

    def _files(self) -> dict[str, str]:
        run_script = RUN_SCRIPT.replace("SCRIPT", json.dumps(str(self.script)))
        match self.lab.name:
            case "claude":
                return self._settings(".claude/settings.json", "UserPromptSubmit")
            case "codex":
                return self._settings(".codex/hooks.json", "UserPromptSubmit")
            case "gemini":
                return self._settings(".gemini/settings.json", "BeforeAgent")
            case "grok":
                return self._settings(".grok/hooks/guard.json", "UserPromptSubmit")
            case "kimi":
                name = ".kimi-code/config.toml"
                hook = f'[[hooks]]\nevent = "UserPromptSubmit"\ncommand = "{self.script}"\n'
                return {name: f"{self._path(name).read_text()}\n{hook}"}
            case "pi":
                return {".pi/agent/extensions/guard.js": run_script + PI_EXTENSION}
            case _:
                return {
                    ".config/opencode/plugins/guard.js": run_script + OPENCODE_PLUGIN,
                    # With a plugin, it first tries for a minute to install its library.
                    ".npmrc": "offline=true\nfetch-retries=0\n",
                }

    def _settings(self, name: str, event: str) -> dict[str, str]:
        path = self._path(name)
        settings = json.loads(path.read_text()) if path.exists() else {}
        hooks = {event: [{"hooks": [{"type": "command", "command": str(self.script)}]}]}
        return {name: json.dumps(settings | {"hooks": hooks})}

    def _path(self, name: str) -> Path:
        return self.lab.home.path / name
