"""What a multiplexer says of an agent counts only where the screen tells nothing."""

import pytest
from msgspec.structs import replace

from fm_deliver.composer.read import read
from fm_deliver.model.capture import Capture, Process
from tests.composer.screens import CAPTURES, HARNESSES, load_all


@pytest.mark.parametrize(
    ("told", "activity"),
    [("blocked", "blocked"), ("busy", "busy"), ("idle", "unknown"), (None, "unknown")],
)
def test_on_a_screen_that_we_cannot_read(told, activity):
    claude = (Process(argv=("claude",)),)
    reading = read(Capture(screen="?", foreground=claude, agent_activity=told), HARNESSES)
    assert (reading.composer, reading.activity) == ("unknown", activity)


def test_it_never_overrules_a_screen_that_we_can_read():
    for recording in load_all(CAPTURES):
        alone = read(recording.capture, HARNESSES)
        if alone.activity != "unknown":
            assert read(replace(recording.capture, agent_activity="blocked"), HARNESSES) == alone
