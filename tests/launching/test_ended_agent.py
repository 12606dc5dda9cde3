"""`reply` and `transcript` after the agent has ended."""

import json
import os
import signal
import time

import pytest

import fm_deliver
from tests.support.waiting import until


@pytest.mark.parametrize("how", ["launched, exited", "by hand, killed"])
def test_its_words_can_be_read_until_another_may_have_had_the_pane(pupil, monkeypatch, how):
    pupil.keep_a_log(monkeypatch, pupil.other_log)
    launched = how.startswith("launched")
    pane = fm_deliver.launch("practice") if launched else fm_deliver.attach(pupil.start_by_hand())
    assert pane.ask("one").ok
    if launched:
        assert pane.exit().ok
    else:
        os.kill(pupil.running[0]["pid"], signal.SIGKILL)
    until(lambda: pane.read().activity == "gone", "its end")

    last = pane.reply()
    assert (last.exit_code, last.reply, last.activity) == (0, "Reply 1.", "gone")
    for rows in (pane.transcript(), pane.follow_transcript()):
        assert [row.text for row in rows] == ["one", "Reply 1."]

    later = {"event": "reply", "text": "A successor's.", "time": time.time()}
    pupil.other_log.write_text(f"{json.dumps(later)}\n")
    with pytest.raises(fm_deliver.Error, match="session log of the last one was not found"):
        pane.transcript()
