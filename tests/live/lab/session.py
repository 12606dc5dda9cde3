"""One agent in a tmux pane, with a person's eyes and hands."""

import os
import re
import shlex
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from tests.live.lab.agent import Agent
from tests.live.lab.home import Home
from tests.live.lab.installation import CONDA_TMUX
from tests.live.lab.tmux import TmuxServer
from tests.live.lab.waiting import TIMEOUT, LabError, wait_until

if TYPE_CHECKING:
    from fm_deliver.model.reading import Reading
    from fm_deliver.model.receipt import Receipt

T = TypeVar("T")

TERMINAL_COLOURS = {"dark": "fg=#d4d4d4,bg=#1e1e1e", "light": "fg=#1e1e1e,bg=#ffffff"}
COLOUR_MODES = {
    "truecolor": "export COLORTERM=truecolor",
    "256": "unset COLORTERM",
    "none": "unset COLORTERM; export NO_COLOR=1",
}
START_TIMEOUT = 120
PI_NOT_READY = "Startup is still in progress"


@dataclass
class Lab:
    """A context manager that starts the agent `name` from a bash prompt."""

    name: str
    size: tuple[int, int] = (120, 40)
    theme: str = "dark"
    colours: str = "truecolor"  # a key of COLOUR_MODES
    report_colours: bool = True  # answer colour queries, as tmux does with a client attached
    trust_dialog: bool = False  # stop at the first-run trust dialog
    prompt: str = "$ "
    args: tuple[str, ...] = ()  # extra arguments for the agent
    env: dict[str, str] = field(default_factory=dict)  # extra variables for the agent
    tmux_binary: Path = CONDA_TMUX
    autostart: bool = True  # if false, stop at the shell prompt until start() is called
    beside: "Lab | None" = None  # share that lab's home, directory and tmux server

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            if self.beside:
                self.home, self.server = self.beside.home, self.beside.server
            else:
                self.home = stack.enter_context(Home())
                self.server = stack.enter_context(TmuxServer(self.home, self.tmux_binary))
            self.agent = stack.enter_context(
                Agent(
                    self.name,
                    self.home,
                    theme=self.theme,
                    trust_dialog=self.trust_dialog,
                    args=self.args,
                    env=self.env,
                )
            )
            self.model = self.agent.model
            self._open_shell()
            stack.callback(self._close_pane)
            if self.autostart:
                self.start()
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *exc: object) -> None:
        self._cleanup.close()

    def _open_shell(self) -> None:
        self.home.write(
            {".bashrc": f"PS1={shlex.quote(self.prompt)}\n{COLOUR_MODES[self.colours]}\n"}
        )
        self.pane = self.server.open(
            "bash", "-i", cwd=self.agent.cwd, env=self.agent.env, size=self.size
        )
        self.target = self.server.target(self.pane)
        if self.report_colours:
            self.server.run(
                "set", "-w", "-t", self.pane, "window-style", TERMINAL_COLOURS[self.theme]
            )
        self.wait(lambda: self.prompt.strip() in self.screen(), "the shell prompt")

    def _close_pane(self) -> None:
        with suppress(LabError):
            self.server.run("kill-pane", "-t", self.pane)

    def start(self, *wrapper: str) -> None:
        """Type the agent's command, after any wrapper's, and wait for its first composer."""
        self.type(shlex.join([*wrapper, *self.agent.argv]))
        self.keys("Enter")
        recipe = self.agent.recipe
        if self.agent.asks_for_trust:
            self.wait_for(recipe.trust, START_TIMEOUT)
            self.settle()
            self.keys("Enter")
            self.agent.asks_for_trust = False
        self.wait_for(recipe.trust if self.trust_dialog else recipe.ready, START_TIMEOUT)

    def send(self, text: str, **options: Any) -> "Receipt":
        """Send through the Python API, as the home's user."""
        import fm_deliver

        with self.home.as_user():
            return fm_deliver.attach(self.target).send(text, **options)

    def read(self) -> "Reading":
        import fm_deliver

        with self.home.as_user():
            return fm_deliver.attach(self.target).read()

    def steady_reading(self) -> "Reading":
        """A reading that is not of a half-drawn frame: two in a row agree, and make sense."""
        last = None

        def repeated() -> "Reading | None":
            nonlocal last
            now = self.read()
            before, last = last, (now.composer, now.text, now.activity, now.reason, now.dialog)
            return now if before == last and now.reason != "no_composer" else None

        reading = self.wait(repeated, "a steady screen")
        assert reading
        return reading

    def screen(self, ansi: bool = False) -> str:
        return self.server.run(
            "capture-pane", "-p", "-t", self.pane, *(["-e", "-N"] if ansi else [])
        )

    def show(self, template: str) -> str:
        """Expand a tmux format for the pane."""
        return self.server.run("display", "-p", "-t", self.pane, template).strip()

    def foreground_group(self) -> int:
        """The process group that has the pane's terminal."""
        stat = Path(f"/proc/{self.show('#{pane_pid}')}/stat").read_text()
        return int(stat.rpartition(")")[2].split()[5])

    def at_shell(self) -> bool:
        return self.foreground_group() == int(self.show("#{pane_pid}"))

    def signal(self, number: int) -> None:
        """Signal the agent and its children."""
        os.killpg(self.foreground_group(), number)

    def keys(self, *names: str) -> None:
        self.server.run("send-keys", "-t", self.pane, *names)

    def type(self, text: str) -> None:
        """Write text to the pane in one burst, byte for byte."""
        self._write(text)

    def paste(self, text: str) -> None:
        """Write text to the pane as a bracketed paste, newlines unchanged."""
        self._write(text, "-p")

    def _write(self, text: str, *flags: str) -> None:
        buffer = ("-b", f"lab{self.pane}")
        self.server.run(
            "load-buffer",
            *buffer,
            "-",
            ";",
            "paste-buffer",
            "-d",
            "-r",
            *flags,
            *buffer,
            "-t",
            self.pane,
            stdin=text,
        )

    def enter(self, line: str) -> None:
        """Paste one short line, see it, and press Enter."""
        before = self.screen().count(line)
        self.paste(line)
        self.wait(lambda: self.screen().count(line) > before, f"the echo of {line!r}")
        if self.name == "gemini" and line.startswith("/"):
            # Its popup lists every command at first, and Enter would run the one that is selected.
            self.wait_for(rf"> {line} *\n(?:.*\n)? +{line[1:]} ")
        # Gemini takes an Enter that closely follows a paste for a newline.
        self.settle(quiet=0.15, limit=0.3)
        self.keys("Enter")
        if self.name in ("gemini", "pi"):
            self.wait(lambda: self._is_taken(line), f"{line!r} to leave the composer")
        elif self.name == "copilot":
            self.wait(lambda: self._is_taken_or_repeated(line), f"{line!r} to leave the composer")

    def _is_taken_or_repeated(self, line: str) -> bool:
        """Just after a cancelled turn, Copilot may drop an Enter with no sign."""
        if (self.read().text or "").strip() != line:
            return True
        self.settle(quiet=1, limit=2)
        reading = self.read()
        if reading.activity == "idle" and (reading.text or "").strip() == line:
            self.keys("Enter")
        return False

    def _is_taken(self, line: str) -> bool:
        """Press Enter again if the agent shows that it came too early, as a person would."""
        reading = self.read()
        text = (reading.text or "").rstrip(" ")
        if text.strip() != line:
            return reading.reason != "no_composer"
        if text.endswith("\n") or PI_NOT_READY in self.screen():
            self.keys("Enter")
            self.settle(quiet=1, limit=2)
        return False

    def submit(self, line: str) -> None:
        """Enter a line in an idle composer, and wait for the model's request that holds it."""
        before = len(self.model.requests)
        self.enter(line)
        # An agent may leave much of its start for its first turn, or have a last request to make
        # for the turn before.
        self.wait(
            lambda: any(r.main and line in "".join(r.turns) for r in self.model.requests[before:]),
            "a model request",
            START_TIMEOUT,
        )

    def wait(self, condition: Callable[[], T], what: str, timeout: float = TIMEOUT) -> T:
        return wait_until(condition, f"{what} ({self.name})", timeout, show=self.screen)

    def wait_for(self, pattern: str, timeout: float = TIMEOUT) -> None:
        self.wait(lambda: re.search(pattern, self.screen()), repr(pattern), timeout)

    def wait_gone(self, pattern: str, timeout: float = TIMEOUT, looks: int = 2) -> None:
        """A repaint hides it for a moment, so it has to be missing from `looks` in a row."""
        missing = 0

        def is_gone() -> bool:
            nonlocal missing
            missing = 0 if re.search(pattern, self.screen()) else missing + 1
            return missing >= looks

        self.wait(is_gone, f"{pattern!r} to go", timeout)

    def settle(self, quiet: float = 0.3, limit: float = 4) -> None:
        """Wait until the screen's text stands still for `quiet` seconds, at most `limit`.

        That proves no state: a slow agent stands still too.
        """
        start = changed = time.monotonic()
        last = self.screen()
        while (now := time.monotonic()) - changed < quiet and now - start < limit:
            time.sleep(0.04)
            if (current := self.screen()) != last:
                last, changed = current, time.monotonic()
