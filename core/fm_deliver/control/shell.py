"""Starting an agent by a private script, at most once, in a new pane or after another agent.

Arguments and variables go through the script, so that they meet neither a person's shell nor a
multiplexer's command line. It removes itself first: while it exists, the agent has not started.

The backend restarts a pane if it can and that ends nothing but an idle shell. Otherwise one line
is typed, and only at a prompt that provably has nothing on it.
"""

import os
import re
import shlex
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from fm_deliver.composer.identify import identify
from fm_deliver.composer.prompts import is_shell_row, waiting_prompt
from fm_deliver.model.capture import Process
from fm_deliver.model.errors import BackendError, Error, InputError, unusable
from fm_deliver.model.reasons import Reason
from fm_deliver.model.target import parse_target
from fm_deliver.places.endpoint import Endpoint, Look
from fm_deliver.places.waiting import pause
from fm_deliver.plugin.process_table import terminal_of
from fm_deliver.plugin.processes import LAUNCH_MARK
from fm_deliver.screen.graphemes import width
from fm_deliver.screen.grid import Grid

# With job control the agent leads its own process group, so a write can tell when it has gone.
# Nobody could resume a suspended agent from here, so it is resumed at once.
# A killed one leaves the terminal raw, and the shell would show nothing that is typed.
_THEN_A_SHELL = (
    'fm_modes=$(stty -g); trap : INT; set -m; eval "$(cat -- "$0")"; '
    'while kill -0 %% 2>/dev/null && fg >/dev/null; [ "$?" -gt 128 ]; do :; done; '
    'set +m; stty "$fm_modes"; exec "${SHELL:-/bin/sh}"'
)
# The shell itself reports a signal.
_IF_IT_FAILS = ' || { set -- "$?"; [ "$1" -gt 127 ] || echo "The agent ended with status $1."; }'
_SHELL_SECONDS = 5
_PROMPT_SECONDS = 0.5
_REDRAWING_SHELLS = ("bash", "zsh", "fish")
# A second sign could be the end of something typed.
_BARE_PROMPT = re.compile(r"(?:(?![$#%❯λ>➜] ).)*[$#%❯λ>] ?|➜  \S+ (?:git:\(\S+\) )?(?:✗ )?")
_RIGHT_PROMPT = r"( +\S+(?: {1,3}\S+)*)$"
_COMMAND = re.compile(r" ?[\w./~]")


class StartScript:
    def __init__(self, state: Path, token: str) -> None:
        self.path = state.absolute() / "starts" / token
        self._token = token

    @property
    def as_pane(self) -> list[str]:
        """The program of a pane that outlives the agent, as a shell."""
        return ["/bin/sh", "-c", _THEN_A_SHELL, str(self.path)]

    @property
    def as_typed(self) -> str | None:
        """A line that every shell reads alike, if the path allows one."""
        path = str(self.path)
        plain = path.isprintable() and not set(path) & set("'\\!")
        return f"/bin/sh {shlex.quote(path)}" if plain else None

    @property
    def used(self) -> bool:
        return not os.path.exists(self.path)

    def write(
        self, argv: Sequence[str], cwd: str, env: Mapping[str, str], *, unset: Sequence[str]
    ) -> None:
        """`unset` names variables that the pane itself may have, and the agent must not."""
        settings = [f"{name}={value}" for name, value in {**env, LAUNCH_MARK: self._token}.items()]
        steps = (["unset", LAUNCH_MARK, *unset], ["export", *settings], ["cd", cwd], argv)
        text = " && ".join(['rm -- "$0"', *map(shlex.join, steps)]) + _IF_IT_FAILS
        draft = self.path.with_suffix(".new")
        try:
            self.path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.parent.mkdir(mode=0o700, exist_ok=True)
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
                file.write(os.fsencode(f"{text}\n"))
            draft.replace(self.path)
        except OSError as error:
            raise unusable(self.path.parent, error.strerror) from error

    def discard(self) -> bool:
        """Whether that came in time, so that it has started nothing."""
        try:
            self.path.unlink()
        except FileNotFoundError:
            return False
        return True


def prepare(endpoint: Endpoint, look: Look, script: StartScript) -> None:
    """Before the stop: refuse a pane in which nothing could be started afterwards."""
    restarts, ends_with_agent = _restarts(endpoint), _ends_with_agent(look)
    if not restarts and (ends_with_agent or not script.as_typed):
        cause = "it has no shell" if ends_with_agent else f"{script.path.parent} can't be typed"
        raise InputError(
            Reason.UNSUPPORTED,
            f"This backend can't restart a pane, and {cause}. Use `exit` and `launch`.",
        )
    keep_pane(endpoint, look)


def keep_pane(endpoint: Endpoint, look: Look) -> None:
    """Have a pane that would close with its agent stay, if another can be started in it."""
    if _ends_with_agent(look) and _restarts(endpoint):
        endpoint.backend.hold(endpoint.address)


def _ends_with_agent(look: Look) -> bool:
    leader = look.capture.foreground[0] if look.capture.foreground else None
    if look.occupant.pid and leader and _shell_behind(leader):
        return False
    return look.capture.dead or bool(look.occupant.pid)


