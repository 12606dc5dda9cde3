"""Runs every command that reports, in tmux. It leaves a journal with rows in every table."""

import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

from fm_deliver.plugin.folders import config_folder
from fm_deliver.testing import PracticeAgent
from tests.conftest import private_home
from tests.launching.pupil import Pupil
from tests.support.command import run
from tests.support.tmux_server import TmuxServer
from tests.support.waiting import until

STORED_TEXT = "Grüße,\nand a second line."


class Tour:
    def __init__(self, folder, server):
        self.folder, self.server = folder, server
        self.fields = {}
        self._env = {"TMUX": f"{server.socket},{server.pid},0", "SHELL": "/bin/sh"}

    def step(self, label, *arguments):
        """The label's first word is the command."""
        command = label.split()[0].rstrip(",")
        result = run(command, "--json", *map(str, arguments), env=self._env)
        assert result.objects, result
        for printed in result.objects:
            kind = printed.get("kind") if command in ("list", "plugins") else None
            subject = f"{label}, kind {kind}" if kind else label
            names = {*self.fields.get(subject, ()), *_names(printed)}
            self.fields[subject] = sorted(names)
        if command != "doctor":  # Its code depends on what the machine has installed.
            self.fields.setdefault(label, []).append(f"exit {result.code}")
        return result.objects

    def look(self, pane):
        self.step("state", pane)
        self.step("state --explain", pane, "--explain")
        self.step("state, of no pane", "%99")
        self.step("peek", pane)
        self.step("wait", pane, "--until", "idle")
        self.step("record", pane, self.folder / "saved")
        self.step("classify", self.folder / "saved.ansi")
        for command in ("list", "plugins", "doctor", "demo"):
            self.step(command)

    def speak(self, pane, agent):
        self.step("send", pane, "--id", "delivered", "Hello.")
        self.step("send, blank", pane, " ")
        self.step("send, bad syntax", pane, "--no-such-flag")
        self.step("ask", pane, "--id", "asked", "Well?")
        self.step("when", pane, "--is", "idle", "--looks", 1, "--id", "fired", "--", "true")
        agent.swallow_submit()
        self.step("send, unconfirmed", pane, "--id", "resolved", "--timeout", 2, "Once.")
        self.step("resolve", "resolved")
        agent.busy()
        self.step("wait", pane, "--until", "busy")
        self.step("interrupt", pane)
        agent.open_dialog()
        self.step("wait", pane, "--until", "blocked")
        self.step("state, at a dialog", pane)
        self.step("answer", pane, "Yes")
        self.step("key", pane, "Left")

    def steer(self):
        self.step("launch", "practice", "--name", "api", "--cwd", self.folder)
        self.step("relaunch", "api")
        self.step("exit", "api")

    def use_an_inbox(self, pane):
        state = self.folder / "firstmate/state"
        state.mkdir(parents=True)
        (state / "t1.meta").write_text(f"window={pane}\nkind=ship\nharness=practice\n")
        (state / "t1.status").write_text("needs-decision [key=api]: which?\n")
        self._env["FM_HOME"] = str(state.parent)
        self.step("decisions")
        self.step(
            "send --inbox", "t1", "--inbox", "--resolve-key", "api", "--id", "posted", "REST."
        )

    def store(self, pane):
        self.step("send --durable", pane, "--durable", "--wait", 0, "--id", "dropped", "Drop it.")
        self.step("send, deferred", pane, "--wait", 0, "Not now.")
        self.step("cancel --show", "--show", "dropped")
        self.step("cancel", "dropped")
        self.step("send --durable", pane, "--durable", "--wait", 0, "--id", "kept", STORED_TEXT)
        run("watch", "--once", env=self._env)
        first, *_ = self.step("events")
        self.step("events --ack", "--consumer", "lead", "--ack", first["seq"])
        self.step("log")

    def leave_one_unconfirmed(self):
        with PracticeAgent() as agent:
            pane = self.server.open(agent.argv)
            agent.swallow_submit()
            self.step("send, unconfirmed", pane, "--id", "unsettled", "--timeout", 2, "Who knows?")


def _names(printed, prefix=""):
    for key, value in printed.items():
        yield prefix + key
        if isinstance(value, dict) and key not in ("data", "checks"):
            yield from _names(value, f"{prefix}{key}.")


@contextmanager
def toured():
    with (
        private_home(),
        tempfile.TemporaryDirectory(prefix="fm-tour-") as name,
        TmuxServer() as server,
        PracticeAgent() as agent,
    ):
        folder = Path(os.path.realpath(name))
        tour = Tour(folder, server)
        pane = server.open(agent.argv, size=(80, 24))
        until(lambda: "/help" in server.run("capture-pane", "-p", "-t", pane), "the composer")
        tour.look(pane)
        tour.speak(pane, agent)
        tour.use_an_inbox(pane)
        (config_folder() / "harnesses").mkdir(parents=True)
        pupil = Pupil(folder, config_folder(), server)
        tour.steer()
        (config_folder() / "harnesses/practice.toml").unlink()
        agent.type("a draft")
        pupil.shows(pane, "a draft")
        tour.store(pane)
        tour.fields = {label: list(dict.fromkeys(facts)) for label, facts in tour.fields.items()}
        yield tour
