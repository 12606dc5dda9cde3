import json
import os
import shlex
import signal
import subprocess
from contextlib import ExitStack

import pexpect
import psutil
import pytest

import fm_deliver
from fm_deliver.fleet.fan_out import fan_out
from fm_deliver.testing import PracticeAgent
from tests.launching.pupil import Pupil
from tests.support.command import EXECUTABLE, report, run
from tests.support.sshd import HOST, Sshd
from tests.support.waiting import until


@pytest.fixture
def crew(tmux_server, monkeypatch):
    """Three practice agents by target, and a shell, on the server that the test is inside."""
    monkeypatch.setenv("TMUX", f"{tmux_server.socket},{tmux_server.pid},0")
    with ExitStack() as stack:
        agents = [stack.enter_context(PracticeAgent()) for _ in range(3)]
        crew = {f"tmux:{tmux_server.open(agent.argv, size=(80, 24))}": agent for agent in agents}
        tmux_server.open(["sh"])
        for target in crew:
            reads(target, composer="empty")
        yield crew


def reads(target, **fields):
    pane = fm_deliver.attach(target)
    until(lambda: all(getattr(pane.read(), k) == v for k, v in fields.items()), str(fields))


def received(crew):
    return [agent.messages() for agent in crew.values()]


def outcomes(receipts):
    return {receipt.target: (receipt.outcome, receipt.replayed) for receipt in receipts}


def test_all_leaves_out_the_caller_and_says_how_to_reply(crew, tmux_server):
    own, *others = crew
    pane = own.removeprefix("tmux:")
    result = run("send", "--all", "--json", "--from", "lead", "Go", "on.", env={"TMUX_PANE": pane})
    assert (result.code, [o["target"] for o in result.objects]) == (0, others)
    text = f'From lead (to reply, run: fm-deliver send {tmux_server.target(pane)} "TEXT"):\nGo on.'
    assert received(crew) == [[], [text], [text]]
    assert run(*shlex.split(text.partition("fm-deliver")[2].partition("):")[0])).code == 0
    assert crew[own].messages() == ["TEXT"]


def test_an_agent_that_hides_its_variables_is_still_the_caller(crew, monkeypatch):
    own, *others = crew
    processes = psutil.Process(int(os.environ["TMUX"].split(",")[1])).children(recursive=True)
    parents = [p for p in processes if crew[own].argv[-1] in p.cmdline()]
    monkeypatch.setattr(psutil.Process, "parents", lambda self: parents)
    assert list(outcomes(fm_deliver.broadcast("hello", all=True))) == others


def test_a_single_send_has_a_sender_too(agent, tmux_target):
    assert report("send", tmux_target, "--from", "cron", "hi")["outcome"] == "delivered"
    assert fm_deliver.attach(tmux_target).send("hi", sender="cron").ok
    assert fm_deliver.send(tmux_target, "hi", sender="cron").ok
    assert fm_deliver.send(tmux_target, " ", sender="cron").reason == "blank_message"
    assert fm_deliver.send(tmux_target, "hi", sender="a\nb").reason == "bad_argument"
    assert agent.messages() == ["From cron (who has no pane to reply to):\nhi"] * 3


def test_two_names_are_one_pane_and_a_bad_one_spoils_only_itself(crew, tmux_server):
    first, second, _ = crew
    names = [first, tmux_server.target(first.removeprefix("tmux:")), second, "%99"]
    result = run("send", "--json", *(f"--to={name}" for name in names), "hello")
    assert [o["outcome"] for o in result.objects] == ["delivered", "delivered", "failed"]
    assert (result.code, received(crew)) == (3, [["hello"], ["hello"], []])


def test_an_id_makes_it_repeatable(crew, tmux_server):
    first, second, third = crew
    crew[second].type("a draft")
    reads(second, composer="pending")
    assert fm_deliver.send(third, "hello", id="k").ok
    assert run("send", "--all", "--id", "k", "--wait", "0", "hello").code == 3
    assert crew[first].messages() == ["hello"]
    tmux_server.run("kill-pane", "-t", first.removeprefix("tmux:"))
    crew[second].clear()
    assert outcomes(fm_deliver.broadcast("hello", all=True, id="k")) == {
        first: ("delivered", True),
        second: ("delivered", False),
        third: ("delivered", True),
    }
    assert outcomes(fm_deliver.broadcast("hello", to=first, id="k")) == {first: ("delivered", True)}
    assert [r.reason for r in fm_deliver.broadcast("other", all=True, id="k")] == ["id_conflict"]
    assert received(crew) == [["hello"]] * 3


