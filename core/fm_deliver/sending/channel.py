"""Handing a message to an agent through its own program, and not through its composer."""

import re
import subprocess
import threading
from contextlib import ExitStack, suppress

from msgspec import json

from fm_deliver.composer.identify import is_agent
from fm_deliver.model.capture import Process
from fm_deliver.model.delivery_rules import ChannelRules, Exchange
from fm_deliver.model.request import new_id
from fm_deliver.places.endpoint import Endpoint, Look
from fm_deliver.plugin.processes import facts_of
from fm_deliver.plugin.programs import HELD_LOCKS
from fm_deliver.turns.binding import bound_log

_FIELD = re.compile(r"\{(session|text|id)\}")


def is_open(rules: ChannelRules, endpoint: Endpoint, look: Look) -> bool:
    """Only the log can prove such a message, so it has to be known which that is."""
    with suppress(Exception):
        log = bound_log(endpoint, look)
        last = log and log.last()
        return bool(last and last.kind in rules.moves_after and _program(endpoint, look))
    return False


def hand_in(endpoint: Endpoint, look: Look, text: str, timeout: float) -> bool:
    """False only if the agent surely doesn't have the message."""
    rules = endpoint.registry.harnesses[str(look.reading.harness)].past_draft.channel
    log, program = bound_log(endpoint, look), _program(endpoint, look)
    if not (rules and log and program and look.occupant.pid):
        return False
    endpoint.before_write()
    return say(rules, program, look.occupant.pid, log.session, text, timeout)


def say(
    rules: ChannelRules, program: str, pid: int, session: str, text: str, timeout: float
) -> bool:
    """As `hand_in`. The program runs in the directory and the environment of the process `pid`."""
    fields = {"session": session, "text": text, "id": new_id()}
    may_have_it = False
    with suppress(OSError), ExitStack() as running:
        cwd, env, _ = facts_of(pid)
        child = running.enter_context(
            subprocess.Popen(
                [program, *rules.arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                cwd=cwd,
                env=env,
                start_new_session=True,
                pass_fds=HELD_LOCKS.get(),
            )
        )
        limit = threading.Timer(timeout, child.kill)
        limit.start()
        running.callback(limit.cancel)
        running.callback(child.communicate)
        if _exchange(child, rules.greeting, fields) is not None:
            may_have_it = True
            answer = _exchange(child, rules.message, fields)
            may_have_it = not rules.refused.search(answer or "")
    return may_have_it


def _exchange(
    child: subprocess.Popen[bytes], exchange: Exchange, fields: dict[str, str]
) -> str | None:
    assert child.stdin and child.stdout
    line = _FIELD.sub(lambda found: json.encode(fields[found[1]]).decode(), exchange.say)
    child.stdin.write(f"{line}\n".encode())
    child.stdin.flush()
    answers = (each.decode(errors="replace") for each in child.stdout)
    return next(filter(exchange.answer.search, answers), None)


def _program(endpoint: Endpoint, look: Look) -> str | None:
    """The very file that the agent runs, and not an interpreter that has started it."""
    harness = endpoint.registry.harnesses[str(look.reading.harness)]
    paths = filter(None, (each.executable for each in look.capture.foreground or ()))
    return next((path for path in paths if is_agent(Process(argv=(path,)), harness)), None)
