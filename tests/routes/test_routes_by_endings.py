"""However a message is sent and however that ends, what is said agrees with what the agent got.

Afterwards the pane takes another message, and the same id again makes one delivery in all.
`make test-long` runs the cells in `EVERY_DAY`, and `make test-routes` runs them all.
"""

import re
from signal import SIGHUP, SIGINT, SIGKILL, SIGTERM
from typing import NamedTuple

import pytest

import fm_deliver
from tests.routes.routes import ROUTES, McpToRemoteTask, interrupt
from tests.routes.scene import (
    DEAF,
    DRAFTING,
    GONE,
    KEY_UNREAD,
    NOWHERE,
    PASTE_SHOWN,
    PASTE_UNREAD,
    Stage,
)
from tests.support.command import run
from tests.support.waiting import until

ANOTHER = "Another matter."
NOTHING_SENT = re.compile(r"nothing was (sent|typed|stored)", re.IGNORECASE)
IN_DOUBT = re.compile(r"resolve|may have", re.IGNORECASE)
EITHER = "either"
"""The echo and the signal come together, so 0 and 4 are both right. The code must be true."""


class Ending(NamedTuple):
    """A cell has the exit code, and how often the agent gets the text if nobody sends it again."""

    stage: Stage
    here: tuple
    stored: tuple
    far: tuple
    inbox: tuple | None
    """None where the stage is about the text, of which only the doorbell comes to the pane."""
    limits: dict | None = None
    signal: int | None = None
    wakes: bool = False
    """The agent reads on as soon as the signal is sent."""


# fmt: off
UNSIGNALLED = {
    #                   stage         here       stored     far        inbox
    "delivered": Ending(NOWHERE,      (0, 1),    (0, 1),    (0, 1),    (0, 1)),
    "deferred":  Ending(DRAFTING,     (4, 0),    (0, 1),    (4, 0),    (0, 1), {"wait": 0}),
    "failed":    Ending(GONE,         (1, 0),    (1, 0),    (1, 0),    (0, 1)),
    "no_echo":   Ending(DEAF,         (3, 0),    (3, 1),    (3, 0),    (0, 1), {"timeout": 0.2}),
    "no_proof":  Ending(KEY_UNREAD,   (3, 1),    (3, 1),    (3, 1),    (0, 1), {"timeout": 4}),
}
SIGNALLED = {
    "waiting":   Ending(DRAFTING,     (4, 0),    (0, 1),    (3, 1),    None),
    "pasted":    Ending(PASTE_SHOWN,  (4, 0),    (0, 1),    (3, 1),    None),
    "late_echo": Ending(PASTE_UNREAD, EITHER,    (0, 1),    (3, 1),    (0, 1), wakes=True),
    "frozen":    Ending(PASTE_UNREAD, (3, 0),    (3, 1),    (3, 1),    (0, 1)),
    "submitted": Ending(KEY_UNREAD,   (0, 1),    (0, 1),    (3, 1),    (0, 1), wakes=True),
}
KILLED = {
    "waiting":   Ending(DRAFTING,     (None, 0), (None, 1), (None, 1), None),
    "pasted":    Ending(PASTE_UNREAD, (None, 0), (None, 1), (None, 1), (None, 1)),
    "submitted": Ending(KEY_UNREAD,   (None, 1), (None, 1), (None, 1), (None, 1)),
}
# fmt: on
ENDINGS = UNSIGNALLED | {
    f"{signal.name}_{name}": ending._replace(signal=signal)
    for signal in (SIGINT, SIGTERM, SIGHUP, SIGKILL)
    for name, ending in (KILLED if signal == SIGKILL else SIGNALLED).items()
}
LEAVE_TEXT = (
    "no_echo",
    "no_proof",
    "SIGINT_frozen",
    "SIGKILL_pasted",
    "SIGKILL_submitted",
)

EVERY_DAY = {
    "command": "delivered no_echo SIGINT_pasted SIGTERM_waiting SIGHUP_submitted SIGKILL_pasted "
    "SIGINT_late_echo same_id_SIGKILL_pasted cancelled resolved_early new_agent",
    "library": "deferred SIGINT_waiting SIGTERM_pasted SIGKILL_submitted",
    "fm_send": "failed SIGHUP_pasted",
    "inbox": "SIGTERM_submitted",
    "mcp": "SIGTERM_pasted",
    "broadcast": "SIGINT_pasted",
    "broadcast_to_two": "deferred",
    "stored": "deferred SIGTERM_pasted SIGKILL_pasted",
    "remote": "SIGHUP_waiting",
    "task": "SIGKILL_waiting",
    "signed_task": "delivered SIGINT_submitted",
    "remote_task": "SIGINT_submitted",
}


def cell(name, label, *values):
    route = ROUTES[name]
    marks = [pytest.mark.ssh] * route.far
    marks += [pytest.mark.routes] * (label not in EVERY_DAY[name].split())
    return pytest.param(route, *values, marks=marks, id=f"{name}-{label}")


def cells(endings, prefix="", routes=ROUTES):
    return [
        cell(name, prefix + ending, ENDINGS[ending])
        for name in routes
        for ending in endings
        if getattr(ENDINGS[ending], ROUTES[name].column)
    ]


WITH_ID = [name for name, route in ROUTES.items() if route.has_id]
TYPED_WITH_ID = [name for name in WITH_ID if name != "inbox"]


@pytest.mark.parametrize(("route", "ending"), cells(ENDINGS))
def test_an_ending_then_another_message_then_the_same_id(route, ending, scene):
    times = send_to_its_ending(route, ending, scene)
    send_another(scene)
    if route.column == "stored":
        watch_once()
    assert route.times_got(scene) == times, scene.agent.messages()
    if route.has_id:
        repeat(route, scene)


