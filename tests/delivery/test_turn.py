"""Which of the screen and the log says what the agent is doing."""

import pytest

from fm_deliver.model.reasons import Reason
from fm_deliver.model.session_log import LogEvent
from fm_deliver.turns.tracker import with_log
from tests.delivery.world import empty, pending, unknown


@pytest.mark.parametrize(
    ("reading", "kind", "age", "expected"),
    [
        (pending("a draft"), "message", 30, ("busy", "log")),
        (pending("a draft"), "message", 3600, ("idle", "screen")),
        (pending("the prompt"), "message", 30, ("idle", "screen")),
        (empty(), "message", 0.1, ("busy", "log")),
        (empty(), "message", 30, ("idle", "screen")),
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
