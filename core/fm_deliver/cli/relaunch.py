import os

import click

from fm_deliver.cli import launch, options, output, stakes


@click.command("relaunch")
@options.target
@options.host
@launch.arguments
@click.option("--resume", is_flag=True, help="Go on with this agent's own conversation.")
@click.option(
    "--as",
    "successor",
    metavar="HARNESS",
    help="Start another kind of agent.",
    shell_complete=options.complete_harness,
)
@launch.model
@launch.message
@launch.timeout
@options.json
def command(
    target: str,
    args: tuple[str, ...],
    harness: str | None,
    host: str | None,
    resume: bool,
    successor: str | None,
    model: str | None,
    message: str | None,
    timeout: float | None,
    json: bool,
) -> int:
    """Replace an agent, in the same pane and directory.

    It keeps its name, model and options, unless ARGs or --as replace them. If a relaunch is cut
    short, the same command finishes it.

    \b
    Example:
      fm-deliver relaunch api --resume
    """
    doubt = "The agent may have been stopped: the same command finishes the relaunch."
    with stakes.stated("Nothing was stopped or typed.", doubt):
        pane = options.pane(target, harness, host)
        result = pane.relaunch(
            resume=resume,
            successor=successor,
            model=model,
            message=None if message is None else os.fsencode(message),
            args=args or None,
            timeout=timeout,
        )
    return output.verb(result, json)
