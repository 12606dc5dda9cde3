"""Which of the screen and the log says what the agent is doing."""

import pytest

from fm_deliver.model.reasons import Reason
from fm_deliver.model.session_log import AgentStatus, LogEvent
from fm_deliver.turns.tracker import STALLED_SECONDS, with_log
from tests.delivery.world import empty, pending, unknown


@pytest.mark.parametrize(
    ("reading", "kind", "age", "expected"),
    [
        (pending("a draft"), "message", 30, ("busy", "log")),
        (pending("a draft"), "message", 3600, ("unknown", "log")),
        (pending("the prompt"), "message", 30, ("idle", "screen")),
        (empty(), "message", 0.1, ("busy", "log")),
        (empty(), "message", 30, ("busy", "log")),
        (empty(), "finished", 30, ("idle", "log")),
        (empty(activity="busy"), "finished", 30, ("busy", "screen")),
        (unknown(Reason.COPY_MODE, "unknown"), "finished", 30, ("idle", "log")),
        (unknown(Reason.NO_COMPOSER, "unknown"), "finished", 30, ("unknown", "screen")),
        (unknown(Reason.OTHER_CONVERSATION, "unknown"), "message", 30, ("busy", "log")),
        (unknown(Reason.OTHER_CONVERSATION, "unknown"), "finished", 30, ("unknown", "screen")),
        (unknown(Reason.DIALOG, "blocked"), "reply", 0.1, ("blocked", "screen")),
        (unknown(Reason.AGENT_GONE, "gone"), "reply", 0.1, ("gone", "screen")),
    ],
)
def test_activity_and_its_source(reading, kind, age, expected):
    judged = with_log(reading, LogEvent(kind=kind, text="the prompt", time=100), 100 + age)
    assert (judged.activity, judged.source) == expected


@pytest.mark.parametrize(
    ("reading", "said", "age", "kind", "expected"),
    [
        (empty(), "busy", 3600, "finished", "busy"),
        (unknown(Reason.NO_COMPOSER, "unknown"), "busy", 1, "message", "busy"),
        (empty(), "blocked", 0.4, "finished", "busy"),
        (unknown(Reason.NO_COMPOSER, "unknown"), "blocked", 5, "reply", "blocked"),
        (empty(), "idle", 0.1, "reply", "busy"),
        (empty(), "idle", 5, "reply", "idle"),
        (empty(activity="busy"), "idle", 5, "finished", "busy"),
        (unknown(Reason.AGENT_GONE, "gone"), "busy", 5, "reply", "gone"),
    ],
)
def test_the_agents_own_status(reading, said, age, kind, expected):
    status = AgentStatus(activity=said, since=101)
    assert with_log(reading, LogEvent(kind=kind, time=100), 101 + age, status).activity == expected


def test_only_a_screen_that_stands_still_for_long_ends_a_turn_that_the_log_left_open():
    last = LogEvent(kind="reply", time=100)
    assert with_log(empty(), last, 200, still=STALLED_SECONDS - 1).activity == "busy"
    assert with_log(empty(), last, 200, still=STALLED_SECONDS).activity == "idle"
    assert with_log(pending("a draft"), last, 200, still=STALLED_SECONDS).activity == "busy"
