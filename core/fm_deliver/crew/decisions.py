"""The questions that tasks have open, and closing one with its answer."""

import os
import re
from collections.abc import Sequence

import msgspec

from fm_deliver.crew import status
from fm_deliver.crew.home import Home
from fm_deliver.model.errors import Error, InputError
from fm_deliver.model.reasons import Reason

_LONGEST_LINE = 220
_CUT = " [truncated]"
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


class Decision(msgspec.Struct, frozen=True, kw_only=True):
    task: str
    key: str
    verb: str
    """`needs-decision` or `blocked`."""
    note: str


def decisions(task: str | None = None) -> list[Decision]:
    """What is open in the firstmate home, or for one task: by task, then oldest first."""
    home = Home.from_env()
    if home is None or not os.path.isdir(home.state):
        raise InputError(
            Reason.BAD_ARGUMENT,
            "There is no firstmate home. Set FM_HOME to the folder that holds state/.",
        )
    if task is None:
        task_ids = sorted(log.stem for log in home.state.glob("[!.]*.status"))
    else:
        task_ids = [_known(home, task)]
    return [
        Decision(task=task_id, key=key, verb=verb, note=note)
        for task_id in task_ids
        for key, (verb, note) in status.fold(home.state / f"{task_id}.status").items()
    ]


def require_open(home: Home, task_id: str, keys: Sequence[str]) -> None:
    if not keys:
        return
    opened = status.fold(home.path(task_id, ".status"))
    for key in keys:
        if key not in opened:
            raise InputError(
                Reason.DECISION_NOT_OPEN,
                f"Task {task_id} has no open decision {key!r}. "
                f"See `fm-deliver decisions {task_id}`.",
            )


def close(home: Home, task_id: str, keys: Sequence[str], text: str) -> None:
    """Call this only once the answer is proven or on disk."""
    if not keys:
        return
    log = home.path(task_id, ".status")
    lines = [_resolved(key, text) for key in dict.fromkeys(keys)]
    try:
        status.append(log, lines)
    except OSError as error:
        raise Error(
            Reason.DECISION_NOT_CLOSED,
            f"The answer was sent, so do not resend it, but {log} can't be written: "
            f"{error.strerror}. Append by hand: {' and, on its own line: '.join(lines)}",
        ) from error


def _resolved(key: str, text: str) -> str:
    lead = f"resolved [key={key}]: answered: "
    line = lead + _CONTROL.sub("", " ".join(text.split()))
    if line.endswith(status.UNFINISHED[1:]):
        line += "."
    if len(line) <= _LONGEST_LINE:
        return line
    # A cut that reached the key would close nothing.
    return line[: max(_LONGEST_LINE - len(_CUT), len(lead))] + _CUT


def _known(home: Home, name: str) -> str:
    for task_id in (name, name.removeprefix("fm-")):
        if any(home.path(task_id, suffix).exists() for suffix in (".meta", ".status")):
            return task_id
    raise InputError(
        Reason.BAD_TARGET, f"{home.state} has no task {name!r}. See `fm-deliver list`."
    )
