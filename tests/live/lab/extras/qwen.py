"""Qwen Code."""

import json

from tests.live.lab.recipes import KEY, Extra, Launch, Options


def _launch(o: Options) -> Launch:
    settings = {
        "security": {"auth": {"selectedType": "openai"}},
        "general": {"enableAutoUpdate": False},
        "privacy": {"usageStatisticsEnabled": False},
    }
    env = {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": f"{o.url}/v1", "OPENAI_MODEL": "fake-model"}
    return Launch(
        ["qwen", "--approval-mode", "default"], {".qwen/settings.json": json.dumps(settings)}, env
    )


RECIPE = Extra(
    package="@qwen-code/qwen-code",
    version="0.24.4",
    launch=_launch,
    ready=r"Type your message",
    busy=r"esc to cancel",
    permission=r"Allow execution of",
)
