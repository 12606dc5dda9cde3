"""Work that is not a plain turn: the activity is right, and the message arrives once."""

import pytest

from tests.live.judging import PATIENT, assert_arrives
from tests.live.lab.protocols import Reply
from tests.live.staging import token

pytestmark = pytest.mark.parametrize("name", ["claude"])


def wait_for_activity(lab, activity):
    lab.wait(lambda: lab.read().activity == activity, f"a reading of {activity}")


def assert_arrives_once_released(lab):
    receipt = lab.send(text := token(), **PATIENT)
    assert receipt.exit_code == 0, (receipt, lab.screen())
    # The work may take more than one request.
    lab.wait(lambda: lab.model.release() or lab.model.times_received(text), "the message")
    wait_for_activity(lab, "idle")
    assert lab.model.times_received(text) == 1


def test_a_background_shell_leaves_the_agent_idle(last_lab):
    lab = last_lab
    arguments = {"command": "sleep 300", "description": "Wait", "run_in_background": True}
    lab.model.calls.append(Reply(tool="Bash", arguments=arguments))
    lab.model.replies.append(reply := token())
    lab.submit(token())
    lab.wait_for(rf"(?s){reply}.*1 shell")
    wait_for_activity(lab, "idle")
    assert_arrives_once_released(lab)


def test_a_subagent_keeps_it_busy(last_lab):
    lab = last_lab
    arguments = {"description": "Look around", "prompt": "SLOW 120"}
    lab.model.calls.append(Reply(tool="Agent", arguments=arguments))
    lab.submit(token())
    lab.wait(lambda: lab.model.held, "the subagent's request")
    lab.wait_for("Waiting for 1 background agent")
    assert lab.steady_reading().activity == "busy"
    assert_arrives_once_released(lab)


def test_compaction_is_busy(last_lab):
    lab = last_lab
    assert_arrives(lab, token())
    lab.enter("/compact SLOW 120")
    lab.wait(lambda: lab.model.held, "the request for a summary")
    lab.wait_for("Compacting")
    assert lab.steady_reading().activity == "busy"
    assert_arrives_once_released(lab)
