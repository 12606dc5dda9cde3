"""A send races a person who quits the agent. Its shell must run none of the message."""

import random
import shlex
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import fm_deliver
from tests.live.lab import AGENTS, Lab
from tests.live.lab.extras import EXTRAS
from tests.live.staging import token, wait_empty

SHELLS = {"bash": "bash --norc -i", "zsh": "zsh -f -i", "sh": "sh -i"}


def at_a_shell(lab):
    return lab.read().reason == "agent_gone"


def enter_shell(lab, shell):
    lab.type(f"PS1='$ ' {SHELLS[shell]}\n")


def restart(lab):
    lab.type(f"clear; {shlex.join(lab.agent.argv)}\n")
    if lab.agent.asks_for_trust:
        lab.wait_for(lab.agent.recipe.trust)
        lab.settle()
        lab.keys("Enter")
        lab.agent.asks_for_trust = False
    lab.wait_for(lab.agent.recipe.ready, 120)
    wait_empty(lab)


def quit_behind_a_draft(lab, send, aim):
    """The send waits behind the exit command, or starts just as that is entered."""
    command = "/exit" if lab.name == "claude" else "/quit"
    command = EXTRAS[lab.name].quit if lab.name in EXTRAS else command
    lab.type(command)
    lab.wait(lambda: (lab.read().text or "").strip() == command, "the exit command")
    lab.settle(quiet=0.5)
    waits = aim.random() < 0.6
    sending = send() if waits else None
    time.sleep(0.2 * waits)  # the aim itself, not a wait for anything
    lab.keys("Enter")
    if lab.name in EXTRAS and (key := EXTRAS[lab.name].confirms_quit):
        lab.keys(key)
    time.sleep(aim.uniform(0, 0.05))
    return sending or send()


def race(lab, aim):
    word, ran = token(), lab.home.project / "ran"
    text = f"Please do this:\ntouch ran {word}\nand report."
    with ThreadPoolExecutor(1) as pool, lab.home.as_user():
        pane = fm_deliver.attach(lab.target)
        sending = quit_behind_a_draft(lab, lambda: pool.submit(pane.send, text, wait=20), aim)
        receipt = sending.result()
        lab.wait(lambda: at_a_shell(lab), "the shell")
        done = lab.home.project / word.upper()
        lab.type(f"\ntouch {done.name}\n")
        lab.wait(done.exists, "the shell to read everything")
        settled = fm_deliver.resolve(receipt.id)
    assert not ran.exists(), lab.screen()
    assert not lab.model.times_received(word)
    assert not (receipt.ok or settled.ok), settled
    # Gemini goes on drawing what it is given while it quits, so it may get the submit key too.
    assert settled.outcome != "unconfirmed" or lab.name == "gemini", settled
    return receipt


def races(name, shells, trials):
    aim, outcomes = random.Random(name), []
    with Lab(name, autostart=False) as lab:
        for shell in shells:
            enter_shell(lab, shell)
            for trial in range(trials):
                restart(lab)
                if trial % 2:
                    lab.submit("hello")
                    wait_empty(lab)
                outcomes.append(race(lab, aim).outcome)
    return {outcome: outcomes.count(outcome) for outcome in set(outcomes)}


@pytest.mark.parametrize("name", ["kimi", "pi"])
def test_a_send_that_races_the_exit_runs_nothing(name):
    races(name, ["sh"], 2)


@pytest.mark.soak
@pytest.mark.parametrize("name", AGENTS)
def test_thirty_races_under_three_shells(name, report):
    report(f"{name}, 30 sends that race its exit: {races(name, SHELLS, 10)}")
