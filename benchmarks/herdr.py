"""A send in the herdr that is on PATH, against the same send in tmux, on real agents.

python -m benchmarks.herdr [ROUNDS]
"""

import os
import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from statistics import median
from unittest import mock

import fm_deliver
from benchmarks.real_agents import (
    ON_DISK,
    arriving,
    by_library,
    interleaved,
    message,
    milliseconds,
    run,
)
from benchmarks.report import Row, targets_table, times_table
from tests.live.lab.elsewhere import LabElsewhere
from tests.live.lab.home import FM_DELIVER
from tests.live.lab.isolation import isolate
from tests.multiplexers import herdr, tmux
from tests.support.needs import HERDR

WORKS = ("`pane.send`", "`fm-deliver send`")


def timed(lab, state, send):
    with lab.home.as_user(XDG_STATE_HOME=state), arriving(lab, text := message()):
        return milliseconds(send, text)


def times(agent, rounds):
    ways, outside = {}, dict(os.environ)
    with ExitStack() as stack:
        state = stack.enter_context(tempfile.TemporaryDirectory(dir=ON_DISK))
        for name, multiplexer in (("herdr", herdr), ("tmux", tmux)):
            stack.enter_context(mock.patch.dict(os.environ, outside))  # A lab replaces it.
            lab = stack.enter_context(LabElsewhere(agent, multiplexer))
            with lab.home.as_user(XDG_STATE_HOME=state):
                pane = fm_deliver.attach(lab.target)
                pane.send(message(), wait=60, timeout=60)
            lab.wait(lab.model.turns, "the first turn")
            sends = (partial(by_library, pane), partial(run, FM_DELIVER, "send", lab.target))
            for work, send in zip(WORKS, sends, strict=True):
                ways[f"{work} in {name}"] = partial(timed, lab, state, send)
        return interleaved(ways, rounds)


def rows(agent, measured):
    for work in WORKS:
        ours, base = (median(measured[f"{work} in {name}"]) for name in ("herdr", "tmux"))
        detail = f"{ours:.0f} ms against {base:.0f} ms"
        yield Row(f"{work} to {agent}", ours / base, 1.5, "x tmux", detail)


if __name__ == "__main__":
    if not HERDR:
        sys.exit("herdr is not on PATH.")
    isolate()
    rounds = int(sys.argv[1]) if sys.argv[1:] else 10
    measured = {agent: times(agent, rounds) for agent in ("claude", "codex")}
    print(targets_table([row for each in measured.items() for row in rows(*each)]), end="\n\n")
    print(times_table(measured))
