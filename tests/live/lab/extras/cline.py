"""Cline. Its provider file is the one that `cline auth` writes."""

import json

from tests.live.lab.recipes import KEY, Extra, Launch, Options

PROVIDER = "openai-compatible"


def _launch(o: Options) -> Launch:
    settings = {
        "provider": PROVIDER,
        "apiKey": KEY,
        "model": "fake-model",
        "baseUrl": f"{o.url}/v1",
    }
    entry = {"settings": settings, "updatedAt": "2026-01-01T00:00:00.000Z", "tokenSource": "manual"}
    providers = {"version": 1, "lastUsedProvider": PROVIDER, "providers": {PROVIDER: entry}}
    return Launch(
        # By default the third refused tool brings a question, and the race refuses thirty.
        ["cline", "--auto-approve", "false", "--retries", "100"],
        {".cline/data/settings/providers.json": json.dumps(providers)},
        {"CLINE_NO_AUTO_UPDATE": "1", "CLINE_DISABLE_CLINE_PASS_NOTICE": "1"},
    )


RECIPE = Extra(
    package="cline",
    version="3.0.76",
    launch=_launch,
    ready=r"❯ What can I do for you\?",
    busy=r"(?m)^ [⠁-⣿] ",
    permission=r"Approve tool call\?",
)
