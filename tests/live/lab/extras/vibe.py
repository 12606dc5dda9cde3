"""Mistral Vibe."""

from tests.live.lab.recipes import KEY, Extra, Launch, Options


def _launch(o: Options) -> Launch:
    config = f"""\
active_model = "fake-model"
enable_update_checks = false
enable_telemetry = false

[[providers]]
name = "lab"
api_base = "{o.url}/v1"
api_key_env_var = "LAB_API_KEY"

[[models]]
name = "fake-model"
provider = "lab"
alias = "fake-model"
"""
    files = {".vibe/config.toml": config}
    if not o.trust_dialog:
        files[".vibe/trusted_folders.toml"] = f'trusted = ["{o.project}"]\n'
    return Launch(["vibe"], files, {"LAB_API_KEY": KEY})


RECIPE = Extra(
    package="mistral-vibe",
    version="3.0.2",
    launch=_launch,
    registry="pypi",
    ready=r"─ *\n>",
    busy=r"to interrupt",
    permission=r"Permission for the",
    deaf=0.6,
    quit="/exit",
)
