"""Whether a launch, and so its name, still stands for what is in its pane."""

from fm_deliver.journal import launches
from fm_deliver.journal.launches import Launch
from fm_deliver.journal.messages import Journal
from fm_deliver.model.errors import Error, JournalError
from fm_deliver.model.reasons import PANE_GONE
from fm_deliver.model.target import parse_target
from fm_deliver.places import aliases
from fm_deliver.places.endpoint import Endpoint, Look, as_shown, backend_of
from fm_deliver.places.setup import Setup
from fm_deliver.plugin.processes import LAUNCH_MARK, environment_of


def has_begun(launch: Launch, look: Look) -> bool:
    """Whether the pane's foreground descends from this launch."""
    return any(
        environment_of(process.pid).get(LAUNCH_MARK) == launch.token
        or any(word.endswith(launch.token) for word in process.argv)
        for process in look.capture.foreground or ()
    )


def holds(launch: Launch, look: Look) -> bool:
    """It is the same pane, and no other agent has moved in. The agent itself may have ended."""
    # A restart changes the pane's identity before that can be recorded.
    if launch.step == "starting" and has_begun(launch, look):
        return True
    ours = launch.replaced if launch.pending and launch.replaced else launch.run
    if look.capture.identity != launch.run.pane:
        return False
    if look.occupant.pid is None:
        return True
    if ours.pid is None:
        return has_begun(launch, look) or not environment_of(look.occupant.pid)
    running = [(process.pid, process.started) for process in look.capture.foreground or ()]
    return (ours.pid, ours.started) in running


def launch_in(journal: Journal, endpoint: Endpoint, look: Look) -> Launch | None:
    launch = launches.latest_in(journal, endpoint.key)
    return launch if launch and holds(launch, look) else None


def pane_of(setup: Setup, launch: Launch, harness: str | None = None) -> Endpoint | None:
    """None if the pane has gone or holds a stranger. One that can't be reached is an error."""
    registry = setup.registry
    if parse_target(launch.pane, registry.backends).backend is None:
        return None
    target, backend = backend_of(registry, launch.pane)
    shown = as_shown(registry, target, backend)
    endpoint = Endpoint(setup, shown, backend, harness)
    try:
        look = Endpoint(setup, shown, backend).look()
    except Error as error:
        if error.reason in PANE_GONE:
            return None
        raise
    return endpoint if holds(launch, look) else None


def name_of(
    setup: Setup, endpoint: Endpoint, look: Look, aliased: aliases.ByPane | None = None
) -> str | None:
    """The one place where a pane gets its name. Listing needs no working journal.

    A caller with many panes passes `aliased`, so that each alias is looked up once.
    """
    aliased = aliases.by_pane(setup) if aliased is None else aliased
    if endpoint.key in aliased:
        return aliased[endpoint.key][0].alias.name
    try:
        launch = launch_in(setup.journal, endpoint, look)
    except JournalError:
        return None
    return launch.name if launch else None
