"""A pane's address as firstmate writes it, with no backend in front."""

from typing import NamedTuple

from fm_deliver.crew.home import Home
from fm_deliver.crew.tasks import Task, address_key, target_of, tasks
from fm_deliver.model.errors import InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.target import parse_target
from fm_deliver.places.setup import Setup


class Address(NamedTuple):
    target: str
    owner: Task | None = None
    """The task whose record has this address."""


def find_address(setup: Setup, home: Home, word: str) -> Address:
    """For a word that names no task. Any other name is refused, never guessed."""
    for task in tasks(home):
        recorded = task.fields.get(address_key(task.fields.get("backend", "")))
        if recorded == word and task.remote_host is None:
            return Address(task.target, task)
        # As a tmux address, it could be some other pane.
        if task.fields.get("herdr_pane_id") == word:
            detail = f"{word!r} is the herdr pane of {task.id}, without its session. Use {task.id}."
            raise InputError(Reason.BAD_TARGET, detail)
    if ":" not in word and not word.startswith("%"):
        raise InputError(
            Reason.NO_PANE,
            f"{home.state} has no task {word!r}. Give a task id, fm-ID or an explicit address.",
        )
    if word.count(":") >= 2 and parse_target(word, setup.registry.backends).backend is None:
        return Address(target_of("herdr", word, None))
    return Address(word)
