"""An agent that ends while it has tasks: resuming it if it crashed, and else telling a person."""

import os
import shlex
import time

from fm_deliver.api.launch import relaunch
from fm_deliver.composer.prompts import shows_crash
from fm_deliver.control.queue import remember_start
from fm_deliver.control.shell import keep_pane
from fm_deliver.journal import launches, queues
from fm_deliver.journal.launches import Origin
from fm_deliver.journal.outbox import Outbox, Stored
from fm_deliver.model.capture import AgentRun
from fm_deliver.model.errors import Error, JournalError
from fm_deliver.model.reasons import Reason
from fm_deliver.places.endpoint import Endpoint
from fm_deliver.places.locks import is_present, lock
from fm_deliver.places.setup import Setup
from fm_deliver.places.waiting import Rest
from fm_deliver.screen.grid import Grid
from fm_deliver.sending.addressee import Away, Here, Lost, endpoint_of
from fm_deliver.turns.binding import left_no_log

REVIVING = "a watch that revives"
_NOTICE_SECONDS = 2
"""How long a shell may take to say that its program was killed."""
_ENDED = (Away(Reason.AGENT_GONE), Away(Reason.PANE_REPLACED))


class Reviver:
    def __init__(self, setup: Setup, pane: str, *, revive: bool) -> None:
        self._setup, self._journal, self._pane, self._revive = setup, setup.journal, pane, revive
        self._remembered: tuple[AgentRun, Origin | None] | None = None
        self._gone_since: float | None = None
        self._rest = Rest()

    def tend(self, found: Here | Away | Lost | None) -> None:
        """`found` is where the pane's courier has just found the agent."""
        self._gone_since = (self._gone_since or time.monotonic()) if found in _ENDED else None
        if found is None or not (task := Outbox(self._journal).first_task(self._pane)):
            return
        try:
            if found in _ENDED or self._was_cut_short():
                with lock(self._setup.state, f"the revival of {self._pane}", 0):
                    self._after_end(task, replaced=found == _ENDED[1])
            elif isinstance(found, Here):
                self._remember(found)
        except JournalError:
            raise
        except Error:
            return  # The courier says why the pane can't be read.

    def _remember(self, here: Here) -> None:
        """What is kept goes with the last task, and the next may follow at once."""

        def known() -> tuple[AgentRun, Origin | None]:
            return here.look.occupant, queues.get(self._journal, self._pane).origin

        if known() == self._remembered:
            return
        try:
            remember_start(here.endpoint, here.look, secrets=self._revive)
        finally:
            self._remembered = known()
        if self._revive:
            keep_pane(here.endpoint, here.look)

    def _was_cut_short(self) -> bool:
        launch = launches.latest_in(self._journal, self._pane)
        if not (self._revive and launch and launch.pending):
            return False
        return launch.replaced == queues.get(self._journal, self._pane).revived

    def _after_end(self, task: Stored, *, replaced: bool) -> None:
        journal, queue = self._journal, queues.get(self._journal, self._pane)
        endpoint = endpoint_of(self._setup, journal.get(task.id), task.addressee)
        run = launches.successor(journal, self._pane, task.addressee.run) or task.addressee.run
        look, target = endpoint.look(), shlex.quote(endpoint.target)
        by_hand = f"Its tasks wait for `fm-deliver relaunch {target} --resume`."
        if replaced:
            advice = f"`fm-deliver queue resume {target}` gives them to an agent that is there now."
            return self._give_up(task, run, f"The agent that had the tasks has ended. {advice}")
        if not self._was_cut_short():
            if queue.quit == run or run.lives() or look.reading.activity != "gone":
                return None
            if not shows_crash(Grid(look.capture)):
                if time.monotonic() - (self._gone_since or 0) > _NOTICE_SECONDS:
                    self._give_up(task, run, f"The agent has quit. {by_hand}")
                    # Whatever the shell shows from now on is not about the agent.
                    with queues.editing(journal, self._pane) as changed:
                        changed.quit = run
                return None
        if queues.pause_of(journal, self._pane) == look.capture.identity:
            return self._give_up(
                task, run, f"The agent crashed, while its queue was paused. {by_hand}"
            )
        if not self._revive:
            if not is_present(self._setup.state, REVIVING):
                self._give_up(task, run, f"The agent has crashed. {by_hand}")
            return None
        if not (queue.origin or launches.name_in(journal, self._pane, run)):
            unknown = "The agent has crashed, and its arguments are not known."
            return self._give_up(task, run, f"{unknown} {by_hand}")
        if queue.revivals >= self._setup.config.queue.revivals:
            tried = (
                f"The agent has crashed, and was resumed {queue.revivals} times without success."
            )
            return self._give_up(task, run, f"{tried} {by_hand}")
        if not self._rest.lasts(run):
            self._resume(endpoint, task, run, by_hand)
        return None

    def _resume(self, endpoint: Endpoint, task: Stored, run: AgentRun, by_hand: str) -> None:
        launch = launches.latest_in(self._journal, self._pane)
        begun = launch.pending if launch and self._was_cut_short() else None
        with queues.editing(self._journal, self._pane) as queue:
            queue.revived = queue.revived if begun else run
            queue.revivals += 0 if begun else 1
        resume = begun.request.resume if begun else self._has_conversation(queue.origin, run)
        self._rest.begin()
        try:
            result = relaunch(endpoint, resume=resume)
        except JournalError:
            raise
        except Error as error:
            if error.reason is not Reason.LOCKED:
                self._give_up(task, run, f"It crashed, and can't be resumed: {error.detail}")
            return
        if result.started and result.activity != "gone":
            queues.record(
                self._journal, task, "agent_revived", None, "The agent crashed, and was resumed."
            )
        elif not result.started:
            self._give_up(task, run, f"It crashed, and was not resumed: {result.detail} {by_hand}")

    def _has_conversation(self, origin: Origin | None, run: AgentRun) -> bool:
        """An agent may die before it has written anything that could be resumed."""
        if origin is None or origin.run != run:
            return True
        harness, cwd = self._setup.registry.harness(origin.profile.harness), origin.profile.cwd
        return not left_no_log(harness, run, cwd, {**os.environ, **origin.env}, self._setup.state)

    def _give_up(self, task: Stored, run: AgentRun, detail: str) -> None:
        key = f"queue_held {self._pane} {run.pane} {run.pid} {run.started}"
        queues.record(
            self._journal, task, "queue_held", Reason.AGENT_GONE, detail, needs_person=True, key=key
        )