@pytest.mark.parametrize("durable", [False, True])
def test_a_single_send_takes_up_the_id_of_a_broadcast(crew, durable, tmux_server):
    first, second, _ = crew
    crew[second].type("a draft")
    reads(second, composer="pending")
    fm_deliver.broadcast("hello", to=[first, second], id="k", wait=0)
    crew[second].clear()
    reads(second, composer="empty")
    receipts = [fm_deliver.send(target, "hello", id="k", durable=durable) for target in crew]
    assert [(r.ok, r.replayed) for r in receipts] == [(True, True), (True, False), (True, False)]
    assert fm_deliver.send(first, "other", id="k").reason == "id_conflict"
    assert all(r.replayed for r in fm_deliver.broadcast("hello", all=True, id="k"))
    tmux_server.run("kill-pane", "-t", first.removeprefix("tmux:"))
    assert outcomes([fm_deliver.send(first, "hello", id="k")]) == {first: ("delivered", True)}
    assert received(crew) == [["hello"]] * 3


def test_a_send_that_overtakes_a_broadcast_under_its_id_is_not_doubled(crew, monkeypatch):
    first = next(iter(crew))

    def overtaken(*arguments, **options):
        assert report("send", first, "--id", "news", "hello")["outcome"] == "delivered"
        return fan_out(*arguments, **options)

    monkeypatch.setattr("fm_deliver.fleet.broadcast.fan_out", overtaken)
    receipts = fm_deliver.broadcast("hello", all=True, id="news")
    assert outcomes(receipts) == {target: ("delivered", target == first) for target in crew}
    assert received(crew) == [["hello"]] * 3


def test_an_audience_after_a_target_is_refused(crew):
    first, second, _ = crew
    git = ["run", "git", "add", "--all"]
    for words in ([first, *git], ["--to", first, *git], [first, "--to", second, "hello"]):
        assert "before the text" in report("send", *words, code=2)["detail"]
    assert fm_deliver.broadcast("hello", to=fm_deliver.panes())[0].reason == "bad_target"
    assert received(crew) == [[], [], []]
    assert report("send", first, "--", "git", "add", "--all")["outcome"] == "delivered"
    assert run("send", "--to", second, "--to", first, "both", "of", "you").code == 0
    assert received(crew) == [["git add --all", "both of you"], ["both of you"], []]


def test_ask_with_the_id_of_a_broadcast_collects_the_reply(crew):
    first = next(iter(crew))
    fm_deliver.broadcast("hello", all=True, id="k")
    assert "Reply 1." in fm_deliver.attach(first).ask("hello", id="k").reply
    assert received(crew) == [["hello"]] * 3


def test_all_covers_what_list_shows_on_other_servers(
    tmp_path, config_folder, tmux_server, monkeypatch
):
    pupil = Pupil(tmp_path, config_folder, tmux_server)
    monkeypatch.setenv("TMUX", f"{tmux_server.socket},{tmux_server.pid},0")
    address = fm_deliver.launch("practice", name="far").target.rpartition(":")[2]
    # The caller's pane has the same address, on another server.
    monkeypatch.setenv("TMUX", f"{tmp_path}/elsewhere,1,0")
    monkeypatch.setenv("TMUX_PANE", address)
    listed = [row.reading.target for row in fm_deliver.overview().rows]
    assert list(outcomes(fm_deliver.broadcast("hi", all=True))) == listed
    assert (listed, pupil.messages) == ([tmux_server.target(address)], ["hi"])


def test_filters(crew):
    first, second, third = crew
    crew[second].busy()
    reads(second, activity="busy")
    harness = fm_deliver.attach(first).read().harness
    idle = fm_deliver.broadcast("hello", all=True, only_activity="idle", only_harness=harness)
    assert list(outcomes(idle)) == [first, third]
    for narrowing in ("--only-harness=pi", "--only-name=*", "--only-activity=blocked"):
        assert report("send", "--all", narrowing, "again", code=1)["reason"] == "no_match"
    assert received(crew) == [["hello"], [], ["hello"]]


