"""Whether a reader sees that a hook can refuse a message."""

import os

import pytest

from fm_deliver.plugin import Process, RunningAgent
from tests.harnesses.recordings import reader, write
from tests.harnesses.test_finding_logs import put

SINCE = 1000
HOOK = '{"hooks": {"UserPromptSubmit": []}}'
TOML = "[[hooks.UserPromptSubmit]]"
SKILL = "---\nhooks:\n  UserPromptSubmit: []\n---"
PLUGIN = '{"enabledPlugins": {"a@b": false, "guard@b": true}}'
GEMINI = '{"hooks": {"BeforeAgent": []}}'
CURSOR = '{"hooks": {"beforeSubmitPrompt": []}}'
PLACES = [
    ("claude", "home/.claude/settings.json", HOOK),
    ("claude", "home/.claude/settings.json", PLUGIN),
    ("claude", "home/.claude/remote-settings.json", HOOK),
    ("claude", "home/.claude/skills/guard/SKILL.md", SKILL),
    ("claude", "home/.claude/skills/guard/.claude-plugin/plugin.json", "{}"),
    ("claude", "work/shop/.claude/settings.local.json", HOOK),
    ("claude", "work/shop/.claude/commands/team/guard.md", SKILL),
    ("claude", "work/.claude/agents/guard.md", SKILL),
    ("codex", "home/.codex/hooks.json", HOOK),
    ("codex", "home/.codex/config.toml", '[hooks.state."gone.json:user_prompt_submit:0:0"]'),
    ("codex", "home/.codex/work.config.toml", TOML),
    ("codex", "home/.codex/plugins/cache/market/guard/1.0/hooks/hooks.json", HOOK),
    ("codex", "work/.codex/config.toml", TOML),
    ("gemini", "home/.gemini/settings.json", GEMINI),
    ("gemini", "home/.gemini/extensions/guard/hooks/hooks.json", GEMINI),
    ("gemini", "home/.gemini/extensions/guard/.gemini-extension-install.json", '{"type": "link"}'),
    ("gemini", "work/shop/.gemini/settings.json", GEMINI),
    ("grok", "home/.grok/hooks/guard.json", HOOK),
    ("grok", "home/.grok/config.toml", '[ui]\n[plugins]\npaths = ["~/guard"]'),
    ("grok", "home/.grok/requirements.toml", TOML),
    ("grok", "home/.grok/hooks-paths", "/srv/hooks\n"),
    ("grok", "home/.grok/installed-plugins/guard/plugin.json", "{}"),
    ("grok", "home/.claude/settings.json", HOOK),
    ("grok", "work/.cursor/hooks.json", CURSOR),
    ("grok", "work/shop/.grok/plugins/guard/hooks/hooks.json", HOOK),
    ("kimi", "home/.kimi-code/config.toml", '[[hooks]]\nevent = "UserPromptSubmit"'),
    ("kimi", "home/.kimi-code/plugins/installed.json", '{"plugins": [{"root": "/srv/guard"}]}'),
    ("cursor", "home/.cursor/hooks.json", CURSOR),
]


def can_refuse(name, root, *arguments, **env):
    agent = RunningAgent(
        processes=(Process(argv=(name, *arguments)),),
        cwd=str(root / "work/shop"),
        env={"HOME": str(root / "home"), **env},
        since=SINCE,
    )
    return reader(name).can_refuse(agent)


@pytest.mark.parametrize(("name", "path", "text"), PLACES)
def test_each_place_is_looked_in(name, path, text, tmp_path):
    assert can_refuse(name, tmp_path) is False
    write(tmp_path / path, text.encode())
    assert can_refuse(name, tmp_path) is True


@pytest.mark.parametrize("name", ["claude", "codex", "gemini", "grok", "kimi"])
def test_other_hooks_refuse_nothing(name, tmp_path):
    other = b'{"hooks": {"Stop": []}, "enabledPlugins": {"a@b": false}, "verbose": true}'
    for folder in (".claude", ".codex", ".gemini", ".grok", ".kimi-code"):
        for file in ("settings.json", "hooks.json", "config.toml"):
            write(tmp_path / "home" / folder / file, other)
    assert not can_refuse(name, tmp_path, "--model", "large")


