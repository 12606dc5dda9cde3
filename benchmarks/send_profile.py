"""Where the time of `pane.send` goes, on one real agent."""

import time
from collections import Counter, defaultdict
from contextlib import ExitStack
from unittest import mock

import fm_deliver
from benchmarks.real_agents import arriving, by_library, message, milliseconds
from fm_deliver.delivery.machine import Machine
from fm_deliver.journal.messages import Journal
from fm_deliver.places.endpoint import Endpoint
from fm_deliver.plugin.guard import Guarded
from fm_deliver.sending import driver
from fm_deliver.turns.witness import Witness

# None of these calls another.
PARTS = {
    "captures: tmux and the foreground": (Guarded, "capture"),
    "writes: tmux and the foreground": (Guarded, "paste", "press"),
    "pauses between looks": (driver, "pause"),
    "reading screens": (Endpoint, "look_at"),
    "echo and proof": (Machine, "decide"),
    "marking the agent's log": (Witness, "before_paste", "after"),
    "journal: before writes": (Journal, "claim", "left_in", "note"),
    "journal: receipt and checkpoint": (Journal, "finish"),
}


def parts(lab, rounds):
    """The milliseconds of each part in each send. The first send only warms up."""
    pane, spent, results = fm_deliver.attach(lab.target), Counter(), defaultdict(list)

    def timed(part, function):
        def call(*arguments, **options):
            started = time.perf_counter()
            try:
                return function(*arguments, **options)
            finally:
                spent[part] += (time.perf_counter() - started) * 1000

        return call

    with ExitStack() as patches:
        for part, (owner, *names) in PARTS.items():
            for name in names:
                wrapped = timed(part, getattr(owner, name))
                patches.enter_context(mock.patch.object(owner, name, wrapped))
        for _ in range(rounds + 1):
            spent.clear()
            with arriving(lab, text := message()):
                results["the whole send"].append(milliseconds(by_library, pane, text))
            for part in PARTS:
                results[part].append(spent[part])
    return {part: samples[1:] for part, samples in results.items()}
