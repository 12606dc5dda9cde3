"""Runs of fm-deliver that get SIGKILL, forked from one warm process so that each is cheap."""

import json
import os
import select
import signal
import subprocess
import sys
import time
import traceback
from itertools import count
from typing import NamedTuple


class Ending(NamedTuple):
    killed: bool
    seconds: float
    receipts: list


class Mortals:
    """`with Mortals(target) as mortals:`. One run at a time, all for that pane."""

    def __init__(self, target, env=None):
        self._server = subprocess.Popen(
            [sys.executable, "-P", __file__, target],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=env,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.communicate(timeout=120)

    def send(self, text, *, kill_after=None, kill_at_step=None, **options):
        """A step lies just before and just after each write to the journal or the pane."""
        return self._run("send", {"text": text, **options}, kill_after, kill_at_step)

    def watch_once(self, *, kill_after=None):
        return self._run("watch", {}, kill_after, None)

    def _run(self, *order):
        print(json.dumps(order), file=self._server.stdin, flush=True)
        code, seconds, output = json.loads(self._server.stdout.readline())
        if code == -signal.SIGKILL:
            return Ending(True, seconds, [])
        assert code == 0, output
        return Ending(False, seconds, [json.loads(line) for line in output.splitlines()])


def die_at(fatal_step):
    from fm_deliver.journal.messages import Journal
    from fm_deliver.plugin.guard import Guarded

    steps = count()

    def step():
        if next(steps) == fatal_step:
            os.kill(os.getpid(), signal.SIGKILL)

    def between_steps(function):
        def call(*args, **options):
            step()
            result = function(*args, **options)
            step()
            return result

        return call

    for owner, names in {Journal: ("claim", "note", "finish"), Guarded: ("paste", "press")}.items():
        for name in names:
            setattr(owner, name, between_steps(getattr(owner, name)))


def live(pane, verb, options, kill_at_step):
    import msgspec

    from fm_deliver.cli.root import root

    if kill_at_step is not None:
        die_at(kill_at_step)
    if verb == "send":
        print(msgspec.json.encode(pane.send(**options)).decode())
    else:
        root.main(["watch", "--once", "--json"], standalone_mode=False)


def fork(pane, verb, options, kill_after, kill_at_step):
    reader, writer = os.pipe()
    started = time.monotonic()
    if not (pid := os.fork()):
        os.dup2(writer, sys.stdout.fileno())
        code = 0
        try:
            live(pane, verb, options, kill_at_step)
        except BaseException:
            traceback.print_exc(file=sys.stdout)
            code = 1
        sys.stdout.flush()
        os._exit(code)
    os.close(writer)
    # Only the sender dies: a tmux client that it has started goes on.
    if kill_after is not None:
        hangup = select.poll()
        hangup.register(reader, select.POLLHUP)
        if not hangup.poll(kill_after * 1000):
            os.kill(pid, signal.SIGKILL)
    with open(reader) as pipe:
        output = pipe.read()
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    return code, time.monotonic() - started, output


def serve(target):
    import gc
    from importlib import import_module

    import fm_deliver

    pane = fm_deliver.attach(target)
    pane.read()
    for module in (
        "api.pane",
        "sending.send",
        "sending.stored",
        "fleet.watch",
        "cli.root",
        "cli.watch",
    ):
        import_module(f"fm_deliver.{module}")
    gc.freeze()
    for line in sys.stdin:
        print(json.dumps(fork(pane, *json.loads(line))), flush=True)


if __name__ == "__main__":
    serve(sys.argv[1])
