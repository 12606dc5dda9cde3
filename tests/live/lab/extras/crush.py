"""Crush."""

import json

from tests.live.lab.recipes import KEY, Extra, Launch, Options


def _launch(o: Options) -> Launch:
    models = [{"id": "fake-model", "name": "Fake Model", "context_window": 200000}]
    provider = {
        "type": "openai-compat",
        "base_url": f"{o.url}/v1",
        "api_key": KEY,
        "models": models,
    }
    model = {"provider": "lab", "model": "fake-model"}
    off = ("disable_provider_auto_update", "disable_metrics", "disable_default_providers")
    config = {
        "providers": {"lab": provider},
        "models": {"large": model, "small": model},
        "options": dict.fromkeys(off, True),
    }
    return Launch(
        ["crush"], {".config/crush/crush.json": json.dumps(config), "demo/AGENTS.md": "# Demo\n"}
    )


RECIPE = Extra(
    package="crush",
    version="0.46.1",
    launch=_launch,
    registry="conda",
    ready=r":::",
    busy=r"esc cancel",
    permission=r"Allow for Session",
    quit="exit",
    confirms_quit="y",
)
