"""How to start each agent at its idle composer, offline, against the fake model."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

KEY = "dummy-key-for-the-fake-model"


@dataclass(frozen=True)
class Options:
    url: str  # the fake model's base URL, without a path
    home: Path
    project: Path
    theme: str = "dark"  # "dark" or "light"
    trust_dialog: bool = False  # leave the first-run folder trust dialog on


@dataclass(frozen=True)
class Launch:
    argv: list[str]
    files: dict[str, str]  # by path relative to the home
    env: dict[str, str] = field(default_factory=dict)
    accept_trust: bool = False  # no setting skips the trust dialog: answer it with Enter


@dataclass(frozen=True)
class Recipe:
    package: str
    version: str
    ready: str  # regex that matches the screen once the composer takes input
    trust: str  # regex that matches the trust dialog
    launch: Callable[[Options], Launch]


@dataclass(frozen=True, kw_only=True)
class Extra(Recipe):
    """An agent in a folder of its own, and what a person knows of it. Patterns match the screen."""

    trust: str = r"(?i)trust"
    registry: str = "npm"  # or "pypi" or "conda"
    needs: dict[str, str] = field(default_factory=dict)  # more packages, and their versions
    busy: str
    permission: str
    deaf: float = 0  # seconds for which that dialog ignores keys, with no sign
    asks_why: str | None = None  # a field that follows a refusal, and that Enter closes
    quit: str = "/quit"
    confirms_quit: str | None = None  # the key, if it asks


def _claude(o: Options) -> Launch:
    state = {
        "hasCompletedOnboarding": True,
        "theme": o.theme,
        "customApiKeyResponses": {"approved": [KEY[-20:]], "rejected": []},
        "projects": {str(o.project): {"hasTrustDialogAccepted": not o.trust_dialog}},
    }
    settings = {"theme": o.theme}
    return Launch(
        ["claude", "--permission-mode", "manual"],
        {".claude.json": json.dumps(state), ".claude/settings.json": json.dumps(settings)},
        {
            "ANTHROPIC_BASE_URL": o.url,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": "1",  # Offline, nothing else turns it on.
            "CLAUDE_CODE_TMPDIR": f"{o.home}/.tmp",
        },
    )


def _codex(o: Options) -> Launch:
    # Codex has no light/dark setting: it asks the terminal for its colours.
    # The Codexes of one home share a daemon, which ends with that home.
    config = f"""\
model = "fake-model"
model_provider = "lab"
approval_policy = "on-request"
sandbox_mode = "read-only"
check_for_update_on_startup = false

[model_providers.lab]
name = "Lab"
base_url = "{o.url}/v1"
wire_api = "responses"
env_key = "LAB_API_KEY"
"""
    if not o.trust_dialog:
        config += f'\n[projects."{o.project}"]\ntrust_level = "trusted"\n'
    return Launch(["codex"], {".codex/config.toml": config}, {"LAB_API_KEY": KEY})


def _pi(o: Options) -> Launch:
    provider = {
        "baseUrl": f"{o.url}/v1",
        "api": "openai-completions",
        "apiKey": KEY,
        "models": [{"id": "fake-model"}, {"id": "fake-model-mini"}],
    }
    settings = {"defaultProvider": "lab", "defaultModel": "fake-model", "theme": o.theme}
    files = {
        ".pi/agent/models.json": json.dumps({"providers": {"lab": provider}}),
        ".pi/agent/settings.json": json.dumps(settings),
    }
    if o.trust_dialog:  # Pi asks only when the project has settings of its own
        files["demo/.pi/settings.json"] = "{}"
    return Launch(["pi"], files)


def _grok(o: Options) -> Launch:
    config = f"""\
[cli]
auto_update = false

[features]
remote_fetch = false
telemetry = false

[ui]
theme = "{o.theme}"

[permission]
ask = ["Bash(touch *)"]

[models]
default = "fake-model"

[model.fake-model]
model = "fake-model"
name = "Fake Model"
base_url = "{o.url}/v1"
env_key = "XAI_API_KEY"
context_window = 200000
"""
    files = {".grok/config.toml": config}
    if o.trust_dialog:  # Grok asks only when the project has settings of its own
        files["demo/.grok/config.toml"] = '[mcp_servers.demo]\ncommand = "true"\n'
    return Launch(["grok"], files, {"XAI_API_KEY": KEY})


def opencode(o: Options) -> Launch:
    # OpenCode picks light or dark from the terminal's colours, and has no trust dialog.
    config = {
        "model": "lab/fake-model",
        "autoupdate": False,
        "enabled_providers": ["lab"],
        "permission": {"bash": "ask"},
        "provider": {
            "lab": {
                "npm": "@ai-sdk/openai-compatible",
                "name": "Lab",
                "options": {"baseURL": f"{o.url}/v1", "apiKey": KEY},
                "models": {"fake-model": {"name": "Fake Model"}},
            }
        },
    }
    return Launch(
        ["opencode"],
        {".config/opencode/opencode.json": json.dumps(config)},
        {"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1"},
    )


def _kimi(o: Options) -> Launch:
    config = f"""\
default_model = "fake-model"
telemetry = false

[loop_control]
max_attempts_per_step = 2

[providers.lab]
type = "openai"
base_url = "{o.url}/v1"
api_key = "{KEY}"

[models.fake-model]
provider = "lab"
model = "fake-model"
max_context_size = 200000
"""
    return Launch(
        ["kimi"],
        {".kimi-code/config.toml": config, ".kimi-code/tui.toml": f'theme = "{o.theme}"\n'},
        accept_trust=not o.trust_dialog,
    )


def _gemini(o: Options) -> Launch:
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
        "model": {"name": "gemini-2.5-pro"},
        "ui": {"theme": "Default Light" if o.theme == "light" else "Default"},
    }
    files = {".gemini/settings.json": json.dumps(settings)}
    if not o.trust_dialog:
        files[".gemini/trustedFolders.json"] = json.dumps({str(o.project): "TRUST_FOLDER"})
    return Launch(["gemini"], files, {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": o.url})


RECIPES = {
    "claude": Recipe("@anthropic-ai/claude-code", "2.1.358", r"─\n❯", r"(?i)trust", _claude),
    "codex": Recipe("@openai/codex", "0.177.3", r"(?s)›.*fake-model", r"(?i)trust", _codex),
    "pi": Recipe("@earendil-works/pi-coding-agent", "1.10.0", r"fake-model", r"(?i)trust", _pi),
    "grok": Recipe("@xai-official/grok", "1.0.41", r"│ ❯|\nminimal", r"(?i)trust", _grok),
    "opencode": Recipe("opencode-ai", "1.19.5", r"Ask anything", r"Ask anything", opencode),
    "kimi": Recipe("@moonshot-ai/kimi-code", "2.1.0", r"│ >", r"(?i)trust", _kimi),
    "gemini": Recipe("@google/gemini-cli", "0.72.0", r"Type your", r"(?i)trust", _gemini),
}
