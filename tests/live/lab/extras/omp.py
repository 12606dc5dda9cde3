"""oh-my-pi."""

import json

from tests.live.lab.recipes import KEY, Extra, Launch, Options


def _launch(o: Options) -> Launch:
    provider = {
        "baseUrl": f"{o.url}/v1",
        "api": "openai-completions",
        "apiKey": KEY,
        "models": [{"id": "fake-model"}],
    }
    config = {
        "modelRoles": {"default": "lab/fake-model"},
        "startup": {"checkUpdate": False, "setupWizard": False},
        "tools": {"approvalMode": "always-ask"},
    }
    return Launch(
        ["omp"],
        {
            ".omp/agent/models.yml": json.dumps({"providers": {"lab": provider}}),
            ".omp/agent/config.yml": json.dumps(config),
        },
    )


RECIPE = Extra(
    package="@oh-my-pi/pi-coding-agent",
    version="18.2.3",
    launch=_launch,
    needs={"bun": "1.5.0"},
    ready=r"π >",
    busy=r"Working…",
    permission=r"Allow tool: bash",
)
