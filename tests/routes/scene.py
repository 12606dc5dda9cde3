"""What surrounds one send: an agent, its pane, the settings, and whatever stands in the way."""

import subprocess
from collections.abc import Callable
from typing import NamedTuple

import fm_deliver
from fm_deliver.testing import PracticeAgent
from tests.support.sshd import HOST
from tests.support.waiting import ended, until

DRAFT = "a person's draft"
PATIENT = {"wait": 60, "timeout": 60}
CONFIG = """\
[send]
wait = {wait}
timeout = {timeout}

[hosts.{host}]
timeout = 100
"""
NO_KEY_IN_A_TURN = "[submit]\nmid_turn = false\n"


class Scene:
    def __init__(self, stack, tmux, sshd, home, config_folder, monkeypatch):
        self._stack, self._tmux, self._monkeypatch = stack, tmux, monkeypatch
        self._config_folders = [config_folder]
        self.firstmate = home / "firstmate"
        self.host = HOST if sshd else None
        if sshd:
            self._config_folders.append(sshd.folder / ".config/fm-deliver")
            for name, value in sshd.client_env.items():
                monkeypatch.setenv(name, value)
        for folder in self._config_folders:
            (folder / "harnesses").mkdir(parents=True, exist_ok=True)
            (folder / "harnesses/practice.toml").write_text(NO_KEY_IN_A_TURN)
        self.agent, self.pane = self.open_agent()
        self.target = self.target_of(self.pane)
        # The other host's journal outlasts a cell.
        self.id = f"for-pane-{self.pane[1:]}"
        self.text = "Run the tests."
        self.draft, self.pane_is_dead = "", False
        self.limit()

    def open_agent(self):
        agent = self._stack.enter_context(PracticeAgent())
        pane = self._tmux.open(agent.argv, size=(80, 24))
        self._stack.callback(self._tmux.run, "kill-pane", "-t", pane)
        self._await_screen(pane, "/help")
        return agent, pane

    def target_of(self, pane):
        return self._tmux.target(pane)

    def limit(self, **limits):
        """In the config, since `fm-send` and MCP have no option for some of these."""
        self.limits = PATIENT | limits
        for folder in self._config_folders:
            (folder / "config.toml").write_text(CONFIG.format(host=HOST, **self.limits))

    def record_task(self):
        """Make the agent the task t1 of a firstmate home."""
        fields = {"kind": "ship", "harness": "practice", "window": self.pane}
        if self.host:
            fields |= {"window": "remote:t1", "remote_target": self.pane, "remote_host": HOST}
            fields |= {"remote_root": self.firstmate / "far"}
        (self.firstmate / "state").mkdir(parents=True)
        lines = (f"{key}={value}\n" for key, value in fields.items())
        (self.firstmate / "state/t1.meta").write_text("".join(lines))
        self._monkeypatch.setenv("FM_HOME", str(self.firstmate))
        self._monkeypatch.setenv("TMUX", f"{self._tmux.socket},{self._tmux.pid},0")

    def start(self, argv):
        """In a process group of its own, as a shell starts a job."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(argv, start_new_session=True, **pipes)
        self._stack.enter_context(process)
        self._stack.callback(process.kill)
        return process

    def receipts(self):
        """What the journal on the agent's machine has for its pane."""
        return fm_deliver.log(target=self.target, host=self.host)

    def type_draft(self):
        self.draft = DRAFT
        self.agent.type(DRAFT)
        self._await_screen(self.pane, DRAFT)

    def end_agent(self):
        pid = self.agent.die().pid
        until(lambda: ended(pid), "the agent to end")
        self.pane_is_dead = True

    def start_another_agent(self):
        (self.agent.folder / "orders").unlink()
        self._tmux.run("respawn-pane", "-k", "-t", self.pane)
        self.agent.status()
        self._await_screen(self.pane, "/help")
        self.pane_is_dead = False

    def clear_the_way(self):
        if self.pane_is_dead:
            self.start_another_agent()
        if self.draft:
            assert self.agent.status().composer == self.draft
            self.agent.clear()
            self.draft = ""
        self.agent.resume()
        self.agent.release()

    def _await_screen(self, pane, text):
        until(lambda: text in self._tmux.run("capture-pane", "-p", "-t", pane), repr(text))


class Stage(NamedTuple):
    """A point at which a send is held up."""

    arrange: Callable
    """Takes the scene, and how many pastes come before that of the text."""
    reached: Callable | None = None
    """Takes the scene, and says whether the sender has got there."""


def _at_paste(moment, order):
    def arrange(scene, knocks):
        scene.agent.order(*["on", "after_paste"] * knocks, "on", moment, order)

    return arrange


def _stalled(scene):
    return scene.agent.status().stalled


def _shown(scene):
    status = scene.agent.status()
    return status.busy and scene.text in status.composer


NOWHERE = Stage(lambda scene, _: None)
GONE = Stage(lambda scene, _: scene.end_agent())
DRAFTING = Stage(lambda scene, _: scene.type_draft(), Scene.receipts)
"""The sender waits behind a draft."""
DEAF = Stage(lambda scene, _: scene.agent.stall())
"""The agent reads nothing at all."""
PASTE_UNREAD = Stage(_at_paste("before_paste", "stall"), _stalled)
"""The text has been pasted, and the agent has yet to read it."""
PASTE_SHOWN = Stage(_at_paste("after_paste", "busy"), _shown)
"""The text stands in the composer, and the sender waits for a turn that has just begun."""
KEY_UNREAD = Stage(lambda scene, _: scene.agent.on("before_submit", "stall"), _stalled)
"""The submit key has been pressed, and the agent has yet to read it."""
