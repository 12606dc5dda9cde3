"""A key for a task's pane, and what firstmate has to be told of it."""

from fm_deliver.api.pane import Pane, attach
from fm_deliver.crew import scripts
from fm_deliver.crew.home import Home
from fm_deliver.crew.tasks import Task, check_unchanged
from fm_deliver.model.errors import BackendError, Error
from fm_deliver.model.keys import parse_key
from fm_deliver.model.reasons import Reason
from fm_deliver.places.setup import Setup

_BUSY_SCRIPT = "fm-busy-event.sh"


def press(setup: Setup, home: Home, task: Task, key: str) -> str | None:
    """Gives a warning, if there is one. A key needs no reading, so any agent can get one."""
    pane = attach(task.target, host=task.remote_host, setup=setup)
    check_unchanged(home, task)
    if parse_key(key) != "Escape":
        pane.key(key)
        return None
    warning = _escape(setup, pane)
    record_idle(home, task)
    if task.harness == "muse":
        return (
            "muse puts an interrupted prompt back in its input box. That looks like a person's "
            f"draft, so it is left there. `fm-send {task.id} --key C-u` clears it."
        )
    return warning


def _escape(setup: Setup, pane: Pane) -> str | None:
    """A prompt that the agent puts back would keep the next message out, as a draft does."""
    if _would_put_prompt_back(setup, pane):
        ended = pane.interrupt()
        if ended.outcome == "unconfirmed" or ended.reason is Reason.TURN_ENDED:
            is_clean = ended.ok and ended.prompt != "left" and ended.queue != "returned"
            return None if is_clean else ended.detail
    pane.key("Escape")
    return None


def _would_put_prompt_back(setup: Setup, pane: Pane) -> bool:
    try:
        now = pane.read()
    except Error:
        return False
    harness = setup.registry.harnesses.get(now.harness or "")
    if harness is None or (now.activity, now.composer) != ("busy", "empty"):
        return False
    rules = harness.interrupt
    return rules.puts_prompt_back and [*map(parse_key, rules.keys)] == ["Escape"]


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
