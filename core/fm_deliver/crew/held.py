"""Decisions that firstmate has moved from a status log to its backlog, to wait for the captain."""

import re
from collections.abc import Collection

from fm_deliver.crew import scripts
from fm_deliver.crew.home import Home
from fm_deliver.model.errors import Error
from fm_deliver.model.reasons import Reason

_SCRIPT = "fm-captain-hold.sh"
_ITEM = re.compile(r"[A-Za-z0-9._][A-Za-z0-9._-]*")


def find(home: Home, task_id: str, key: str) -> str | None:
    """The id of the open backlog item that holds this decision."""
    if not (_ITEM.fullmatch(key) and scripts.script(home, _SCRIPT)):
        return None
    backlog = scripts.script(home, "fm-tasks-axi.sh") or "tasks-axi"
    for item in (key, f"{task_id}-decision-{key}"):
        shown = scripts.run(home, backlog, "show", item, "--full")
        fields = dict(reversed(re.findall(r"^  (\w+): (.*)", shown.stdout, re.MULTILINE)))
        is_held = fields.get("hold_kind") == "captain" and fields.get("state") != "done"
        if is_held and not shown.returncode:
            return item
    return None


def answer(home: Home, task_id: str, items: Collection[str], line: str) -> None:
    """`line` has no tab or line break, which would start another field or answer."""
    done = scripts.run(
        home,
        scripts.script(home, _SCRIPT) or _SCRIPT,
        *("answers", "--source", f"fm-send to {task_id}"),
        stdin="".join(f"{item}\t{line}\t\n" for item in items),
    )
    if done.returncode:
        raise Error(
            Reason.DECISION_NOT_CLOSED,
            f"The answer was sent, so do not resend it, but {', '.join(items)} may still be held: "
            f"{scripts.complaint(done)}. Close it with `{_SCRIPT} answer`.",
        )