@pytest.mark.parametrize(("route", "ending"), cells(LEAVE_TEXT, "same_id_", WITH_ID))
def test_an_ending_then_the_same_id_then_another_message(route, ending, scene):
    send_to_its_ending(route, ending, scene)
    repeat(route, scene)
    send_another(scene)
    assert route.times_got(scene) == 1


@pytest.mark.parametrize("route", [cell(name, "cancelled") for name in TYPED_WITH_ID])
def test_a_cancelled_message_never_goes_in(route, scene):
    send_to_its_ending(route, ENDINGS["no_echo"], scene)
    (receipt,) = scene.receipts()
    assert fm_deliver.cancel(receipt.id, host=scene.host).outcome in ("done", "unconfirmed")
    send_another(scene)
    watch_once()
    assert route.times_got(scene) == 0
    assert route.finish(route.start(scene)).code == route.exit_code(1)
    assert route.times_got(scene) == 0


@pytest.mark.parametrize("route", [cell(name, "resolved_early") for name in TYPED_WITH_ID])
def test_resolve_does_not_rule_out_a_message_whose_sender_still_waits(route, scene):
    scene.type_draft()
    sender = route.start(scene)
    (receipt,) = until(scene.receipts, "the sender to wait")
    route.settle_the_rest(scene)
    said = resolve(scene, receipt.id, "--wait", "0")
    assert said.code == (0 if route.column == "stored" else 3), said
    assert not NOTHING_SENT.search(said.stdout + said.stderr)
    scene.clear_the_way()
    assert (route.finish(sender).code, route.times_got(scene)) == (0, 1)


@pytest.mark.parametrize("route", [cell(name, "new_agent") for name in TYPED_WITH_ID])
def test_an_id_repeated_to_a_new_agent_in_the_pane_says_that_another_got_it(route, scene):
    send_to_its_ending(route, ENDINGS["delivered"], scene)
    scene.end_agent()
    scene.start_another_agent()
    said = route.finish(route.start(scene))
    assert re.search(r"(another|earlier) agent", said.words, re.IGNORECASE), said
    assert route.times_got(scene) == 1


@pytest.mark.ssh
@pytest.mark.parametrize("route", [McpToRemoteTask()], ids=["mcp-remote_task"])
def test_a_task_is_no_way_to_a_host_that_is_not_allowed(route, scene):
    said = route.finish(route.start(scene))
    assert (said.code, scene.agent.pastes()) == (1, [])
    assert "--allow-host" in said.words


def send_to_its_ending(route, ending, scene):
    """Check what is said, clear the way, and give the times that the agent is to get the text."""
    scene.limit(**ending.limits or {})
    ending.stage.arrange(scene, route.knocks)
    sender = route.start(scene)
    if ending.signal:
        until(lambda: ending.stage.reached(scene), "the sender to get that far")
        route.settle_the_rest(scene)
        interrupt(sender, ending.signal)
        # Another host would go on to the end, and might answer before the signal is handled.
        if ending.wakes and not route.far:
            scene.agent.resume()
    said = route.finish(sender)

    expected = getattr(ending, route.column)
    if expected == EITHER:
        expected = (0, 1) if route.times_got(scene) else (4, 0)
    code, times = expected
    if ending.signal and (code is None or route.dies_of_signals):
        assert said.code == -ending.signal, said
    else:
        check_what_is_said(route, scene, said, code)
    if ending.stage is PASTE_SHOWN:
        assert not scene.agent.messages()
    if code in (0, 4) and not scene.pane_is_dead:
        status = scene.agent.status()
        assert status.stalled or status.composer == scene.draft, "text was left in the composer"
    if route.column == "here":
        check_the_journal(scene, code, times)
        assert code != 0 or route.times_got(scene) == 1

    scene.limit()
    scene.clear_the_way()
    if route.far and ending.signal:
        resolved = resolve(scene, scene.id)
        assert resolved.code == 0, resolved
        assert route.times_got(scene) == 1
    if ending.stage is PASTE_UNREAD and route.column != "inbox":
        assert scene.text in "".join(scene.agent.pastes()), "the test held up the wrong paste"
    return times


def check_what_is_said(route, scene, said, code):
    assert said.code == route.exit_code(code), said
    assert "Traceback" not in said.words, said
    assert scene.text not in said.words
    assert bool(NOTHING_SENT.search(said.words)) == (code in (1, 4)), said
    assert code != 3 or IN_DOUBT.search(said.words), said
    if code == 0 and not route.times_got(scene):
        assert said.words.startswith("stored"), said


def check_the_journal(scene, code, times):
    """It is all that a sender leaves if it dies without a word."""
    codes = [receipt.exit_code for receipt in scene.receipts()]
    if code is None:
        assert codes in ([[3]] if times else [[3], [4]])
    else:
        assert codes == [code] or (code, codes) == (1, [])


def send_another(scene):
    receipt = fm_deliver.send(scene.target, ANOTHER, host=scene.host, wait=15, timeout=15)
    assert receipt.outcome == "delivered", receipt
    assert scene.agent.messages().count(ANOTHER) == 1
    assert scene.agent.status().composer == ""


def repeat(route, scene):
    said = route.finish(route.start(scene))
    check_what_is_said(route, scene, said, 0)
    if route.column == "stored" and not route.times_got(scene):
        watch_once()
    assert route.times_got(scene) == 1
    assert scene.agent.status().composer == ""


def watch_once():
    watched = run("watch", "--once")
    assert watched.code == 0, watched


def resolve(scene, id, *options):
    return run("resolve", *(["--host", scene.host] if scene.host else []), *options, id)
