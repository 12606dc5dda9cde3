"""A key for a task's pane, and what firstmate has to be told of it."""

from fm_deliver.api.pane import attach
from fm_deliver.crew import scripts
from fm_deliver.crew.home import Home
from fm_deliver.crew.tasks import Task, check_unchanged
from fm_deliver.model.errors import BackendError
from fm_deliver.model.keys import parse_key
from fm_deliver.model.reasons import Reason
from fm_deliver.places.setup import Setup

_BUSY_SCRIPT = "fm-busy-event.sh"


def press(setup: Setup, home: Home, task: Task, key: str) -> str | None:
    """Gives a warning, if there is one. A key needs no reading, so any agent can get one."""
    pane = attach(task.target, host=task.remote_host, setup=setup)
    check_unchanged(home, task)
    pane.key(key)
    if parse_key(key) != "Escape":
        return None
    record_idle(home, task)
    if task.harness == "muse":
        return (
            "muse puts an interrupted prompt back in its input box. That looks like a person's "
            f"draft, so it is left there. `fm-send {task.id} --key C-u` clears it."
        )
    return None


def record_idle(home: Home, task: Task) -> None:
    """Interrupted, Claude runs none of the hooks that keep firstmate's busy record."""
    if task.harness != "claude" or not home.path(task.id, ".busy-gen").is_file():
        return
    generation = task.fields.get("busy_gen")
    done = scripts.run(
        home,
        scripts.script(home, _BUSY_SCRIPT) or _BUSY_SCRIPT,
        *("apply", home.state, task.id, "idle"),
        *(("--gen", generation) if generation else ("--current-gen",)),
        *("--source", "fm-interrupt", "--event", "interrupt"),
    )
    if done.returncode:
        raise BackendError(
            Reason.BAD_FILE,
            f"Escape was pressed, so don't repeat it, but firstmate may still list {task.id} as "
            f"busy: {scripts.complaint(done)}. Check {home.path(task.id, '.busy-state')}.",
            maybe_written=True,
        )