def start_in(endpoint: Endpoint, script: StartScript, *, just_stopped: bool) -> None:
    """Run the script in the pane, unless an earlier attempt turns out to have."""
    started = time.monotonic()
    line = script.as_typed
    pasted = typed = cleared = False
    while not script.used:
        look = endpoint.look()
        capture = look.capture
        shell = _idle_shell(endpoint, look)
        grid = _without_right_prompt(look)
        before, after = _around_cursor(grid)
        ours = bool(shell and line) and _holds_only(look, line or "")
        bare = bool(shell) and _is_bare(grid, before)
        alone = shell is not None and _leads_session(shell) and not _has_jobs(shell)
        unused = just_stopped or _is_bare_among_scraps(before, after)
        try:
            if ours:
                endpoint.press(["Enter"], look)
                return
            if not pasted and _restarts(endpoint) and (capture.dead or (alone and unused)):
                endpoint.before_write()
                endpoint.backend.restart(endpoint.address, script.as_pane, capture)
                return
            if line and bare and not after and not pasted:
                endpoint.paste([line], look)
                pasted = True
            elif line and shell and not typed and _holds_only(look, f"^[[200~{line}^[[201~"):
                # A backend that can't tell brackets every paste, and a plain shell shows that.
                endpoint.press(["C-u", *line], look)
                typed = True
            elif shell and not (pasted or cleared) and _can_tidy(endpoint, look, shell, started):
                endpoint.press(["C-l"], look)
                cleared = True
        except BackendError as error:
            # A shell that is still reading its start-up files changes between look and write.
            if error.reason is not Reason.WRITE_REFUSED or error.maybe_written:
                raise
        if time.monotonic() - started > _SHELL_SECONDS:
            raise Error(
                Reason.NO_ECHO if pasted else Reason.DRAFT,
                (
                    "The start command was typed but not run, because the shell's prompt did not "
                    "show exactly that command."
                )
                if pasted
                else "The pane is not at an empty shell prompt.",
            )
        pause(started)


def _can_tidy(endpoint: Endpoint, look: Look, shell: Process, since: float) -> bool:
    """Whether a killed agent's frame hides the prompt, and Ctrl-L would draw that anew.

    The shell then shows whatever has been typed there, and keeps it.
    """
    if _restarts(endpoint) or time.monotonic() - since < _PROMPT_SECONDS:
        return False
    before, after = _around_cursor(_without_right_prompt(look))
    hidden = bool(after) if look.capture.cursor else not is_shell_row(before)
    return hidden and os.path.basename(shell.argv[0]).lstrip("-") in _REDRAWING_SHELLS


def _restarts(endpoint: Endpoint) -> bool:
    specs = endpoint.registry.backends
    return specs[parse_target(endpoint.key, specs).backend or ""].restarts


def _idle_shell(endpoint: Endpoint, look: Look) -> Process | None:
    capture = look.capture
    if capture.scrolled or capture.input_off or not capture.foreground:
        return None
    only_shell = identify(capture.foreground, endpoint.registry.harnesses).kind == "shell"
    return capture.foreground[0] if only_shell and len(capture.foreground) == 1 else None


def _without_right_prompt(look: Look, typed: str = "") -> Grid:
    """Less text that reaches the right edge, after a gap or after `typed`. zsh spares a column."""
    grid = Grid(look.capture)
    y = grid.cursor[1] if grid.cursor else grid.last_row()
    row = grid.row(y)
    found = re.search((re.escape(typed) or "(?=    )") + _RIGHT_PROMPT, row)
    if found and (grid.cols or _columns(look)) in (width(row), width(row) + 1):
        grid.rows[y] = row[: found.start(1)]
    return grid


def _columns(look: Look) -> int | None:
    """The terminal's own word, if it is on this machine."""
    for process in look.capture.foreground or ():
        with suppress(OSError):
            if process.pid and process.started and (path := terminal_of(process.pid)):
                with open(os.open(path, os.O_RDONLY | os.O_NOCTTY), "rb") as terminal:
                    return os.get_terminal_size(terminal.fileno()).columns
    return None


def _around_cursor(grid: Grid) -> tuple[str, str]:
    """With no cursor to go by, all of the last row counts as typed."""
    if grid.cursor is None:
        return grid.row(grid.last_row()), ""
    x, y = grid.cursor
    return grid.row(y)[:x].ljust(x), grid.row(y)[x:]


def _is_bare(grid: Grid, before: str) -> bool:
    prompt = before if grid.cursor else f"{before} "  # Only the cursor shows a prompt's last space.
    return waiting_prompt(grid) is not None and bool(_BARE_PROMPT.fullmatch(prompt))


def _is_bare_among_scraps(before: str, after: str) -> bool:
    """A killed agent leaves its frame, and the prompt is drawn over that, in any column."""
    prompt = _BARE_PROMPT.fullmatch(before) and is_shell_row(before.strip())
    return bool(prompt) and not _COMMAND.match(after)


def _holds_only(look: Look, line: str) -> bool:
    """A prompt and exactly this line, which may wrap, end at the cursor."""
    grid = _without_right_prompt(look, line)
    text, after = _around_cursor(grid)
    y = grid.cursor[1] if grid.cursor else grid.last_row()
    while len(text) <= len(line) and y > 0:
        y -= 1
        text = grid.row(y).ljust(grid.cols or 0) + text
    prompt = text.removesuffix(line)
    return not after and prompt != text and bool(_BARE_PROMPT.fullmatch(prompt))


def _leads_session(process: Process) -> bool:
    with suppress(OSError):
        return process.pid is not None and os.getsid(process.pid) == process.pid
    return False


def _shell_behind(leader: Process) -> bool:
    """Whether something with job control started the foreground, and so will outlive it."""
    return leader.pid is not None and not _leads_session(leader)


def _has_jobs(shell: Process) -> bool:
    try:
        return bool(psutil.Process(shell.pid).children())
    except psutil.Error:
        return True
