"""Removing an agent by any word for it, even after its pane has gone."""

import os
from contextlib import suppress

from fm_deliver import remote
from fm_deliver.api.pane import Pane
from fm_deliver.control.remove import remove_worktree, worktrees_of
from fm_deliver.control.worktrees import Worktree, worktree_around
from fm_deliver.journal import launches
from fm_deliver.model.errors import Error
from fm_deliver.model.reasons import PANE_GONE, Reason
from fm_deliver.model.result import Removal
from fm_deliver.places.endpoint import Endpoint, as_shown, backend_of
from fm_deliver.places.find import find
from fm_deliver.places.setup import Setup


def remove(
    target: str,
    *,
    force: bool = False,
    timeout: float | None = None,
    harness: str | None = None,
    host: str | None = None,
    setup: Setup | None = None,
) -> Removal:
    """End an agent, close its pane and delete its worktree. See `Pane.remove`.

    If the pane has already gone, give the agent's name or its worktree's folder as `target`.
    """
    setup = setup or Setup()
    if host is not None:
        asked = {"target": target, "force": force, "timeout": timeout, "harness": harness}
        return remote.host.Host(host, setup).call("remove_target", Removal, **asked)
    try:
        place = find(setup, target, harness)
    except Error as error:
        worktree = _left_behind(setup, target) if error.reason in PANE_GONE else None
        if worktree is None:
            raise
        if (own_pane := _pane_in(setup, worktree)) is None:
            return remove_worktree(setup, target, worktree, force)
        place = own_pane
    return Pane(place).remove(force=force, timeout=timeout)


def _left_behind(setup: Setup, word: str) -> Worktree | None:
    if os.sep in word or word == os.curdir:
        folder = os.path.realpath(os.path.expanduser(word))
        worktree = worktree_around(folder)
        return worktree if worktree and worktree.path == folder else None
    launch = launches.latest_named(setup.journal, word)
    worktree = worktree_around(launch.profile.cwd) if launch else None
    return worktree if launch and worktree and worktree.pane == launch.pane else None


def _pane_in(setup: Setup, worktree: Worktree) -> Endpoint | None:
    """The pane that it was made for, if only a shell is left there."""
    with suppress(Error):
        target, backend = backend_of(setup.registry, worktree.pane or "")
        endpoint = Endpoint(setup, as_shown(setup.registry, target, backend), backend)
        look = endpoint.look()
        if look.reading.reason is Reason.AGENT_GONE and worktree in worktrees_of(look):
            return endpoint
    return None
