import shlex
from typing import TYPE_CHECKING

import click
import msgspec

from fm_deliver.cli import options, output
from fm_deliver.model.errors import BackendError
from fm_deliver.model.reasons import Reason

if TYPE_CHECKING:
    from fm_deliver.testing.demo import Scene

_OPENING = """\
Three sends to the practice agent, a pretend coding agent on a private terminal.
Each is checked against the agent's own record of what reached it."""
_CLOSING = "All checks passed. For your own agents, start with `fm-deliver list`."


@click.command("demo")
@options.json
def command(json: bool) -> int:
    """Show a delivery, a draft kept and a dialog left alone.

    It needs no multiplexer and no real agent, and uses neither your config nor your journal.

    \b
    Example:
      fm-deliver demo
    """
    from fm_deliver.testing.demo import play

    if not json:
        output.result(_OPENING)
    passed = True
    try:
        for number, scene in enumerate(play(), 1):
            passed &= scene.ok
            if json:
                output.as_json(msgspec.structs.asdict(scene) | {"ok": scene.ok})
            else:
                output.result(f"\n{number}. {scene.title}\n\n{_told(scene)}")
    except OSError as error:
        detail = f"The practice agent could not run: {error}"
        raise BackendError(Reason.BACKEND_ERROR, detail) from error
    if not passed:
        output.tell("A check failed. That is a bug in fm-deliver: please report this output.")
    elif not json:
        output.result(f"\n{_CLOSING}")
    return 0 if passed else 1


def _told(scene: "Scene") -> str:
    receipt = scene.receipt
    lines = [
        f"send {shlex.quote(scene.message)}",
        f"{receipt.outcome} ({receipt.reason}), exit {receipt.exit_code}, {receipt.elapsed_ms} ms",
        receipt.detail,
        "",
        *(f"│ {row}" for row in scene.screen.splitlines()),
        "",
        *(f"{'ok' if true else 'FAILED':6}  {claim}" for claim, true in scene.checks.items()),
    ]
    return "\n".join(f"   {line}".rstrip() for line in lines)
