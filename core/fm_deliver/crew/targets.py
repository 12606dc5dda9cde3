"""Tasks as targets."""

from functools import partial

from fm_deliver.crew.home import Home
from fm_deliver.crew.tasks import Task, check_unchanged, find_task, tasks
from fm_deliver.model.alias import Alias

SECONDMATE = (
    "{} is a secondmate, whose messages need routing records that only firstmate writes. "
    "Use its own fm-send.sh."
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
        no_messages=SECONDMATE.format(task.id) if task.kind == "secondmate" else None,
        host=task.remote_host,
        check=partial(check_unchanged, home, task),
    )
