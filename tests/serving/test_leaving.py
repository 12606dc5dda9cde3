"""A client that cancels or leaves: no half delivery, and no process left waiting."""

import signal

import pytest

import fm_deliver
from tests.support.waiting import until


def receipts():
    return {receipt.id: (receipt.outcome, receipt.reason) for receipt in fm_deliver.log()}


def test_a_cancelled_send_that_was_waiting_is_never_typed(serve, agent, tmux_target):
    wire = serve()
    agent.type("a draft")
    until(lambda: wire.call("state", target=tmux_target)["composer"] == "pending", "the draft")
    calls = [wire.start("send", target=tmux_target, text=id, id=id, wait=600) for id in "ab"]
    until(lambda: len(receipts()) == 2, "one to wait for the draft, and one for the lock")
    for call in calls:
        wire.cancel(call)
    until(lambda: all(r.elapsed_ms for r in fm_deliver.log()), "both to stop")
    agent.clear()
    assert wire.call("send", target=tmux_target, text="later")["outcome"] == "delivered"
    assert agent.messages() == ["later"]
    assert receipts()["a"] == receipts()["b"] == ("deferred", "interrupted")


@pytest.mark.parametrize("leaving", ["stdin", "signal"])
def test_what_was_pasted_is_settled_before_the_server_ends(serve, agent, tmux_target, leaving):
    wire = serve()
    wire.start("wait", target=tmux_target, until="gone", timeout=600)
    wire.start("events", consumer="lead", timeout=600)
    agent.on("before_paste", "stall")
    call = wire.start("send", target=tmux_target, text="whole", id="one")
    until(lambda: agent.status().stalled, "the paste")
    assert receipts()["one"][0] == "unconfirmed"
    wire.cancel(call)
    wire.process.stdin.close() if leaving == "stdin" else wire.process.terminate()
    agent.resume()
    assert wire.ended() == (0 if leaving == "stdin" else -signal.SIGTERM)
    # The echo may come before the cancellation is heard.
    assert (agent.messages(), receipts()["one"][0]) in [([], "deferred"), (["whole"], "delivered")]
    assert agent.status().composer == ""


def test_a_long_ask_holds_up_nothing_and_its_reply_outlives_the_server(serve, agent, tmux_target):
    question = {"target": tmux_target, "text": "Why?", "id": "why"}
    wire = serve()
    agent.reply("Because.")
    agent.on("after_submit", "busy")
    wire.start("ask", **question, timeout=600)
    until(agent.messages, "the question")
    until(lambda: wire.call("state", target=tmux_target)["activity"] == "busy", "the turn")
    wire.start("ask", target=tmux_target, text="Behind it", id="behind", wait=600)
    until(lambda: "behind" in receipts(), "the second question")
    wire.process.stdin.close()
    assert wire.ended() == 0

    wire = serve()
    late = wire.call("ask", **question, timeout=0.1)
    assert (late["outcome"], late["reason"]) == ("unconfirmed", "timed_out")
    assert "the id why" in late["next"]
    agent.release()
    assert wire.call("ask", **question)["reply"].endswith("Because.")
    assert agent.messages() == ["Why?"]


def test_a_client_that_dies_leaves_no_traceback(serve):
    wire = serve()
    wire.process.stdout.close()
    wire.request("ping", {})
    wire.process.stdin.close()
    assert wire.ended() == 0


def test_a_long_call_reports_progress_to_a_client_that_asked(serve, agent, tmux_target):
    wire = serve()
    agent.busy()
    until(lambda: wire.call("state", target=tmux_target)["activity"] == "busy", "the turn")
    call = {"name": "wait", "arguments": {"target": tmux_target, "timeout": 600}}
    unasked = wire.request("tools/call", call)
    asked = wire.request("tools/call", call | {"_meta": {"progressToken": "mine"}})
    until(lambda: wire.result(wire.request("ping", {})) == {} and wire.progress, "progress")
    agent.release()
    assert not any(wire.result(each)["isError"] for each in (unasked, asked))
    assert {each["progressToken"] for each in wire.progress} == {"mine"}
    assert wire.progress[0]["progress"] > 0
