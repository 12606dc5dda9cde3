"""Cline. Its provider is set by `cline auth`, which this recipe does not run yet."""

from tests.live.lab.recipes import Extra, Launch, Options


def _launch(o: Options) -> Launch:
    return Launch(["cline", "--auto-approve", "false"], {}, {"CLINE_NO_AUTO_UPDATE": "1"})


RECIPE = Extra(
    package="cline",
    version="3.0.76",
    launch=_launch,
    ready=r"What can I do for you\?",
    busy=r"esc to cancel",
    permission=r"Approve tool call\?",
    reject_key="n",
)
