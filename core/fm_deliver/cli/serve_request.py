import click

from fm_deliver.api.hosts.serving import serve
from fm_deliver.api.hosts.wire import SUBCOMMAND


@click.command(SUBCOMMAND, hidden=True)
def command() -> None:
    """Carry out one request from stdin. `--host` runs this on the other host.

    \b
    Example:
      fm-deliver state --host build1 %3
    """
    serve()
