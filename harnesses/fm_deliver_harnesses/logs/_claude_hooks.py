"""Where Claude Code takes prompt hooks from."""

from pathlib import Path

from fm_deliver.plugin import RunningAgent
from fm_deliver_harnesses.logs import _hooks as hooks
from fm_deliver_harnesses.logs import _shared as shared

HOOK = "UserPromptSubmit"
MANAGED = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")
SETTINGS = (
    *("settings.json", "settings.local.json", "remote-settings.json"),
    *("managed-settings.json", "managed-settings.d/*.json"),
)
INSTRUCTIONS = ("skills/*/SKILL.md", "commands/**/*.md", "agents/**/*.md")
"""Their front matter can declare hooks."""
UNLISTED_PLUGINS = ("skills/*/.claude-plugin", "plugins/synced/*")
MORE_SETTINGS = (
    *("CLAUDE_CODE_MANAGED_SETTINGS_PATH", "CLAUDE_CODE_REMOTE_SETTINGS_PATH"),
    *("CLAUDE_CODE_PLUGIN_DIRS", "CLAUDE_CODE_PLUGIN_SEED_DIR", "CLAUDE_CODE_PLUGIN_CACHE_DIR"),
)


def has_prompt_hook(agent: RunningAgent, home: Path) -> bool:
    managed = [*MANAGED, *(f"{folder}/.claude" for folder in MANAGED)]
    folders = [str(home), *hooks.in_projects(agent, ".claude"), *managed]
    settings = list(hooks.files(folders, *SETTINGS))
    return (
        hooks.in_arguments(agent, r"--(?:(?:managed-)?settings|plugin-|add-dir|agents)")
        or any(hooks.named_by(agent, *MORE_SETTINGS))
        or hooks.mention(HOOK, settings)
        or hooks.mention(HOOK, hooks.files(folders, *INSTRUCTIONS))
        or any(hooks.files(folders, *UNLISTED_PLUGINS))
        or any(_may_have_one(plugin, home / "plugins") for plugin in _enabled_plugins(settings))
        or hooks.has_profile("com.anthropic.claudecode")
    )


def _enabled_plugins(settings: list[str]) -> set[str]:
    tables = (shared.read_object(Path(path)).get("enabledPlugins") for path in settings)
    return {name for each in tables if isinstance(each, dict) for name in each if each[name]}


def _may_have_one(plugin: str, store: Path) -> bool:
    try:
        copies = shared.read_object(store / "installed_plugins.json")["plugins"][plugin]
        roots = [copy["installPath"] for copy in copies]
        market = shared.read_object(store / "known_marketplaces.json")[plugin.partition("@")[2]]
        # A plugin from a marketplace on this machine runs where it is, and not from its copy.
        if market["source"]["source"] in ("directory", "file"):
            return True
        listing = shared.read_object(
            Path(market["installLocation"], ".claude-plugin/marketplace.json")
        )
        [entry] = (each for each in listing["plugins"] if each["name"] == plugin.partition("@")[0])
    except (OSError, LookupError, TypeError, ValueError):
        return True
    return (
        "hooks" in entry
        or hooks.mention(r'"(?:hooks|modules)"', hooks.files(roots, ".claude-plugin/plugin.json"))
        or hooks.mention(f'{HOOK}|"modules"', hooks.files(roots, "hooks/*.json", *INSTRUCTIONS))
    )
