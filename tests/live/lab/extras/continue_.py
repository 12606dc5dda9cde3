"""Continue. It would update itself at the start."""

import json

from tests.live.lab.recipes import KEY, Extra, Launch, Options


def _launch(o: Options) -> Launch:
    model = {
        "name": "fake-model",
        "provider": "openai",
        "model": "fake-model",
        "apiBase": f"{o.url}/v1",
        "apiKey": KEY,
        "roles": ["chat"],
    }
    config = {"name": "lab", "version": "1.0.0", "schema": "v1", "models": [model]}
    files = {
        ".continue/config.yaml": json.dumps(config),
        ".continue/.onboarding_complete": "",
        ".continue/index/globalContext.json": json.dumps({"autoUpdateCli": False}),
    }
    return Launch(["cn"], files, {"CONTINUE_METRICS_ENABLED": "0"})


RECIPE = Extra(
    package="@continuedev/cli",
    version="1.5.47",
    launch=_launch,
    ready=r"Ask anything",
    busy=r"esc to interrupt",
    permission=r"Would you like to continue\?",
    quit="/exit",
)