def test_a_name_is_a_filter_and_a_reply_address(crew, tmp_path, config_folder, tmux_server):
    pupil = Pupil(tmp_path, config_folder, tmux_server)
    named = fm_deliver.launch("practice", name="api-1")
    receipts = fm_deliver.broadcast("hi", all=True, only_name="api-*", sender="api-1")
    assert list(outcomes(receipts)) == [named.target]
    assert pupil.messages == ['From api-1 (to reply, run: fm-deliver send api-1 "TEXT"):\nhi']


@pytest.mark.parametrize(
    ("words", "code", "reason"),
    [
        (["--all", " "], 1, "blank_message"),
        (["--all", "--wait=-1", "hi"], 1, "bad_argument"),
        (["--all", "--ttl=3", "hi"], 1, "bad_argument"),
        (["--all", "--durable", "--ttl=-1", "hi"], 1, "bad_argument"),
        (["--all", "--only-harness=nope", "hi"], 1, "unknown_harness"),
        (["--all", "--from=me", "--command", "/help"], 1, "bad_argument"),
        (["--only-name=a", "%1", "hi"], 2, "bad_argument"),
    ],
)
def test_bad_input_is_said_once(words, code, reason):
    assert report("send", *words, code=code)["reason"] == reason


def test_durable_stores_for_those_that_are_in_the_way(crew):
    second = list(crew)[1]
    crew[second].type("a draft")
    reads(second, composer="pending")
    for _ in range(2):
        receipts = fm_deliver.broadcast("hello", all=True, durable=True, id="k")
        assert [receipt.outcome for receipt in receipts] == ["delivered", "stored", "delivered"]
    crew[second].clear()
    reads(second, composer="empty")
    fm_deliver.watch(once=True)
    assert received(crew) == [["hello"]] * 3


def test_the_summary_does_not_count_a_stored_message_as_delivered(crew):
    second = list(crew)[1]
    crew[second].type("a draft")
    reads(second, composer="pending")
    result = run("send", "--all", "--to=%99", "--durable", "--id=a b", "hello")
    assert (
        "1 failed, 2 delivered, 1 stored. To retry the rest, repeat the command with --id 'a b'"
        in result.stderr
    )


def test_ctrl_c_gives_true_receipts(crew):
    free, drafting, stalling = crew.values()
    drafting.type("a draft")
    reads(list(crew)[1], composer="pending")
    stalling.on("after_paste", "stall")
    argv = [EXECUTABLE, "send", "--all", "--json", "--wait=60", "--timeout=60", "hello"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE) as sender:
        until(lambda: free.messages() and stalling.pastes(), "the pastes")
        sender.send_signal(signal.SIGINT)
        until(lambda: any(r.elapsed_ms and not r.ok for r in fm_deliver.log()), "the refusal")
        stalling.resume()
        receipts = [json.loads(line) for line in sender.stdout]
    assert (sender.returncode, received(crew)[:2]) == (3, [["hello"], []])
    told = ["delivered" if messages else "deferred" for messages in received(crew)]
    assert [r["outcome"] for r in receipts] == told
    assert drafting.pastes() == []


def test_a_terminal_gets_a_bar(crew):
    shown = pexpect.run(f"{EXECUTABLE} send --all hello", env=os.environ | {"TERM": "xterm"})
    assert b"3/3" in shown
    assert shown.count(b"delivered to") == 3


@pytest.mark.ssh
def test_on_another_host(crew, monkeypatch):
    with Sshd() as sshd:
        for name, value in sshd.client_env.items():
            monkeypatch.setenv(name, value)
        sshd.profile.write_text(f"export TMUX={os.environ['TMUX']}")
        for replayed in (False, True):
            receipts = fm_deliver.broadcast("hi", all=True, host=HOST, id="k", sender="me")
            assert [(r.ok, r.host, r.replayed) for r in receipts] == [(True, HOST, replayed)] * 3
        assert fm_deliver.send(receipts[0].target, "hi", host=HOST, sender="me").ok
        (nobody,) = fm_deliver.broadcast("hi", all=True, only_name="x", host=HOST)
    text = "From me (who has no pane to reply to):\nhi"
    assert (nobody.reason, received(crew)) == ("no_match", [[text] * 2, [text], [text]])
