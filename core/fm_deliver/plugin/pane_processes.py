"""The processes in the panes of a multiplexer that gives no process ids."""

import os
from contextlib import suppress

import psutil

from fm_deliver.model.capture import Process
from fm_deliver.plugin.process_table import command_of, variables_of
from fm_deliver.plugin.processes import foreground_of


class PaneProcesses:
    """For a server that starts each pane's program itself, with the pane's id in `variable`.

    A multiplexer inside a pane hands that variable on, so only the server's own terminals count.
    """

    def __init__(self, server_pid: int, variable: str) -> None:
        self._server_pid, self._variable = server_pid, variable
        self._leaders: dict[str, psutil.Process] = {}

    def foreground(self, pane: str) -> tuple[Process, ...] | None:
        """None unless exactly one of the server's terminals is known to be that pane."""
        leader = self._leaders.get(pane)
        if not (leader and leader.is_running()):
            # What was found stays known: once its agent has ended, a pane may show no variable.
            living = {id: each for id, each in self._leaders.items() if each.is_running()}
            self._leaders = self._search(set(living.values())) | living
            leader = self._leaders.get(pane)
        return foreground_of(leader.pid) if leader else None

    def _search(self, known: set[psutil.Process]) -> dict[str, psutil.Process]:
        try:
            server = psutil.Process(self._server_pid)
            children = set(server.children()) - known
        except psutil.Error:
            return {}
        sessions, claims = _sessions(), dict[str, list[psutil.Process]]()
        for child in children:
            if pane := self._named_by(sessions.get(child.pid, []), command_of(server)):
                claims.setdefault(pane, []).append(child)
        return {pane: leaders[0] for pane, leaders in claims.items() if len(leaders) == 1}

    def _named_by(self, session: list[int], server_command: list[str]) -> str | None:
        """On macOS the first process is `login` or a shell, and only later ones can be read."""
        for pid in session:
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                # Until it starts the pane's program, a child has the server's environment.
                forked = command_of(process) == server_command
                if not forked and (pane := variables_of(process).get(self._variable)):
                    return pane
        return None


def _sessions() -> dict[int, list[int]]:
    """The members of each session, its leader first."""
    found: dict[int, list[int]] = {}
    for pid in filter(None, psutil.pids()):
        with suppress(OSError):
            session = os.getsid(pid)
            members = found.setdefault(session, [])
            members.insert(0 if pid == session else len(members), pid)
    return found
