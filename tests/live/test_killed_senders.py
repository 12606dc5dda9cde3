"""Senders and `watch` get SIGKILL at random moments, and are run again under the same ids."""

import random
import re
import statistics
from collections import Counter

import pytest

import fm_deliver
from tests.live.judging import PATIENT, as_rewritten, history
from tests.live.lab import Lab
from tests.live.staging import erase, wait_idle
from tests.support.mortals import Mortals

NAMES = ("claude", "codex", "pi")
SHAPES = (
    "{}",
    "{} Run the tests.",
    "{} " + "Run the tests again and tell me which of them still fail. " * 2 + "Thanks.",
    "{}" + "".join(f"\nline {n}" for n in range(7)),
    "{}" + "".join(f"\nstep {n} of the plan" for n in range(14)),
)
ID = re.compile(r"zq[0-9a-f]{8}")
KILL_CHANCES = (0.8, 0.3, 0.3, 0, 0, 0)
"""For each try of one message."""
OVERSHOOT = 1.2
"""The runs that live to be timed are the quicker ones."""
ROUND, STORED_IN_A_ROUND = 14, 3
ROUNDS_FOR_ONE_AGENT = 6
"""A long history slows an agent down."""
DRAFT = "draft"


class Ordeal:
    """Gives one run of an agent its messages, and keeps count in `counts`."""

    def __init__(self, lab, mortals, chance, counts):
        self.lab, self.mortals, self.chance, self.counts = lab, mortals, chance, counts
        self.texts = {}
        self._seconds = {"sender": [], "watch": []}

    def play_round(self):
        for _ in range(ROUND - STORED_IN_A_ROUND):
            self._send(self._new_id())
        self._store_and_watch([self._new_id() for _ in range(STORED_IN_A_ROUND)])

    def judge(self):
        # The closing message could overtake one that is still in the agent's queue.
        queued = [id for id, receipt in self._receipts().items() if receipt.outcome == "queued"]
        self.lab.wait(lambda: all(map(self.lab.model.times_received, queued)), "the queue to empty")
        wait_idle(self.lab)
        self.lab.submit(closing := "That was all")
        self.lab.wait(lambda: closing in history(self.lab), "the closing message")
        turns = history(self.lab)[1:-1]
        arrivals = [id for turn in turns for id in ID.findall(turn)]
        receipts = self._receipts()
        for id in self.texts:
            outcome = receipts[id].outcome
            self.counts["messages"] += 1
            self.counts["doubled"] += max(arrivals.count(id), self.lab.model.times_received(id)) > 1
            self.counts["unconfirmed"] += outcome == "unconfirmed"
            self.counts["lost"] += outcome != "unconfirmed" and id not in arrivals
            assert outcome in ("delivered", "queued", "unconfirmed"), receipts[id]
            if outcome == "unconfirmed":
                print(receipts[id], "arrived" if id in arrivals else "never arrived")
        owed = [id for id in self.texts if id in arrivals or receipts[id].outcome != "unconfirmed"]
        assert turns == [as_rewritten(self.lab.name, self.texts[id]) for id in owed]

    def _new_id(self):
        id = f"zq{self.chance.getrandbits(32):08x}"
        self.texts[id] = self.chance.choice(SHAPES).format(id)
        return id

    def _send(self, id):
        for attempt, odds in enumerate(KILL_CHANCES):
            delay = self._delay("sender", odds)
            ending = self.mortals.send(self.texts[id], id=id, kill_after=delay, **PATIENT)
            if ending.killed:
                self._count_kill("sender", [id])
            elif ending.receipts[0]["outcome"] in ("delivered", "queued"):
                self._seconds["sender"] += [ending.seconds] * (attempt == 0)
                return
            else:
                print(ending.receipts[0], self.lab.screen())

    def _store_and_watch(self, ids):
        self.lab.wait(lambda: self.lab.read().composer == "empty", "an empty composer")
        self.lab.paste(DRAFT)
        self.lab.wait(lambda: self.lab.read().text == DRAFT, "the draft")
        for id in ids:
            ending = self.mortals.send(self.texts[id], id=id, wait=0, durable=True)
            assert ending.receipts[0]["outcome"] == "stored"
        erase(self.lab, DRAFT)
        self.lab.wait(lambda: self.lab.read().composer == "empty", "the draft to go")
        for attempt, odds in enumerate((0.9, 0.7, 0.5, 0.3, *[0] * 12)):
            ending = self.mortals.watch_once(kill_after=self._delay("watch", odds))
            if ending.killed:
                self._count_kill("watch", ids)
            elif attempt == 0:
                self._seconds["watch"].append(ending.seconds)
            if self._receipts()[ids[-1]].outcome in ("delivered", "queued"):
                return

        def none_is_stored():
            self.mortals.watch_once()
            return self._receipts()[ids[-1]].outcome != "stored"

        # A watch that finds the agent not ready ends at once, so those runs may all be too early.
        self.lab.wait(none_is_stored, "the stored messages to go in")

    def _delay(self, who, odds):
        """A moment in the time that an unharmed run takes. The first run measures that."""
        doomed, moment = self.chance.random() < odds, self.chance.random()
        sends = self._seconds["sender"]
        times = self._seconds[who] or [seconds * (1 + STORED_IN_A_ROUND) for seconds in sends]
        return moment * statistics.median(times) * OVERSHOOT if doomed and times else None

    def _count_kill(self, who, ids):
        receipts = self._receipts()
        rows = [receipts[id] for id in ids if id in receipts]
        self.counts["kills"] += 1
        self.counts["of watch"] += who == "watch"
        self.counts["between journal and receipt"] += any(r.reason == "interrupted" for r in rows)
        self.counts["with a write journalled"] += any(r.outcome == "unconfirmed" for r in rows)

    def _receipts(self):
        with self.lab.home.as_user():
            return {receipt.id: receipt for receipt in fm_deliver.log(limit=len(self.texts))}


def put_through(name, rounds, seed):
    chance, counts = random.Random(f"{name} {seed}"), Counter()
    for done in range(0, rounds, ROUNDS_FOR_ONE_AGENT):
        with Lab(name) as lab, Mortals(lab.target, lab.home.env) as mortals:
            lab.submit("Hello")  # A first turn is slow, and would spoil the aim.
            wait_idle(lab)
            ordeal = Ordeal(lab, mortals, chance, counts)
            for _ in range(min(rounds - done, ROUNDS_FOR_ONE_AGENT)):
                ordeal.play_round()
            ordeal.judge()
        print(name, dict(counts), flush=True)
    assert counts["doubled"] == counts["lost"] == 0
    assert counts["unconfirmed"] < 0.005 * counts["messages"]
    return counts


def summary(name, counts):
    return f"{name}: " + ", ".join(f"{number} {what}" for what, number in counts.items())


@pytest.mark.parametrize("name", NAMES)
def test_one_round_of_kills(name, report):
    counts = put_through(name, rounds=1, seed=1)
    report(summary(name, counts))
    assert counts["kills"]


@pytest.mark.soak
@pytest.mark.parametrize("name", NAMES)
def test_a_third_of_a_thousand_messages(name, report):
    counts = put_through(name, rounds=24, seed=2)
    report(summary(name, counts))
    assert counts["between journal and receipt"] * 2 >= counts["kills"] >= counts["messages"] / 3
