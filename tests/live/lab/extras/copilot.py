"""GitHub Copilot CLI."""

import json

from tests.live.lab.recipes import Extra, Launch, Options


def _launch(o: Options) -> Launch:
    config = {"trustedFolders": [str(o.project)] * (not o.trust_dialog), "banner": "never"}
    env = {
        "COPILOT_OFFLINE": "true",
        "COPILOT_PROVIDER_BASE_URL": f"{o.url}/v1",
        "COPILOT_MODEL": "fake-model",
        "COPILOT_AUTO_UPDATE": "false",
    }
    return Launch(["copilot"], {".copilot/config.json": json.dumps(config)}, env)


RECIPE = Extra(
    package="@github/copilot",
    version="1.0.102",
    launch=_launch,
    ready=r"(?s)╹▀.*fake-model",
    busy=r"Working.* esc|● Cancelling",
    permission=r"Do you want to run this command\?",
    quit="/exit",
)
