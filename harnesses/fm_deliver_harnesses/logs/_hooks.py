"""Looking for prompt hooks in an agent's settings. What can't be looked into may hold one."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from glob import iglob
from pathlib import Path

from fm_deliver.plugin import RunningAgent
from fm_deliver_harnesses.logs import _shared as shared

MANAGED_PREFERENCES = "/Library/Managed Preferences"
LINKED_WORKTREE = re.compile(rb"gitdir: (.*)/\.git/worktrees/")


def in_projects(agent: RunningAgent, *names: str) -> list[str]:
    """Each name in the agent's directory, in each above it, and in a worktree's main checkout."""
    folders = []
    folder = agent.cwd
    while folder not in folders:
        folders.append(folder)
        folder = os.path.dirname(folder)
    folders += list(_main_checkouts(folders))
    return [f"{each.rstrip('/')}/{name}" for each in folders for name in names]


def _main_checkouts(folders: Iterable[str]) -> Iterator[str]:
    for folder in folders:
        link = os.path.join(folder, ".git")
        if os.path.isfile(link) and (found := LINKED_WORKTREE.match(_read(link) or b"")):
            yield os.path.join(folder, os.fsdecode(found[1]))


def files(folders: Iterable[str | Path], *patterns: str) -> Iterator[str]:
    """Whatever exists in the folders under these globs."""
    for folder in dict.fromkeys(map(str, folders)):
        try:
            names = os.listdir(folder)
        except OSError:
            continue  # The agent, as the same user, can't either.
        # Most are missing, and a glob is slow to find that out.
        for pattern in patterns:
            if pattern in names:
                yield f"{folder}/{pattern}"
            elif pattern.startswith("*") or pattern.partition("/")[0] in names:
                found = iglob(pattern, root_dir=folder, recursive=True)
                yield from (f"{folder}/{name}" for name in found)


def named_by(agent: RunningAgent, *variables: str) -> list[str]:
    return [os.path.join(agent.cwd, agent.env[name]) for name in variables if agent.env.get(name)]


def mention(pattern: str, paths: Iterable[str]) -> bool:
    return any(text is None or re.search(pattern.encode(), text) for text in map(_read, paths))


def edited_since_start(agent: RunningAgent, paths: Iterable[str]) -> bool:
    times = map(os.path.getmtime, filter(os.path.exists, paths))
    return any(time > agent.since + shared.CLOCK_SLACK for time in times)


def in_arguments(agent: RunningAgent, pattern: str) -> bool:
    arguments = (each for process in agent.processes for each in process.argv[1:])
    return any(re.match(pattern, each) for each in arguments)


def has_profile(domain: str) -> bool:
    """Whether macOS's device management has settings for the agent, which may be encoded."""
    return any(files([MANAGED_PREFERENCES], f"{domain}.plist", f"*/{domain}.plist"))


def _read(path: str) -> bytes | None:
    """None if there is no telling what it holds. Reading a pipe would wait, and use it up."""
    try:
        mode = os.stat(path).st_mode
        if stat.S_ISREG(mode):
            return Path(path).read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return b""
    except OSError:
        return None
    return b"" if stat.S_ISDIR(mode) else None
