import click

from fm_deliver.api.pane import attach
from fm_deliver.cli import options, output, stakes


@click.command("key")
@options.target
@options.host
@click.argument("keys", metavar="KEY...", nargs=-1, required=True)
@options.json
def command(
    target: str, keys: tuple[str, ...], harness: str | None, host: str | None, json: bool
) -> None:
    """Press keys, whatever the screen shows.

    A KEY is one character, C-a to C-z, M-a to M-z, F1 to F12, or one of Enter, M-Enter, Escape,
    Tab, S-Tab, Backspace, Delete, Space, Up, Down, Left, Right, Home, End, PageUp and PageDown.

    \b
    Example:
      fm-deliver key %3 Down Enter
    """
    with stakes.stated():
        pane = attach(target, harness=harness, host=host, setup=options.setup_for(host))
        pane.key(*keys)
    if json:
        with output.after("The keys were pressed."):
            output.as_json({"outcome": "done", "target": pane.target, "host": host, "keys": keys})
