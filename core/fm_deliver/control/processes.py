"""What runs in a pane or in a worktree, and would be harmed by its removal."""

import os
from contextlib import suppress

import psutil

from fm_deliver.composer.identify import is_agent
from fm_deliver.control.unsaved import some_of
from fm_deliver.control.worktrees import Worktree
from fm_deliver.model.capture import Process
from fm_deliver.model.harness import Harness
from fm_deliver.places.endpoint import Look
from fm_deliver.plugin.processes import environment_of
from fm_deliver.plugin.registry import Registry

Processes = set[psutil.Process]


def working_in(worktree: Worktree, registry: Registry) -> Processes:
    found, harnesses = set(), registry.harnesses.values()
    for pid in set(psutil.pids()) - {os.getpid()}:
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            if (folder := process.cwd()) and worktree.holds(folder):
                found.add(process)
                if any(_is_shared(process, harness) for harness in harnesses):
                    found.remove(process)
    return found


def session_leaders(look: Look) -> Processes:
    """The pane's first process, which is its shell if it has one. Empty if that can't be seen."""
    with suppress(psutil.Error, OSError):
        pids = (each.pid for each in (look.capture.foreground or ())[:1])
        return {psutil.Process(os.getsid(pid)) for pid in pids if pid}
    return set()


def family_of(leaders: Processes) -> Processes:
    family = set(leaders)
    for leader in leaders:
        with suppress(psutil.Error):
            family.update(leader.children(recursive=True))
    return family


def still_running(processes: Processes) -> Processes:
    return {each for each in processes if each.is_running()}


def jobs_of(look: Look) -> Processes:
    """What the shell runs in the background, and closing the pane would end."""
    front = {each.pid for each in look.capture.foreground or ()}
    jobs = set()
    for shell in session_leaders(look):
        if look.occupant.pid and shell.pid in front:
            continue  # It is the agent itself.
        with suppress(psutil.Error, OSError):
            groups = {os.getpgid(pid) for pid in (*front, shell.pid) if pid}
            jobs |= {each for each in shell.children() if os.getpgid(each.pid) not in groups}
    return jobs


def _is_shared(process: psutil.Process, harness: Harness) -> bool:
    """A daemon that serves several agents, or a server of its own, but not a command that it runs.

    It has the folder of the first agent, outlives that one, and works on without the folder.
    """
    rules = harness.shared
    if rules.arguments is None or set(rules.variables) & set(environment_of(process.pid)):
        return False
    return any(
        is_agent(Process(argv=argv), harness)
        and rules.arguments.compiled.search(" ".join(argv[1:]))
        for argv in (tuple(each.cmdline()) for each in (process, *process.parents()))
    )


def names_of(processes: Processes) -> str:
    named = []
    for process in sorted(processes, key=lambda each: each.pid):
        with suppress(psutil.Error):
            named.append(f"{process.name()} (pid {process.pid})")
    return some_of(named)
