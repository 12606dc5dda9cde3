"""Measure fm-deliver against its speed targets, and print the tables of docs/speed.md.

Run it from the repository: make bench ARGS="send state --rounds 30"
"""

import argparse
import sys
from statistics import geometric_mean, median

from benchmarks import real_agents, send_profile
from benchmarks.report import Row, targets_table, times_table
from tests.live.lab.isolation import isolate
from tests.live.lab.waiting import LabError

AGENTS = ("claude", "codex", "pi")
GROUPS = ("send", "state", "memory", "size", "others")
CHOICES = (*GROUPS, "profile")
ROUNDS_PER_ROUND_OF_SIZES = 5
RATIOS = (
    ("`pane.send`", "floor, in-process", 1.35),
    ("`fm-deliver send`", "blind", 0.8),
    ("`fm-deliver send`", "floor, as a process", 2.3),
    ("`fm-deliver state`", "`python -c pass`", 10),
    ("90 KB message", "short message", 5),
    ("900 KB message", "90 KB message", 12),
)


def measure(name, groups, rounds):
    """One agent's times, and the peak memory of a send to it."""
    times, peak = {}, None
    if groups & {"send", "state", "memory", "profile"}:
        with real_agents.running(name) as lab:
            if "send" in groups:
                times |= real_agents.sends(lab, rounds)
            if "state" in groups:
                times |= real_agents.states(lab, rounds)
            if "memory" in groups:
                peak = real_agents.peak_megabytes(lab)
            if "profile" in groups:
                times |= send_profile.parts(lab, rounds)
    if "size" in groups:
        times |= real_agents.sizes(name, max(rounds // ROUNDS_PER_ROUND_OF_SIZES, 1))
    return times, peak


def ratio_rows(times):
    for work, base, limit in RATIOS:
        ratios = {
            name: median(each[work]) / median(each[base])
            for name, each in times.items()
            if work in each
        }
        if ratios:
            detail = ", ".join(f"{name} {ratio:.2f}" for name, ratio in ratios.items())
            yield Row(work, geometric_mean(ratios.values()), limit, f"x {base}", detail)


def options():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.bench", description=__doc__)
    parser.add_argument(
        "rows", nargs="*", help=f"{', '.join(CHOICES)}; by default all but the last"
    )
    parser.add_argument("--rounds", type=int, default=10, help="for real agents (10)")
    parser.add_argument("--agent", action="append", choices=AGENTS, help="by default all three")
    chosen = parser.parse_args()
    if unknown := set(chosen.rows) - set(CHOICES):
        parser.error(f"there are no rows called {min(unknown)!r}: choose from {', '.join(CHOICES)}")
    if chosen.rounds < 1:
        parser.error("--rounds is at least 1")
    return set(chosen.rows or GROUPS), chosen.agent or AGENTS, chosen.rounds


def main():
    groups, agents, rounds = options()
    isolate()
    times, peaks = {}, []
    for name in agents if groups != {"others"} else ():
        print(f"Measuring {name}...", file=sys.stderr)
        times[name], peak = measure(name, groups, rounds)
        peaks += [peak] if peak else []
    rows = list(ratio_rows(times))
    if peaks:
        rows.append(Row("peak memory of a send", max(peaks), 40, "MB", "the largest of the agents"))
    if any(times.values()):
        print(times_table(times), end="\n\n", flush=True)
    if "others" in groups:
        from benchmarks import others

        print("Measuring the others...", file=sys.stderr)
        rows += others.rows()
    if rows:
        print(targets_table(rows))


if __name__ == "__main__":
    try:
        main()
    except LabError as error:
        sys.exit(f"The benchmark stopped: {error}")
