import os
import time
from typing import TYPE_CHECKING, Unpack, get_args

import click

from fm_deliver.cli import options, output, text, unwatched
from fm_deliver.model.errors import Error
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import Receipt, WhenBusy

if TYPE_CHECKING:
    from fm_deliver.api.messages import SendOptions


class _Send(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """`send %1 run git add --all` must not become a broadcast."""
        rest = super().parse_args(ctx, list(args))
        named = len(ctx.params["to"] or ()) + bool(ctx.params["all"])
        if named and ctx.params["words"]:
            parser = self.make_parser(ctx)
            parser.allow_interspersed_args = False
            leading = parser.parse_args(args)[2]
            late = sum(option.name in ("to", "all") for option in leading) < named
            if late and not ctx.resilient_parsing:
                raise click.UsageError(
                    "--all and --to go before the text, in place of TARGET, so nothing was sent. "
                    "If they are part of the text, put `--` before it.",
                    ctx,
                )
        return rest


@click.command("send", cls=_Send)
@click.argument("target", required=False, shell_complete=options.complete_target)
@options.harness
@options.host
@click.argument("words", metavar="[TEXT]...", nargs=-1)
@text.file
@options.wait
@options.timeout
@click.option(
    "--when-busy",
    type=click.Choice(get_args(WhenBusy)),
    help="During a turn: auto queues where that is safe and else waits; force may answer a "
    "dialog that opens at that instant.  [auto]",
)
@click.option("--command", is_flag=True, help="Let the agent run the text as one of its commands.")
@click.option("--id", metavar="KEY", help="Make the send repeatable: one KEY, one delivery.")
@click.option(
    "--durable",
    is_flag=True,
    help="Store what can't go in now, for `watch` to deliver. --wait is then 0 unless given.",
)
@click.option("--ttl", type=float, metavar="S", help="Seconds until a stored message expires.")
@click.option("--inbox", is_flag=True, help="Write to a firstmate task's inbox, and ring for it.")
@click.option(
    "--resolve-key",
    metavar="KEY",
    multiple=True,
    help="Close this open decision of a firstmate task, once the message is proven or stored.",
)
@click.option("--from", "sender", metavar="NAME", help="Say who wrote, and how to reply.")
@click.option(
    "--to",
    metavar="TARGET",
    multiple=True,
    help="In place of TARGET; repeat it.",
    shell_complete=options.complete_target,
)
@click.option("--all", is_flag=True, help="In place of TARGET: every agent but the caller.")
@click.option(
    "--only-harness",
    metavar="NAME",
    multiple=True,
    help="Only agents of this kind.",
    shell_complete=options.complete_harness,
)
@click.option("--only-name", metavar="GLOB", multiple=True, help="Only agents with such a name.")
@click.option(
    "--only-activity",
    type=click.Choice(["idle", "busy", "blocked", "unknown"]),
    multiple=True,
    help="Only agents that are in this state now.",
)
@options.json
def command(
    target: str | None,
    words: tuple[str, ...],
    file: str | None,
    harness: str | None,
    host: str | None,
    id: str | None,
    inbox: bool,
    resolve_key: tuple[str, ...],
    sender: str | None,
    to: tuple[str, ...],
    all: bool,
    only_harness: tuple[str, ...],
    only_name: tuple[str, ...],
    only_activity: tuple[str, ...],
    json: bool,
    **terms: Unpack["SendOptions"],
) -> int:
    """Deliver a message, and prove that it arrived.

    TEXT is UTF-8, up to 1 MB; `-` reads it from stdin, and `--` goes before text that starts with
    a dash. A draft, a dialog or a shell is never typed into.

    \b
    Examples:
      fm-deliver send %3 "Run the tests."
      git diff | fm-deliver send --id review-42 %3 -
      fm-deliver send --durable --ttl 3600 %3 "Rebase when you can."
      fm-deliver send --all --only-activity idle --from lead "main has moved."
    """
    only = {"only_harness": only_harness, "only_name": only_name, "only_activity": only_activity}
    for_task = inbox or bool(resolve_key)
    if for_task and (to or all or host is not None):
        raise click.UsageError("--inbox and --resolve-key take one task: no --to, --all or --host.")
    if to or all:
        from fm_deliver.cli import broadcast

        words = words if target is None else (target, *words)
        audience = {"to": to, "all": all, "harness": harness, **only}
        return broadcast.send(words, file, host, id, json, sender=sender, **audience, **terms)
    if any(only.values()):
        raise click.UsageError("The --only options need --all or --to.")
    if target is None:
        raise click.UsageError("Missing argument 'TARGET'. Give one, or --to or --all.")
    if host is not None:
        from fm_deliver.cli import far

        given = {"harness": harness, "sender": sender, **terms}
        receipt = far.deliver("send", Receipt, host, target, words, file, id, given)
        if receipt.outcome == "stored":
            unwatched.warn(host, None)
        return output.receipt(receipt, json)
    # Imported here, because a send to another host needs none of it.
    from fm_deliver.api.messages import recorded_receipt, send
    from fm_deliver.delivery.journal import new_id
    from fm_deliver.delivery.send import receipt_for

    started = time.monotonic()
    id = new_id() if id is None else id
    setup, message = None, b""
    try:
        message = text.gather(words, file)
        setup = options.load_setup()
        if for_task or os.environ.get("FM_HOME"):
            from fm_deliver.cli import fm_send
            from fm_deliver.crew import sending

            fm_send.warn_of_watcher()
            receipt = sending.send(
                target,
                message,
                inbox=inbox,
                resolve_keys=resolve_key,
                harness=harness,
                id=id,
                sender=sender,
                setup=setup,
                **terms,
            )
            fm_send.warn_of_doorbell(receipt)
        else:
            if sender is not None:
                from fm_deliver.api.signature import signed

                message = signed(
                    message, sender, setup, command=terms["command"], remote=False
                ).encode()
            receipt = send(target, message, harness=harness, id=id, setup=setup, **terms)
    except Error as error:
        receipt = receipt_for(error, id, target, started)
    except KeyboardInterrupt:
        recorded = recorded_receipt(setup, id, target, message) if setup else None
        stopped = Error(Reason.INTERRUPTED, "Interrupted.")
        receipt = recorded or receipt_for(stopped, id, target, started)
    if setup and receipt.outcome == "stored" and not inbox:
        unwatched.warn(receipt.host, setup)
    return output.receipt(receipt, json)
