"""Opening a pane with a new agent in it, in a new git worktree if that is wanted."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from msgspec.structs import replace

from fm_deliver.control.command_line import agent_markers, command_line, inheritable
from fm_deliver.control.shell import StartScript
from fm_deliver.journal import launches
from fm_deliver.journal.launches import Launch, Profile
from fm_deliver.model.capture import AgentRun
from fm_deliver.model.errors import BackendError, Error, InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.request import new_id
from fm_deliver.model.target import Target
from fm_deliver.places.endpoint import Endpoint
from fm_deliver.places.setup import Setup
from fm_deliver.plugin.programs import run_program

_GIT_SECONDS = 300
_MEND = "Mend that, or give another branch or --cwd."


def open_agent(
    setup: Setup,
    backend_name: str,
    profile: Profile,
    *,
    name: str | None,
    branch: str | None,
    label: str | None = None,
    added_env: Mapping[str, str] | None = None,
) -> tuple[Endpoint, Launch]:
    """Start the agent without waiting for it. The caller holds the lock of `name`."""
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
    with new_worktree(profile.cwd, branch) if branch else nullcontext(profile.cwd) as cwd:
        script.write(argv, cwd, env, unset=agent_markers(registry))
        try:
            address = backend.open(script.as_pane, cwd=cwd, name=label)
        except Error as error:
            if script.discard():
                raise
            raise _in_doubt(error, "`fm-deliver list`") from error
    endpoint = Endpoint(setup, Target(backend=backend_name, address=address), backend)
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


def checkout_of(cwd: str) -> Path:
    """The top of the checkout that `cwd` is in."""
    return Path(_git(cwd, "rev-parse", "--show-toplevel", advice="Give a --cwd in a repository."))


def worktree_beside(checkout: Path, branch: str) -> Path:
    return checkout.with_name(f"{checkout.name}.worktrees") / branch


@contextmanager
def new_worktree(cwd: str, branch: str) -> Iterator[str]:
    """Gives the place of `cwd` in it. It is removed again if the block surely started nothing."""
    top = checkout_of(cwd)
    inner = _git(cwd, "rev-parse", "--show-prefix")
    _git(cwd, "rev-parse", "--verify", "HEAD", fault="the repository has no commit yet")
    bad_name = f"{branch!r} can't be a branch's name"
    if _git(cwd, "check-ref-format", "--branch", branch, fault=bad_name) != branch:
        raise _failure(bad_name)
    path = worktree_beside(top, branch)
    if os.path.lexists(path):
        raise _failure(f"{path} exists")
    _git(cwd, "worktree", "add", "--quiet", "-b", branch, str(path))
    try:
        yield str(path / inner if (path / inner).is_dir() else path)
    except Error as error:
        if error.outcome != "unconfirmed":
            with suppress(InputError):
                _git(cwd, "worktree", "remove", str(path))
                _git(cwd, "branch", "-d", branch)
        raise


def _git(cwd: str, *args: str, fault: str | None = None, advice: str = _MEND) -> str:
    try:
        done = run_program(["git", "-C", cwd, *args], timeout=_GIT_SECONDS)
    except BackendError as error:
        raise _failure(error.detail.partition(". ")[0].rstrip(".")) from None
    if done.code:
        said = done.stderr.strip().rpartition("\n")[2].removeprefix("fatal: ")
        raise _failure(fault or said.rstrip("."), advice)
    return done.stdout.removesuffix("\n")


def _failure(cause: str, advice: str = _MEND) -> InputError:
    return InputError(Reason.WORKTREE_FAILED, f"Can't make the worktree: {cause}. {advice}")
