"""A practice agent that `launch` can start, and that notes how each of its runs was started."""

import json
import os
import shlex
import sys

from tests.support import practice_log
from tests.support.waiting import ended, until

PROGRAM = """\
import json, os, sys
from fm_deliver.testing.practice.session import run
with open({starts!r}, "a") as file:
    facts = dict(pid=os.getpid(), args=sys.argv[1:], cwd=os.getcwd(), env=dict(os.environ))
    print(json.dumps(facts), file=file)
if "--fail" in sys.argv:
    sys.exit("Bad option.")
if "--titled" in sys.argv:
    import ctypes
    start, end = map(int, open("/proc/self/stat").read().rpartition(")")[2].split()[45:47])
    ctypes.memmove(start, b"pupil".ljust(end - start, bytes(1)), end - start)
if "--gives-back" in sys.argv:
    from fm_deliver.testing.practice import session
    class GivingBack(session.Agent):
        def __init__(self, record):
            super().__init__(record)
            self.gives_back = True
    session.Agent = GivingBack
run({events!r}, None)
"""
RULES = """\
[process]
names = ["pupil"]

[commands]
names = ["wipe"]

[launch]
command = [{program}]
model = ["--model", "{{model}}"]
resume = ["--resume", "{{session}}"]
once = ["--resume"]
switches = ["--loud"]
with_value = ["--mode"]
markers = ["INSIDE_PUPIL"]
"""


def records(path):
    """The last line may be half written."""
    return [json.loads(line) for line in path.read_bytes().split(b"\n")[:-1]]


class Pupil:
    def __init__(self, folder, config_folder, server):
        self.server = server
        self.program = folder / "pupil"
        self._starts, self._events = folder / "starts", folder / "events"
        self.other_log = folder / "other" / "events"
        self.other_log.parent.mkdir()
        self.other_log.touch()
        self._starts.touch()
        self._events.touch()
        source = PROGRAM.format(starts=str(self._starts), events=str(self._events))
        self.program.write_text(f"#!{sys.executable}\n{source}")
        self.program.chmod(0o755)
        rules = RULES.format(program=json.dumps(str(self.program)))
        self._rules = config_folder / "harnesses" / "practice.toml"
        self._rules.write_text(rules)

    def keep_a_log(self, monkeypatch, *others, reader="Log"):
        """Its runs share one conversation, in a directory that also has the logs `others`."""
        with self._rules.open("a") as file:
            file.write(f'[log]\nreader = "{practice_log.__name__}:{reader}"\n')
        monkeypatch.setenv(practice_log.FILES, ":".join(map(str, (self._events, *others))))
        self.server.run("set-environment", "-g", practice_log.FILES, os.environ[practice_log.FILES])

    def begin_another_conversation(self):
        """For the runs from now on. It has to be among the `others` of `keep_a_log`."""
        source = self.program.read_text()
        self.program.write_text(source.replace(str(self._events), str(self.other_log)))
        self._events = self.other_log

    @property
    def starts(self):
        return records(self._starts)

    @property
    def running(self):
        return [start for start in self.starts if not ended(start["pid"])]

    @property
    def messages(self):
        return [event["text"] for event in records(self._events) if event["event"] == "message"]

    @property
    def was_given_a_message_in_a_turn(self):
        return any(event.get("queued") for event in records(self._events))

    def screen(self, pane):
        return self.server.run("capture-pane", "-p", "-t", pane)

    def shows(self, pane, text):
        until(lambda: text in self.screen(pane), repr(text))

    def start_by_hand(self, *args, before=""):
        """Type its command at a new shell, as a person does, and give the pane's id."""
        pane = self.server.open(["bash", "--norc", "-i"], env={"PS1": "$ "})
        self.shows(pane, "$")
        line = before + shlex.join([str(self.program), *args])
        self.server.run("send-keys", "-t", pane, line, "Enter")
        self.shows(pane, "/help")
        return pane
