"""Kilo, a fork of OpenCode."""

from tests.live.lab.recipes import Extra, Launch, Options, opencode


def _launch(o: Options) -> Launch:
    [config] = opencode(o).files.values()
    env = {
        "KILO_DISABLE_MODELS_FETCH": "1",
        "KILO_DISABLE_DEFAULT_PLUGINS": "1",
        "KILO_TELEMETRY_LEVEL": "off",
    }
    return Launch(["kilo"], {".config/kilo/kilo.json": config}, env)


RECIPE = Extra(
    package="@kilocode/cli",
    version="7.7.7",
    launch=_launch,
    ready=r"Ask anything",
    busy=r"esc\s+interrupt",
    permission=r"Permission required",
    asks_why=r"Reject permission",
)
