"""`wait` and `ask` for several agents."""

import pytest

import fm_deliver
from tests.fleet.test_broadcast import crew as crew
from tests.fleet.test_broadcast import received
from tests.support.command import run


def outcomes(results):
    return [(result.target, result.outcome) for result in results]


def test_a_wait_is_for_each_agent_or_for_the_first(crew):
    first, second, third = crew
    assert fm_deliver.attach(second).exit().ok
    twice = [first, second, third, first.removeprefix("tmux:")]
    assert outcomes(fm_deliver.wait([first, third, twice[3]])) == [(first, "done"), (third, "done")]
    each = fm_deliver.wait([first, second], "busy", timeout=0.2)
    assert outcomes(each) == [(first, "deferred"), (second, "failed")]
    assert outcomes(fm_deliver.wait(twice, "gone", any=True)) == [(second, "done")]
    assert outcomes(fm_deliver.wait([second, third], any=True)) == [(third, "done")]
    result = run("wait", first, third, "--any", "--until", "busy", "--timeout", "0.2", "--json")
    assert (result.code, [each["target"] for each in result.objects]) == (4, [first, third])


@pytest.mark.parametrize("targets", [[], ["%0", "nobody"], ["%0", None]])
def test_a_wait_with_a_bad_target_is_refused_at_once(tmux_pane_id, targets):
    with pytest.raises(fm_deliver.Error):
        fm_deliver.wait(targets)


def test_each_is_asked_once_and_a_repeat_collects(crew):
    first, second, _ = crew
    result = run("ask", "--to", first, "--to", "nobody", "--id", "q", "--from", "lead", "Well?")
    assert (result.code, result.stdout.splitlines()[0]) == (3, f"==> {first} (practice) <==")
    replies = fm_deliver.ask("Well?", all=True, id="q", sender="lead")
    assert [(r.target, r.reason) for r in replies] == [(target, "replied") for target in crew]
    assert [r.replayed for r in replies] == [True, False, False]
    assert replies[0].reply in result.stdout
    assert received(crew) == [["From lead (who reads your reply here):\nWell?"]] * 3

    assert fm_deliver.attach(second).exit().ok
    again = fm_deliver.ask("Well?", all=True, only_activity="busy", id="q", sender="lead")
    assert {r.target: (r.outcome, bool(r.reply)) for r in again} == {
        target: ("unconfirmed", False) if target == second else ("delivered", True)
        for target in crew
    }


def test_the_output_says_which_agent_is_which(crew):
    first, second, _ = crew
    assert fm_deliver.name(first, "api").ok and fm_deliver.name(second, "web").ok
    crew[second].open_dialog()
    assert fm_deliver.attach(second).wait("blocked").ok
    asked = run("ask", "--to", first, "--to", second, "--wait", "1", "Well?")
    assert asked.stdout.startswith(f"==> api, {first} (practice) <==")
    assert f"web, {second}: " in asked.stderr
    assert run("wait", "web", "api", "--any").stdout.startswith(f"api, {first}: The agent is idle.")
    assert run("wait", "api").stdout.startswith(f"{first}: The agent is idle.")
    assert [each.given for each in fm_deliver.wait(["web", first], timeout=0)] == ["web", first]


def test_a_question_for_nobody_is_one_refusal():
    (reply,) = fm_deliver.ask("Well?", all=True)
    assert (reply.target, reply.reason, reply.reply) == ("*", "no_match", None)
    assert run("ask", "%0", "run", "git", "add", "--all").code == 2
