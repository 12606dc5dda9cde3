"""Aider."""

from tests.live.lab.recipes import KEY, Extra, Launch, Options


def _launch(o: Options) -> Launch:
    command = (
        "aider --model openai/fake-model --no-check-update --no-show-model-warnings "
        "--analytics-disable --no-show-release-notes --no-gitignore --map-tokens 0"
    )
    env = {
        "OPENAI_API_BASE": f"{o.url}/v1",
        "OPENAI_API_KEY": KEY,
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    }
    return Launch(command.split(), {}, env)


RECIPE = Extra(
    package="aider-chat",
    version="0.86.2",
    launch=_launch,
    registry="pypi",
    ready=r"─\n>",
    busy=r"Waiting for ",
    permission=r"\(Y\)es/\(N\)o.*: *\n*\Z",
    quit="/exit",
    types_in_a_turn=False,
)
