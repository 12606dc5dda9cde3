import click

from fm_deliver.api.stored import cancel, stored_text
from fm_deliver.cli import options, output


@click.command("cancel")
@click.argument("id")
@click.option("--show", is_flag=True, help="Only print the message's text, and drop nothing.")
@options.host
@options.json
def command(id: str, show: bool, host: str | None, json: bool) -> int:
    """Drop a stored message, or one that expired or lost its agent.

    Exit 0 means that it was not sent and never will be. Exit 1 means that it has gone in already
    or is not stored, and exit 3 that it may have gone in.

    \b
    Examples:
      fm-deliver cancel --show review-42 > message.txt
      fm-deliver cancel review-42
    """
    setup = options.setup_for(host)
    if show:
        text = stored_text(id, host=host, setup=setup)
        if json:
            output.as_json({"id": id, "text": text})
        else:
            output.result(text)
        return 0
    ended = cancel(id, host=host, setup=setup)
    where = output.place(ended.target, host)
    if not ended.ok:
        output.tell(f"{ended.outcome} ({ended.reason}) {where}: {ended.detail}")
    with output.after(f"The outcome for {id} is {ended.outcome}."):
        if json:
            output.as_json(ended)
        elif ended.ok:
            output.result(output.harmless(f"cancelled for {where}, id {id}"))
    return ended.exit_code
