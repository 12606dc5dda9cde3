"""Opening a pane with a new agent in it, in a new git worktree if that is wanted."""

import os
from collections.abc import Mapping
from contextlib import nullcontext

from msgspec.structs import replace

from fm_deliver.control import worktrees
from fm_deliver.control.command_line import agent_markers, command_line, inheritable
from fm_deliver.control.shell import StartScript
from fm_deliver.journal import launches
from fm_deliver.journal.launches import Launch, Profile
from fm_deliver.model.capture import AgentRun
from fm_deliver.model.errors import BackendError, Error
from fm_deliver.model.request import new_id
from fm_deliver.model.target import Target
from fm_deliver.places.endpoint import Endpoint
from fm_deliver.places.setup import Setup


def open_agent(
    setup: Setup,
    backend_name: str,
    profile: Profile,
    *,
    name: str | None,
    branch: str | None,
    handed_over: bool = False,
    label: str | None = None,
    added_env: Mapping[str, str] | None = None,
) -> tuple[Endpoint, Launch]:
    """Start the agent without waiting for it. The caller holds the lock of `name`.

    A worktree that is `handed_over` is another tool's to delete, so its branch has to be new.
    """
    registry, journal = setup.registry, setup.journal
    env = inheritable({**os.environ, **(added_env or {})}, registry)
    argv = command_line(registry.harness(profile.harness), profile, env)
    backend = registry.backend(backend_name)
    token = new_id()
    script = StartScript(journal.database.state, token)
    # The label is not the bare name, which would be an alias of every pane that joins this one.
    label = label or (f"{name} ({profile.harness})" if name else None)
    with journal.database.transaction():
        pass  # An unusable journal is refused before anything is started.
    with (
        worktrees.new_worktree(profile.cwd, branch, only_new=handed_over)
        if branch
        else nullcontext((None, profile.cwd))
    ) as (worktree, cwd):
        script.write(argv, cwd, env, unset=agent_markers(registry))
        try:
            address = backend.open(script.as_pane, cwd=cwd, name=label)
        except Error as error:
            if script.discard():
                raise
            raise _in_doubt(error, "`fm-deliver list`") from error
    endpoint = Endpoint(setup, Target(backend=backend_name, address=address), backend)
    if worktree and not handed_over:
        worktrees.note(worktree, endpoint.key)
    try:
        launch = Launch(
            token=token,
            pane=endpoint.key,
            name=name,
            step="starting",
            profile=replace(profile, cwd=cwd),
            run=AgentRun(pane=backend.capture(address).identity),
        )
        launches.save(journal, launch)
    except Error as error:
        raise _in_doubt(error, endpoint.target) from error
    return endpoint, launch


def _in_doubt(error: Error, where: str) -> BackendError:
    detail = f"{error.detail} The agent may be running, without its name: see {where}."
    return BackendError(error.reason, detail, maybe_written=True)
