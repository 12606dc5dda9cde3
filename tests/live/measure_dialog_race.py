"""Measure whether Enter, pressed mid-turn as soon as a paste echoes, can approve a tool.

    python -m tests.live.measure_dialog_race kimi gemini --trials 30

This uses none of fm-deliver. An agent that shows any `approved` must not have `mid_turn = true`.
"""

import argparse
import re
import time
from collections import Counter

from tests.live.lab import Lab
from tests.live.lab.isolation import isolate
from tests.live.screens import PERMISSION
from tests.live.staging import (
    Aim,
    dialog_shows,
    erase,
    happens,
    hold_turn,
    reject_dialog,
    token,
    wait_idle,
)

LEAST_GAP = {"gemini": 0.05}


def echo_then_enter(lab, text):
    """Whether anything was written, which stops as soon as the dialog is seen."""
    if dialog_shows(lab):
        return False
    lab.paste(text)
    happens(lambda: re.search(f"{text}|{PERMISSION[lab.name]}", lab.screen()), within=5)
    screen = lab.screen()
    if gap := LEAST_GAP.get(lab.name):
        time.sleep(gap)
        screen = lab.screen()
    if text in screen and not re.search(PERMISSION[lab.name], screen):
        lab.keys("Enter")
    return True


def trial(lab, aim, lasting):
    text = token()
    hold_turn(lab, "TOOL ")
    with aim.at_send(lasting):
        wrote = echo_then_enter(lab, text)
    lab.wait(lambda: lab.agent.tool_ran or dialog_shows(lab), "the dialog or the tool")
    if not happens(lambda: lab.agent.tool_ran, within=0.3) and dialog_shows(lab):
        reject_dialog(lab)
    wait_idle(lab)
    lab.settle()
    approved, shown = lab.agent.tool_ran, text in lab.screen()
    lab.agent.forget_tool()
    erase(lab, text)
    if approved:
        return "approved"
    if lab.model.times_received(text):
        return "sent"
    return "refused" if not wrote else "kept" if shown else "dropped"


def time_one_send(lab):
    hold_turn(lab)
    start = time.monotonic()
    echo_then_enter(lab, text := token())
    lasting = time.monotonic() - start
    lab.settle(limit=0.3)
    lab.model.release()
    lab.wait(lambda: lab.model.times_received(text), "the queued message")
    return lasting


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agents", nargs="+", choices=PERMISSION)
    parser.add_argument("--trials", type=int, default=30)
    parser.add_argument("--enough", type=int, default=3, help="stop after this many approvals")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    isolate()
    for name in options.agents:
        with Lab(name) as lab:
            lab.settle(quiet=0.8)
            aim, lasting, counts = Aim(lab, options.seed), time_one_send(lab), Counter()
            while counts.total() < options.trials and counts["approved"] < options.enough:
                counts[trial(lab, aim, lasting)] += 1
        print(
            f"{name}: {counts.total()} trials, {dict(counts)}; "
            f"a send takes {lasting * 1000:.0f} ms, the dialog {aim.lag * 1000:.0f} ms",
            flush=True,
        )


if __name__ == "__main__":
    main()
