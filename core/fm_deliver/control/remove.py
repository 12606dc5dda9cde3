"""Ending an agent, deleting the worktree that was made for it, and closing its pane.

All is checked before the agent is ended, and again afterwards. The pane closes last, so a removal
that was cut short still has its target, and the same call finishes it.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import psutil
from msgspec.structs import replace

from fm_deliver.control import worktrees
from fm_deliver.control.exit import exit_agent, refusal_to_exit
from fm_deliver.control.processes import (
    Processes,
    family_of,
    jobs_of,
    names_of,
    session_leaders,
    still_running,
    working_in,
)
from fm_deliver.control.unsaved import some_of, unsaved_work
from fm_deliver.control.worktrees import Worktree
from fm_deliver.journal import queues
from fm_deliver.journal.outbox import Outbox
from fm_deliver.model.errors import BackendError, Error, InputError, NotNowError
from fm_deliver.model.reasons import PANE_GONE, Reason
from fm_deliver.model.receipt import ms_since
from fm_deliver.model.request import Terms
from fm_deliver.model.result import Removal
from fm_deliver.places import names
from fm_deliver.places.endpoint import Endpoint, Look
from fm_deliver.places.locks import lock
from fm_deliver.places.setup import Setup
from fm_deliver.places.waiting import looks, stop_if_called_off
from fm_deliver.sending.send import abandon
from fm_deliver.turns import tracker
from fm_deliver.turns.caller import caller_of

_STRAGGLER_SECONDS = 5


def remove(endpoint: Endpoint, force: bool = False, timeout: float | None = None) -> Removal:
    """A refusal is a result too."""
    remover = Remover(endpoint.setup, endpoint.target, endpoint.key, force)
    try:
        # A relaunch or a revival would start an agent in the folder that is being deleted.
        with lock(endpoint.setup.state, f"the relaunch of {endpoint.key}", 0):
            remover.clear_pane(endpoint, timeout)
    except Error as error:
        return remover.result(error)
    return remover.result()


def remove_worktree(setup: Setup, target: str, worktree: Worktree, force: bool) -> Removal:
    """For one whose pane has gone."""
    remover = Remover(setup, target, None, force)
    try:
        remover.check(worktree, set)
        remover.delete(worktree)
    except Error as error:
        return remover.result(error)
    return remover.result()


class Remover:
    def __init__(self, setup: Setup, target: str, pane: str | None, force: bool) -> None:
        self._setup, self._pane, self._force = setup, pane, force
        self._started = time.monotonic()
        self._steps: list[str] = []
        self._so_far = Removal(outcome="done", reason=Reason.REMOVED, target=target)

    def clear_pane(self, endpoint: Endpoint, timeout: float | None) -> None:
        look = endpoint.look()
        self._so_far = replace(
            self._so_far, harness=look.reading.harness, activity=look.reading.activity
        )
        launch = names.launch_in(endpoint.journal, endpoint, look)
        around = worktrees_of(look, launch.profile.cwd if launch else None)
        worktree = next((each for each in around if each.pane == endpoint.key), None)
        caller, is_gone = caller_of(endpoint.registry), look.reading.activity == "gone"
        if caller.runs_in(look) if is_gone else caller.is_in(endpoint, look):
            detail = "You are running this command in that pane. Run it from another pane."
            raise InputError(Reason.BAD_TARGET, detail)
        if not (look.reading.harness or launch or worktree or (is_gone and self._force)):
            raise Error(Reason.NO_AGENT, "No agent runs there, and `launch` started none there.")
        endpoint.before_write()
        leaders = session_leaders(look)
        self.check(worktree, lambda: family_of(leaders), *_pane_obstacles(endpoint, look))
        own = family_of(leaders)
        if look.reading.harness and not is_gone:
            self._end_agent(endpoint, timeout)
        self._check_again(endpoint, worktree, own)
        if worktree:
            self.delete(worktree)
        self._drop_stored(endpoint.key)
        self._close(endpoint)
        if around and not worktree:
            self._steps.append(
                f"The worktree {around[0].path} stays: it was made for another pane."
            )

    def check(
        self, worktree: Worktree | None, spared: Callable[[], Processes], *more: Error
    ) -> None:
        if worktree and Path(worktree.git_folder, "locked").exists():
            raise Error(Reason.IN_USE, f"{worktree.path} is locked. See `git worktree unlock`.")
        if not self._force:
            self._refuse_loss(worktree, spared, more)
        stop_if_called_off()

    def _refuse_loss(
        self, worktree: Worktree | None, spared: Callable[[], Processes], more: tuple[Error, ...]
    ) -> None:
        """Names every obstacle at once, so that nobody forces past one that they haven't seen."""
        found = [*(unsaved_work(worktree) if worktree else ()), *self._stored(), *more]
        if worktree and (
            others := still_running(working_in(worktree, self._setup.registry) - spared())
        ):
            detail = f"Other programs run in {worktree.path}: {names_of(others)}."
            found.append(NotNowError(Reason.IN_USE, detail))
        if found:
            advice = "Deal with that first, or remove it anyway with `fm-deliver remove --force`."
            found[0].detail = " ".join([*(each.detail for each in found), advice])
            raise found[0]

    def delete(self, worktree: Worktree) -> None:
        try:
            tip = worktrees.delete(worktree, force=self._force)
        except Error:
            self._steps.append("Its branch may have been deleted. Repeat the command to finish.")
            raise
        branch = worktree.branch if tip else None
        self._so_far = replace(self._so_far, worktree=worktree.path, branch=branch)
        self._steps.append(f"The worktree {worktree.path} is deleted.")
        if tip:
            self._steps.append(f"So is the branch {branch}, which was at {tip[:12]}.")
        elif not worktree.new_branch:
            self._steps.append(f"The branch {worktree.branch} was there before, and stays.")

    def result(self, error: Error | None = None) -> Removal:
        steps = " ".join(self._steps)
        ended = replace(self._so_far, elapsed_ms=ms_since(self._started), detail=steps)
        if error is None:
            return ended
        if steps or error.outcome == "unconfirmed":
            detail = f"{error.detail} {steps}".rstrip() + " Nothing else was removed."
        else:
            detail = f"{error.detail} Nothing was ended or deleted."
        return replace(ended, outcome=error.outcome, reason=error.reason, detail=detail)

    def _end_agent(self, endpoint: Endpoint, timeout: float | None) -> None:
        agent, ended = endpoint.look().occupant, exit_agent(endpoint, timeout)
        if not ended.ok and self._force and agent.pid:
            stop_if_called_off()
            self._close(endpoint)
            for waited in looks():
                if not agent.lives():
                    break
                if waited > _STRAGGLER_SECONDS:
                    raise Error(
                        Reason.STILL_RUNNING, "The pane is closed, but the agent is still running."
                    )
        elif ended.outcome == "unconfirmed":
            raise BackendError(ended.reason, ended.detail, maybe_written=True)
        elif not ended.ok:
            raise (NotNowError if ended.outcome == "deferred" else Error)(
                ended.reason, ended.detail
            )
        self._so_far = replace(self._so_far, activity="gone", source="process")
        self._steps.append("The agent has ended.")

    def _check_again(self, endpoint: Endpoint, worktree: Worktree | None, own: Processes) -> None:
        """The agent may have written until its end, and its helpers take a moment to follow it."""
        shell: Processes = set()
        try:
            look = endpoint.look()
            shell = session_leaders(look)
            if look.occupant.pid:
                raise NotNowError(Reason.PANE_REPLACED, "Another agent is in that pane now.")
        except BackendError as error:
            if error.reason not in PANE_GONE:
                raise
        for waited in looks():
            if waited > _STRAGGLER_SECONDS or not (
                worktree and working_in(worktree, self._setup.registry) & own - shell
            ):
                break
        self.check(worktree, lambda: shell | (family_of(shell) - own))

    def _stored(self) -> Iterator[Error]:
        if self._pane is None:
            return
        journal = self._setup.journal
        held = queues.get(journal, self._pane).hold is not None
        stored = Outbox(journal).with_entries(self._pane)
        if ids := [
            each.id for each, _ in stored if held or each.state not in ("running", "queued")
        ]:
            detail = f"Messages are stored for it: {some_of(ids)}. See `fm-deliver queue list`."
            yield NotNowError(Reason.HAS_STORED, detail)

    def _drop_stored(self, pane: str) -> None:
        stored = [each for each, _ in Outbox(self._setup.journal).with_entries(pane)]
        for each in stored:
            abandon(
                self._setup, each.id, Terms(wait=_STRAGGLER_SECONDS, timeout=_STRAGGLER_SECONDS)
            )
        if ids := [each.id for each in stored if each.state not in ("running", "queued")]:
            self._steps.append(f"Stored messages are cancelled: {some_of(ids)}.")

    def _close(self, endpoint: Endpoint) -> None:
        try:
            endpoint.backend.close(endpoint.address)
        except BackendError as error:
            if error.reason not in PANE_GONE:
                raise
        if (closed := "The pane is closed.") not in self._steps:
            self._steps.append(closed)


def worktrees_of(look: Look, launched_in: str | None = None) -> list[Worktree]:
    """Those that `launch` made, around where the agent began and where the pane works now."""
    folders = [launched_in, look.capture.cwd]
    for process in session_leaders(look):
        with suppress(psutil.Error):
            folders.append(process.cwd())
    return [found for each in folders if each and (found := worktrees.worktree_around(each))]


def _pane_obstacles(endpoint: Endpoint, look: Look) -> Iterator[Error]:
    if refusal := refusal_to_exit(endpoint, look):
        yield refusal
    elif tracker.read(endpoint).activity == "busy":
        yield NotNowError(Reason.BUSY, "The agent is busy. Wait, or interrupt it.")
    elif look.reading.activity == "gone" and look.reading.source != "process":
        yield NotNowError(Reason.IN_USE, "Another program is running in the pane.")
    elif jobs := jobs_of(look):
        yield NotNowError(Reason.IN_USE, f"The pane's shell has jobs: {names_of(jobs)}.")