@pytest.mark.parametrize(
    ("name", "variable", "value", "path", "text"),
    [
        ("claude", "CLAUDE_CONFIG_DIR", "other", "other/settings.json", HOOK),
        ("claude", "CLAUDE_CODE_PLUGIN_DIRS", "other", "other/hooks/hooks.json", HOOK),
        ("codex", "CODEX_HOME", "other", "other/hooks.json", HOOK),
        ("gemini", "GEMINI_CLI_HOME", "other", "other/.gemini/settings.json", GEMINI),
        ("gemini", "GEMINI_CLI_SYSTEM_SETTINGS_PATH", "all.json", "all.json", GEMINI),
        ("grok", "GROK_HOME", "other", "other/hooks/guard.json", HOOK),
        ("kimi", "KIMI_CODE_HOME", "other", "other/config.toml", TOML),
    ],
)
def test_the_agents_environment_moves_its_settings(name, variable, value, path, text, tmp_path):
    write(tmp_path / path, text.encode())
    assert not can_refuse(name, tmp_path)
    assert can_refuse(name, tmp_path, **{variable: str(tmp_path / value)})


@pytest.mark.parametrize(
    "command",
    [
        "claude --settings mine.json",
        "claude --plugin-dir=guard",
        "codex -c hooks.UserPromptSubmit=[]",
        "codex --dangerously-bypass-hook-trust",
        "grok --plugin-dir guard",
    ],
)
def test_settings_on_the_command_line(command, tmp_path):
    name, *arguments = command.split()
    assert can_refuse(name, tmp_path, *arguments)


def test_a_worktree_has_the_hooks_of_its_main_checkout(tmp_path):
    write(tmp_path / "main/.claude/settings.local.json", HOOK.encode())
    assert not can_refuse("claude", tmp_path)
    write(tmp_path / "work/.git", f"gitdir: {tmp_path}/main/.git/worktrees/work\n".encode())
    assert can_refuse("claude", tmp_path)


def test_settings_that_cannot_be_read_may_hold_a_hook(tmp_path):
    (tmp_path / "home/.claude").mkdir(parents=True)
    os.mkfifo(tmp_path / "home/.claude/settings.json")
    assert can_refuse("claude", tmp_path)


def test_gemini_keeps_a_hook_that_was_deleted_after_its_start(tmp_path):
    write(tmp_path / "home/.gemini/settings.json", b"{}", changed=SINCE + 60)
    assert can_refuse("gemini", tmp_path)


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("copy/hooks/hooks.json", '{"hooks": {"Stop": []}}', False),
        ("copy/hooks/hooks.json", HOOK, True),
        ("copy/skills/guard/SKILL.md", SKILL, True),
        ("copy/.claude-plugin/plugin.json", '{"hooks": "./elsewhere.json"}', True),
        (
            "b/.claude-plugin/marketplace.json",
            '{"plugins": [{"name": "guard", "hooks": {}}]}',
            True,
        ),
        ("installed_plugins.json", '{"plugins": 3}', True),
    ],
)
def test_claudes_plugins_are_looked_into(path, text, expected, tmp_path):
    store = tmp_path / "home/.claude/plugins"
    write(store.with_name("settings.json"), PLUGIN.encode())
    put(store / "b/.claude-plugin/marketplace.json", {"plugins": [{"name": "guard"}]})
    market = {"source": {"source": "github"}, "installLocation": f"{store}/b"}
    put(store / "known_marketplaces.json", {"b": market})
    copies = [{"installPath": f"{store}/copy"}]
    put(store / "installed_plugins.json", {"plugins": {"guard@b": copies}})
    write(store / path, text.encode())
    assert can_refuse("claude", tmp_path) is expected
