"""Runs every command that reports, in tmux. It leaves a journal with rows in every table."""

import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

from fm_deliver.places.locks import watching
from fm_deliver.plugin.files import config_folder, state_folder
from fm_deliver.testing import PracticeAgent
from tests.conftest import private_home
from tests.launching.pupil import Pupil
from tests.plugin import outsiders
from tests.support.command import run
from tests.support.needs import ROOT
from tests.support.practice_log import FILES, log_of, use_reader
from tests.support.tmux_server import TmuxServer
from tests.support.waiting import until

STORED_TEXT = "Grüße,\nand a second line."
_UNREADABLE = "def panes(self): raise BackendError(Reason.BACKEND_ERROR, 'It is out of order.')"


class Tour:
    def __init__(self, folder, server, agent):
        self.folder, self.server, self.agent = folder, server, agent
        self.fields = {}
        self.env = {
            "TMUX": f"{server.socket},{server.pid},0",
            "SHELL": "/bin/sh",
            "PYTHONPATH": str(ROOT),  # For the practice agent's log reader.
            # Some multiplexers keep their sockets here, and a developer's own must not be found.
            "XDG_RUNTIME_DIR": str(folder),
            "ZELLIJ_SOCKET_DIR": str(folder / "zellij"),
        }
        self.pane = server.open(agent.argv, size=(80, 24))
        until(lambda: "/help" in self.screen(), "the composer")

    def screen(self):
        return self.server.run("capture-pane", "-p", "-t", self.pane)

    def note(self, subject, facts):
        self.fields[subject] = sorted({*self.fields.get(subject, ()), *facts})

    def step(self, label, *arguments):
        """The label's first word is the command."""
        command = label.split()[0].rstrip(",")
        words = label.split()[:2] if command == "queue" else [command]
        result = run(*words, "--json", *map(str, arguments), env=self.env)
        assert result.objects, result
        for printed in result.objects:
            kind = printed.get("kind") if command in ("list", "plugins") else None
            self.note(f"{label}, kind {kind}" if kind else label, field_names(printed))
        if command != "doctor":  # Its code depends on what the machine has installed.
            self.note(label, [f"exit {result.code}"])
        return result.objects

    def look(self, pane):
        self.step("state", pane)
        self.step("state --explain", pane, "--explain")
        self.step("state, of no pane", "%99")
        self.step("peek", pane)
        self.step("wait", pane, "--until", "idle")
        self.step("record", pane, self.folder / "saved")
        self.step("classify", self.folder / "saved.ansi")
        self.step("classify --explain", self.folder / "saved.ansi", "--explain")
        self.step("classify, of no file", self.folder / "absent.ansi")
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
        self.step("list --explain, at a dialog", "--explain")
        self.step("answer", pane, "Yes")
        self.step("key", pane, "Left")

    @contextmanager
    def launchable(self):
        (config_folder() / "harnesses").mkdir(parents=True)
        Pupil(self.folder, config_folder(), self.server)
        yield
        (config_folder() / "harnesses/practice.toml").unlink()

    @contextmanager
    def with_a_log(self):
        """Another pane, whose agent has had a turn. It follows `launchable`."""
        use_reader(config_folder())
        with PracticeAgent() as agent:
            pane = self.server.open(["env", f"{FILES}={log_of(agent)}", *agent.argv])
            assert run("ask", pane, "Well?", env=self.env).code == 0
            yield pane
            self.server.run("kill-pane", "-t", pane)
        (config_folder() / "harnesses/practice.toml").unlink()

    def read_a_log(self):
        with self.with_a_log() as pane:
            self.step("reply", pane)
            self.step("transcript", pane)

    def steer(self):
        with self.launchable():
            self.step("launch", "practice", "--name", "api", "--cwd", self.folder)
            self.step("name", "api", "api")
            self.step("relaunch", "api", "--message", "Go on.")
            self.step("interrupt --message", "api", "--message", "Stop.")
            self.step("queue pause", "api")
            with watching(state_folder()):  # So none is started.
                self.step("queue add", "api", "--id", "task", "A task.")
                self.step("queue list")
                self.step("queue move", "task", 1)
                run("cancel", "task")
            self.step("queue resume", "api")
            self.step("queue pause", "api")
            self.step("exit", "api")

    def use_an_inbox(self, pane):
        state = self.folder / "firstmate/state"
        state.mkdir(parents=True)
        (state / "t1.meta").write_text(f"window={pane}\nkind=ship\nharness=practice\n")
        (state / "t1.status").write_text("needs-decision [key=api]: which?\n")
        self.env["FM_HOME"] = str(state.parent)
        self.step("decisions")
        self.step(
            "send --inbox", "t1", "--inbox", "--resolve-key", "api", "--id", "posted", "REST."
        )

    def watch_once(self):
        run("watch", "--once", env=self.env)

    def type_a_draft(self):
        self.agent.type("a draft")
        until(lambda: "a draft" in self.screen(), "the draft")

    def store(self, pane):
        self.type_a_draft()
        self.step("send --durable", pane, "--durable", "--wait", 0, "--id", "dropped", "Drop it.")
        self.step("send, deferred", pane, "--wait", 0, "Not now.")
        self.step("cancel --show", "--show", "dropped")
        self.step("cancel", "dropped")
        self.step("send --durable", pane, "--durable", "--wait", 0, "--id", "kept", STORED_TEXT)
        self.watch_once()
        first, *_ = self.step("events")
        self.step("events --ack", "--consumer", "lead", "--ack", first["seq"])
        self.step("log")

    def broadcast_and_watch(self):
        """It follows `store`, and uses up the message that a kept journal needs."""
        self.step("send --to, deferred", "--to", self.pane, "--wait", 0, "Not now.")
        self.agent.clear()
        until(lambda: "a draft" not in self.screen(), "the draft to go")
        self.step("watch", "--once")
        self.step("send --to", "--to", self.pane, "To one.")
        self.step("send --all, to nobody", "--all", "--only-name", "nobody", "To none.")
        last = self.step("events")[-1]["seq"]
        self.step("events --block, timed out", "--ack", last, "--block", "--timeout", 0)

    def strand_a_message(self):
        self.type_a_draft()
        assert run("send", self.pane, "--durable", "Too late.", env=self.env).code == 0
        self.server.run("kill-pane", "-t", self.pane)

    def add_faults(self):
        """A multiplexer that can't be read, a broken plugin, and an ssh that reaches nothing."""
        faults = self.folder / "faults"
        faults.mkdir()
        (faults / "ssh").write_text('#!/bin/sh\ncase " $* " in *" -G "*) exit 0;; esac\nexit 255\n')
        (faults / "ssh").chmod(0o755)
        self.env["PATH"] = f"{faults}{os.pathsep}{os.environ['PATH']}"
        unreadable = outsiders.backend_source("unreadable", _UNREADABLE)
        self.env |= outsiders.install(faults, unreadable=unreadable, broken="raise ImportError")
        self.env["PYTHONPATH"] += f"{os.pathsep}{ROOT}"

    def meet_trouble(self):
        self.strand_a_message()
        self.add_faults()
        self.step("list, in trouble", "--local", "--host", "far")
        self.step("plugins, in trouble")
        self.step("watch, of a closed pane", "--once")

    def leave_one_unconfirmed(self):
        with PracticeAgent() as agent:
            pane = self.server.open(agent.argv)
            agent.swallow_submit()
            self.step("send, unconfirmed", pane, "--id", "unsettled", "--timeout", 2, "Who knows?")


def field_names(printed, prefix=""):
    """`a.b` is a field of the object `a`, and `a.*.b` one of the objects in the list `a`."""
    for key, value in printed.items():
        yield prefix + key
        if isinstance(value, dict) and key not in ("data", "checks"):
            yield from field_names(value, f"{prefix}{key}.")
        for each in value if isinstance(value, list) else ():
            if isinstance(each, dict):
                yield from field_names(each, f"{prefix}{key}.*.")


@contextmanager
def started():
    with (
        private_home(),
        tempfile.TemporaryDirectory(prefix="fm-tour-") as name,
        TmuxServer() as server,
        PracticeAgent() as agent,
    ):
        yield Tour(Path(os.path.realpath(name)), server, agent)


@contextmanager
def toured():
    with started() as tour:
        tour.look(tour.pane)
        tour.speak(tour.pane, tour.agent)
        tour.use_an_inbox(tour.pane)
        tour.steer()
        tour.read_a_log()
        tour.store(tour.pane)
        yield tour
