"""Timing sends to one real agent in the lab. A message that the model lacks ends the run."""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

import fm_deliver
from benchmarks import floor
from tests.live.judging import history
from tests.live.lab import Lab
from tests.live.lab.home import FM_DELIVER
from tests.live.lab.waiting import LabError
from tests.live.staging import token, wait_idle

HERE = Path(__file__).parent
# The lab's homes are in memory, where syncing the journal would cost nothing.
ON_DISK = "/var/tmp"
KILOBYTES = {"short": 0, "90 KB": 90, "900 KB": 900}
# A child's peak starts at its parent's size, so a small parent has to start it.
PEAK_KILOBYTES = """import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss)
sys.exit(status != 0)"""


@contextmanager
def running(name):
    """A new agent that has had its first turn, with this process as its user."""
    with (
        tempfile.TemporaryDirectory(dir=ON_DISK) as state,
        Lab(name) as lab,
        lab.home.as_user(XDG_STATE_HOME=state),
    ):
        with arriving(lab, text := message()):
            run(FM_DELIVER, "send", lab.target, "--wait=60", "--timeout=60", text)
        yield lab


@contextmanager
def arriving(lab, text):
    """Start when the agent is at rest. Afterwards the model must have `text`, whole and once."""
    wait_idle(lab)
    lab.settle(quiet=0.12)
    before = len(lab.model.turns())
    yield
    lab.wait(lambda: len(lab.model.turns()) > before, "the model to get the message")
    if history(lab)[before:] != [text]:
        raise LabError(f"{lab.name} did not give the model exactly one copy of the message")


def message(kilobytes=0):
    lines = [
        f"{n:05} {'lorem ipsum dolor sit amet ' * 3}and an ending" for n in range(kilobytes * 10)
    ]
    return "\n".join([f"Run the tests of {token()}.", *(line[:99] for line in lines)])


def run(*argv, stdin=b""):
    done = subprocess.run(argv, input=stdin, capture_output=True, cwd=os.environ["HOME"])
    if done.returncode:
        raise LabError(f"{Path(argv[0]).name} exited {done.returncode}: {done.stderr.decode()}")
    return done.stdout


def by_library(pane, text):
    if not (receipt := pane.send(text)).ok:
        raise LabError(f"pane.send: {receipt.detail}")


def milliseconds(work, *arguments, **options):
    started = time.perf_counter()
    work(*arguments, **options)
    return (time.perf_counter() - started) * 1000


def interleaved(ways, rounds):
    """Each way's results, taken in a new order each round. The first round only warms up."""
    results, order = defaultdict(list), random.Random(0)
    for _ in range(rounds + 1):
        for name in order.sample(list(ways), len(ways)):
            results[name].append(ways[name]())
    return {name: results[name][1:] for name in ways}


def sends(lab, rounds):
    pane, place = fm_deliver.attach(lab.target), (str(lab.server.socket), lab.pane)

    def timed(work, *arguments):
        def once():
            with arriving(lab, text := message()):
                return milliseconds(work, *arguments, text)

        return once

    ways = {
        "blind": timed(run, HERE / "blind.sh", *place),
        "floor, in-process": timed(floor.send, *place),
        "floor, as a process": timed(run, sys.executable, HERE / "floor.py", *place),
        "`pane.send`": timed(by_library, pane),
        "`fm-deliver send`": timed(run, FM_DELIVER, "send", lab.target),
    }
    return interleaved(ways, rounds)


def states(lab, rounds):
    wait_idle(lab)
    lab.settle()
    ways = {
        "`python -c pass`": lambda: milliseconds(run, sys.executable, "-c", "pass"),
        "`fm-deliver state`": lambda: milliseconds(run, FM_DELIVER, "state", lab.target),
    }
    return interleaved(ways, rounds)


def peak_megabytes(lab):
    send = (FM_DELIVER, "send", lab.target)
    with arriving(lab, text := message()):
        output = run(sys.executable, "-S", "-c", PEAK_KILOBYTES, *send, text)
    return int(output.split()[-1]) * 1024 / 1e6


def sizes(name, rounds):
    """Each round has a new agent, because a long history slows it and gets compacted."""
    results = defaultdict(list)
    for _ in range(rounds):
        with running(name) as lab:
            for size in ("short", "short", "90 KB", "short", "90 KB", "900 KB"):
                with arriving(lab, text := message(KILOBYTES[size])):
                    send = (FM_DELIVER, "send", lab.target, "-")
                    results[f"{size} message"].append(milliseconds(run, *send, stdin=text.encode()))
    return results
