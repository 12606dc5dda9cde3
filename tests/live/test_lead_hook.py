"""A lead sends work and ends its turn. Its hook wakes it once, when the worker's turn ends."""

import json
import shlex
import signal
from contextlib import contextmanager, suppress

import psutil
import pytest

from tests.live.lab import Lab
from tests.live.lab.protocols import Reply
from tests.live.lab.session import START_TIMEOUT
from tests.live.staging import happens, token

WAKE = "News of the agents that you gave work to"
DRAFT = "half a thought"
ARGUMENTS = {"claude": ("--allowedTools", "Bash")}


def shell(name, command):
    if name == "codex":
        return Reply("", "exec_command", {"cmd": command, "login": False, "yield_time_ms": 30_000})
    return Reply("", "Bash" if name == "claude" else "bash", {"command": command})


@contextmanager
def team(name):
    """The worker has the hook too, as every agent does after an install."""
    with Lab(name, args=ARGUMENTS.get(name, ()), autostart=False) as lead:
        for harness in {name, "pi"}:
            assert lead.home.fm("hook", harness, "--install").exit_code == 0
        if name == "codex":
            start_codex(lead)
        else:
            lead.start()
        with Lab("pi", beside=lead) as worker:
            yield lead, worker


def start_codex(lab):
    def selects_trust():
        if "› 2. Trust all" not in lab.screen():
            lab.keys("Down")
        return happens(lambda: "› 2. Trust all" in lab.screen(), within=3)

    config = lab.home.path / ".codex/config.toml"
    config.write_text(config.read_text().replace("read-only", "danger-full-access"))
    lab.type(shlex.join(lab.agent.argv) + "\r")
    lab.wait_for("Hooks need review", START_TIMEOUT)
    lab.wait(selects_trust, "the choice to trust the hook")
    lab.keys("Enter")
    lab.wait_for(lab.agent.recipe.ready, START_TIMEOUT)


def hand_out(lead, worker, task, verb=("send", "--wait", "60")):
    last = token()
    command = shlex.join(["fm-deliver", *verb, worker.target, task])
    lead.model.calls.append(shell(lead.name, command))
    lead.model.replies.append(last)
    lead.submit(f"Hand out the work, {token()}.")
    lead.wait_for(last, 180)
    assert "Traceback" not in json.dumps(last_request(lead)), lead.screen()
    lead.wait(lambda: task in worker.model.turns(), "the worker's task")


def last_request(lab):
    return next(each.body for each in reversed(lab.model.requests) if each.main)


def wakes(lab):
    bodies = (json.dumps(each.body) for each in lab.model.requests if each.main)
    return max((body.count(WAKE) for body in bodies), default=0)


def hooks_of(lab):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if "hook" in process.cmdline() and process.environ()["HOME"] == str(lab.home.path):
                found.append(process)
    return found


def rests(lab):
    lab.wait(lambda: lab.steady_reading().activity == "idle", "idle")


@pytest.mark.parametrize("name", ["claude", "codex", "pi"])
def test_a_lead_is_woken_once_and_keeps_its_draft(name):
    with team(name) as (lead, worker):
        hand_out(lead, worker, f"SLOW 600 {token()}")
        lead.wait(lambda: hooks_of(lead), "the hook to wait")

        rests(lead)
        meanwhile = f"Are you there? {token()}"
        assert lead.send(meanwhile, wait=30, when_busy="refuse").outcome == "delivered"
        lead.wait(lambda: meanwhile in lead.model.turns(), "the message")
        rests(lead)
        lead.type(DRAFT)
        lead.wait_for(DRAFT)
        assert wakes(lead) == 0

        answer = token()
        lead.model.replies.append(answer)
        worker.model.release()
        lead.wait_for(answer, 120)
        rests(lead)
        lead.wait(lambda: not hooks_of(lead), "the hooks to end", 60)

        assert (wakes(lead), wakes(worker)) == (1, 0)
        assert "turn_finished" in json.dumps(last_request(lead))
        assert lead.steady_reading().text == DRAFT
        assert not any(DRAFT in json.dumps(each.body) for each in lead.model.requests)


@pytest.mark.soak
@pytest.mark.parametrize("name", ["claude", "codex", "pi"])
def test_quick_work_wakes_the_lead_and_no_hook_outlives_it(name):
    with team(name) as (lead, worker):
        hand_out(lead, worker, f"Be quick, {token()}")
        lead.wait(lambda: wakes(lead), "the wake", 120)
        rests(lead)

        hand_out(lead, worker, f"SLOW 600 {token()}")
        lead.wait(lambda: hooks_of(lead), "the hook to wait")
        rests(lead)
        ended = lead.home.fm("exit", lead.target, "--json")
        assert ended.exit_code == 0, (ended, lead.screen())
        lead.wait(lambda: not hooks_of(lead), "the hooks to end", 60)
        assert wakes(lead) == 1


@pytest.mark.soak
@pytest.mark.parametrize("name", ["claude", "codex", "pi"])
def test_news_for_a_busy_lead_comes_once_after_its_turn(name):
    with team(name) as (lead, worker):
        hand_out(lead, worker, f"SLOW 600 {token()}", verb=("queue", "add"))
        lead.wait(lambda: hooks_of(lead), "the hook to wait")
        rests(lead)
        lead.submit(f"SLOW 600 {token()}")
        lead.wait(lambda: lead.model.held, "the lead's turn")
        worker.model.release()
        lead.wait(lambda: "turn_finished" in lead.home.fm("events").stdout, "the worker's end")

        lead.model.release()
        lead.wait(lambda: wakes(lead), "the wake", 120)
        lead.wait(lambda: not hooks_of(lead) and not lead.model.held, "the hooks to end", 90)
        rests(lead)
        assert wakes(lead) == 1


@pytest.mark.soak
@pytest.mark.parametrize("name", ["claude", "codex", "pi"])
def test_a_chosen_lead_is_woken_for_work_that_a_person_sent(name):
    with team(name) as (lead, worker):
        assert lead.home.fm("hook", name, "--install", "--lead", lead.target).exit_code == 0
        lead.submit(f"You are the lead, {token()}.")
        lead.wait(lambda: hooks_of(lead), "the hook to wait")
        for count in (1, 2):
            rests(lead)
            assert worker.send(f"Be quick, {token()}", wait=30).outcome == "delivered"
            lead.wait(lambda count=count: wakes(lead) == count, "the wake", 60)
        rests(lead)
        assert lead.home.fm("hook", name, "--uninstall").exit_code == 0
        lead.wait(lambda: not hooks_of(lead), "the hooks to end", 60)
        assert (wakes(lead), wakes(worker)) == (2, 0)


@pytest.mark.soak
@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_worker_that_replies_is_not_woken_and_a_killed_lead_leaves_no_hook(name):
    with team(name) as (lead, worker):
        reply = f"It is done, {token()}"
        command = shlex.join(["fm-deliver", "send", "--wait", "60", lead.target, reply])
        worker.model.calls.append(shell("pi", command))
        hand_out(lead, worker, f"SLOW 600 {token()}")
        rests(lead)
        worker.model.release()
        lead.wait(lambda: wakes(lead) and lead.model.times_received(reply), "both", 120)
        rests(lead)
        lead.wait(lambda: not hooks_of(lead), "the hooks to end", 60)
        assert (wakes(lead), wakes(worker)) == (1, 0)

        hand_out(lead, worker, f"SLOW 600 {token()}")
        lead.wait(lambda: hooks_of(lead), "the hook to wait")
        rests(lead)
        lead.signal(signal.SIGKILL)
        lead.wait(lambda: not hooks_of(lead), "the hooks to end", 60)
