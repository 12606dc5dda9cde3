"""A night's queue, sped up. Each fault strikes a random moment after some task has gone in."""

import json
import os
import random
import re
import shlex
import subprocess
import time
from contextlib import suppress
from itertools import pairwise

import psutil
import pytest

import fm_deliver
from fm_deliver.api.receipts import watched
from fm_deliver.places.find import locate
from fm_deliver.sending.turn_taking import GO_ON
from tests.live.lab import Lab
from tests.live.lab.home import FM_DELIVER
from tests.live.tiers import in_ci
from tests.support.waiting import until

SEED = int(os.environ.get("FM_SEED", "1"))
TASK = re.compile(r"task-\d\d")
PATIENCE = 180


class Night:
    def __init__(self, lab):
        self.lab, self.watch = lab, None
        lab.home.write({".config/fm-deliver/config.toml": "[queue]\nbackoff = 0.5\nrevivals = 9\n"})
        self.told = fm_deliver.Setup().config_folder / "told.jsonl"
        self.told.touch()

    def __enter__(self):
        self.start_watch()
        return self

    def __exit__(self, *exception):
        self.watch.kill()
        self.watch.wait()
        if exception[0]:
            print(self.lab.screen(), *fm_deliver.queue_list()[:3], *fm_deliver.events(), sep="\n")

    def start_watch(self):
        hook = shlex.join(["sh", "-c", 'cat >> "$0"', str(self.told)])
        watch = [FM_DELIVER, "watch", "--revive", "--exec", hook]
        self.watch = subprocess.Popen(watch, stdout=subprocess.DEVNULL)
        until(lambda: watched(setup=fm_deliver.Setup()), "the watch")

    def add(self, count):
        names = [f"task-{number:02}" for number in range(count)]
        assert fm_deliver.queue_pause(self.lab.target)
        for name in names:
            assert fm_deliver.queue_add(self.lab.target, f"Do {name}. SLOW 0.3", id=name)
        assert fm_deliver.queue_resume(self.lab.target)
        return names

    def wait(self, condition, what):
        def slowly():
            return condition() or time.sleep(0.05)

        return until(slowly, what, PATIENCE)

    def received(self):
        """The tasks, in the order in which the model first got each."""
        turns = (
            turn for request in self.lab.model.requests if request.main for turn in request.turns
        )
        return list(dict.fromkeys(name for turn in turns for name in TASK.findall(turn)))

    def held_for(self):
        return next((item.cause for item in fm_deliver.queue_list() if item.cause), None)

    def rate_limit(self):
        self.refuse(429, resets_at=time.time() + 3)

    def server_error(self):
        self.refuse(500)

    def refuse(self, status, **options):
        self.lab.model.fail(status, **options)
        over = options.get("resets_at", float("inf"))
        self.wait(lambda: self.held_for() or time.time() > over, "the failed turn")
        self.lab.model.recover()

    def kill_agent(self):
        look = locate(fm_deliver.Setup(), self.lab.target).look()
        for process in look.capture.foreground if look.occupant.pid else ():
            with suppress(psutil.NoSuchProcess):
                if process.pid != int(self.lab.show("#{pane_pid}")):
                    psutil.Process(process.pid).kill()

    def kill_watch(self):
        self.watch.kill()
        self.watch.wait()
        self.start_watch()

    def assert_each_had_a_turn_of_its_own(self, names):
        assert self.received() == names
        assert {name: self.lab.model.times_received(name) for name in names} == dict.fromkeys(
            names, 1
        )
        assert TASK.findall(" ".join(self.lab.model.turns())) == names
        # A task's turn has ended well before the next goes in.
        news = [(e.kind, e.id) for e in fm_deliver.events() if e.id in names]
        for name, following in pairwise(names):
            first = next(index for index, (_, id) in enumerate(news) if id == following)
            assert news.index(("task_finished", name)) < first
        assert fm_deliver.resolve(names[-1]).reason == "task_finished"


def pass_a_night(name, tasks, rounds):
    chance = random.Random(f"{SEED} {name}")
    with Lab(name) as lab, lab.home.as_user(), Night(lab) as night:
        names = night.add(tasks)
        faults = [night.rate_limit, night.server_error, night.kill_agent, night.kill_watch] * rounds
        chance.shuffle(faults)
        for due, fault in zip(
            sorted(chance.sample(range(tasks - 2), len(faults))), faults, strict=True
        ):
            night.wait(lambda due=due: len(night.received()) > due, f"task {due}")
            time.sleep(chance.random() * 0.6)  # This aims the fault, and waits for nothing.
            if len(night.received()) < tasks:
                fault()
        night.wait(lambda: not fm_deliver.queue_list(), "the morning")
        night.assert_each_had_a_turn_of_its_own(names)
        events = fm_deliver.events()
        assert [event for event in events if event.needs_person] == []
        assert "agent_revived" in {event.kind for event in events}


@pytest.mark.soak
@pytest.mark.parametrize("name", ["claude", "codex", "pi"])
def test_twenty_tasks_get_through_limits_and_kills(name):
    pass_a_night(name, tasks=20, rounds=3)


@in_ci("claude")
def test_a_few_tasks_get_through_each_fault(name):
    pass_a_night(name, tasks=7, rounds=1)


@in_ci("pi")
def test_an_expired_login_stops_the_queue_until_it_is_resumed(name):
    with Lab(name) as lab, lab.home.as_user(), Night(lab) as night:
        names = night.add(4)
        night.wait(lambda: len(night.received()) == 2, "the second task")
        lab.model.fail(401)
        assert night.wait(night.held_for, "the hold") == "login"
        night.wait(night.told.read_text, "the command")
        got, requests = night.received(), len(lab.model.refused)
        assert lab.home.fm("watch", "--once").exit_code == 0
        listed = lab.home.fm("list", "--json").json
        assert (listed["last_turn"]["cause"], listed["held_up"]) == ("login", "turn_failed")
        assert listed["needs_person"]
        assert (night.received(), len(lab.model.refused)) == (got, requests)
        lab.model.recover()
        assert lab.home.fm("queue", "resume", lab.target).exit_code == 0
        night.wait(lambda: not fm_deliver.queue_list(), "the rest")
        night.assert_each_had_a_turn_of_its_own(names)
        assert lab.model.times_received(GO_ON) == 1
        (told,) = map(json.loads, night.told.read_text().splitlines())
        assert (told["kind"], told["data"]["cause"]) == ("queue_held", "login")
        assert "queue resume" in told["detail"]
