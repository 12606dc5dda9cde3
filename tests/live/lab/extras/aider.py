"""Aider."""

import json

from tests.live.lab.recipes import KEY, Extra, Launch, Options

MODEL = "openai/fake-model"


def _launch(o: Options) -> Launch:
    config = {
        "model": MODEL,
        "check-update": False,
        "analytics-disable": True,
        "show-model-warnings": False,
        "show-release-notes": False,
        "gitignore": False,
    }
    # As for the models that it knows. With the format for unknown ones it suggests no command.
    model = {"name": MODEL, "edit_format": "diff", "reminder": "sys", "examples_as_sys_msg": True}
    files = {
        ".aider.conf.yml": json.dumps(config),
        ".aider.model.settings.yml": json.dumps([model]),
    }
    env = {
        "OPENAI_API_BASE": f"{o.url}/v1",
        "OPENAI_API_KEY": KEY,
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    }
    return Launch(["aider"], files, env)


RECIPE = Extra(
    package="aider-chat",
    version="0.86.2",
    launch=_launch,
    registry="pypi",
    ready=r"─\n>\s*\Z",
    busy=r"Waiting for .*\s*\Z",
    permission=r"\(Y\)es/\(N\)o.*: *\n*\Z",
    quit="/exit",
)
