"""Tasks as targets of any command, with firstmate's guards and its rules for secondmates."""

from functools import partial

from fm_deliver import crew
from fm_deliver.crew.guards import check_may_steer
from fm_deliver.crew.home import Home
from fm_deliver.crew.secondmates import send_marked
from fm_deliver.crew.tasks import Task, check_unchanged, find_task, tasks
from fm_deliver.model.extensions import Alias

_ONLY_SENDS = (
    "{0} is a secondmate, which takes only plain messages and replies in its status log. "
    "Run `fm-send {0} TEXT`."
)


def alias_for(home: Home, word: str) -> Alias | None:
    task = find_task(home, word)
    return _alias(home, task) if task else None


def all_aliases(home: Home) -> list[Alias]:
    return [_alias(home, task) for task in tasks(home)]


def _alias(home: Home, task: Task) -> Alias:
    return Alias(
        name=task.id,
        target=task.target,
        harness=task.harness,
        variant=task.harness != (task.fields.get("harness") or None),
        no_messages=_ONLY_SENDS.format(task.id) if task.is_secondmate else None,
        wrap_send=partial(send_marked, home, task.id) if task.is_secondmate else None,
        host=task.remote_host,
        check=partial(_check, home, task),
        interrupted=partial(_interrupted, home, task),
    )


def _interrupted(home: Home, task: Task) -> None:
    crew.keys.record_idle(home, task)  # Loaded late: most commands only look a name up.


def _check(home: Home, task: Task) -> None:
    check_may_steer(home, task.id)
    check_unchanged(home, task)
