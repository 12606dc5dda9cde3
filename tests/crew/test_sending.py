import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from fm_deliver.crew import decisions, send
from fm_deliver.crew import decisions as status
from fm_deliver.crew import inbox as sending_once
from fm_deliver.crew.doorbell import doorbell
from fm_deliver.places.setup import Setup
from tests.support.command import EXECUTABLE, report
from tests.support.waiting import until


class Bell:
    """Equals the doorbell that gives the full path of an inbox of t1's, on whichever host."""

    def __eq__(self, line):
        found = re.search(r"/\S+/t1\.inbox", line)
        return bool(found) and line == doorbell(found[0]) and Path(found[0]).is_dir()

    __hash__ = None


BELL = Bell()


def fm_send(*words):
    argv = [Path(EXECUTABLE).with_name("fm-send"), *words]
    done = subprocess.run(argv, capture_output=True, text=True, timeout=120)
    assert "Traceback" not in done.stderr
    return done


def bodies(home):
    records = sorted(home.path("t1", ".inbox").rglob("*.msg"), key=lambda path: path.name)
    return [path.read_text().partition("\n--\n")[2] for path in records]


@pytest.fixture
def log(home):
    path = home.path("t1", ".status")
    path.write_text("needs-decision [key=api]: which?\n")
    return path


@pytest.fixture
def paneless(write_task):
    write_task("t1")


def test_an_answer_leaves_one_record_one_doorbell_and_one_line(home, crewmate, agent, log):
    done = fm_send("fm-t1", "--resolve-key", "api", "Use", "--key", "REST.")
    assert (done.returncode, done.stdout) == (0, "")
    assert "watcher is down" in done.stderr
    assert (bodies(home), agent.messages()) == (["Use --key REST.\n"], [BELL])
    assert log.read_text().splitlines()[1:] == ["resolved [key=api]: answered: Use --key REST."]


def test_keys_and_commands_are_typed(home, crewmate, agent):
    assert fm_send("t1", "--key", "Escape").returncode == 0
    until(agent.keys, "the key")
    fm_send("t1", "/help")
    assert (agent.pastes()[0].strip(), bodies(home)) == ("/help", [])


def test_text_for_an_address_is_typed(home, tmux_target, agent):
    assert fm_send(tmux_target, "hello").returncode == 0
    assert agent.messages() == ["hello"]


def test_a_typed_answer_closes_only_once_it_is_proven(crewmate, agent, log):
    agent.type("mine")
    until(lambda: crewmate.read().text == "mine", "the draft")
    assert send("t1", "REST", resolve_keys=["api"], wait=0).outcome == "deferred"
    assert "resolved" not in log.read_text()
    agent.clear()
    assert report("send", "t1", "--resolve-key=api", "REST")["outcome"] == "delivered"
    assert (agent.messages(), decisions.decisions("t1")) == (["REST"], [])


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        (["t2", "hi"], 1, "no task"),
        (["../t1", "hi"], 1, "no task"),
        (["t1", "--resolve-key", "db", "hi"], 1, "no open decision"),
        (["t1", " "], 1, "blank"),
        (["t1", "--resolve-key"], 2, "needs a KEY"),
        (["t1", "--resolve-key", "api", "--key", "Enter"], 2, "nothing else"),
    ],
)
def test_a_refusal_writes_nothing(home, paneless, log, words, code, said):
    done = fm_send(*words)
    assert (done.returncode, said in done.stderr) == (code, True), done.stderr
    assert list(home.state.rglob("*.msg")) == []
    assert "resolved" not in log.read_text()


def test_a_record_is_success_without_a_pane_or_a_journal(home, paneless, monkeypatch, log):
    monkeypatch.setenv("XDG_STATE_HOME", str(log))
    done = fm_send("t1", "hi")
    assert (done.returncode, bodies(home)) == (0, ["hi\n"])
    assert "don't resend" in done.stderr


def test_the_same_text_twice_is_two_records_and_the_same_id_is_one(home, paneless):
    with ThreadPoolExecutor() as pool:
        receipts = list(pool.map(lambda _: send("t1", "hi", inbox=True, id="a"), range(4)))
    assert sorted(receipt.replayed for receipt in receipts) == [False, True, True, True]
    assert report("send", "--inbox", "--id=a", "t1", "hi")["reason"] == "in_inbox"
    assert send("t1", "other", inbox=True, id="a").reason == "id_conflict"
    assert send("t1", "hi", id="a").reason == "id_conflict"
    assert bodies(home) == ["hi\n"]
    send("t1", "hi", inbox=True)
    assert bodies(home) == ["hi\n"] * 2


@pytest.mark.parametrize("written", [False, True])
def test_an_id_has_one_record_after_a_crash(home, paneless, monkeypatch, written):
    inbox, write = home.path("t1", ".inbox"), sending_once.write_record
    write(inbox, "hi")

    def crash(folder, text):
        if written:
            record = write(folder, text)
            record.rename(folder / "handled" / record.name)
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(sending_once, "write_record", crash)
        sending_once.post(Setup(), str(inbox), "hi", "a")
    assert send("t1", "hi", inbox=True, id="a").replayed == written
    assert bodies(home) == ["hi\n"] * 2


def test_a_repeated_answer_does_not_close_a_new_question(paneless, log):
    answer = {"inbox": True, "id": "a", "resolve_keys": ["api"]}
    assert send("t1", "REST", **answer).ok
    assert send("t1", "REST", **answer).ok
    status.append(log, ["needs-decision [key=api]: and now?"])
    assert send("t1", "REST", **answer).replayed
    assert [decision.note for decision in decisions.decisions("t1")] == ["and now?"]


def test_a_line_that_cannot_be_appended_says_not_to_resend(home, paneless, log, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(status, "append", full)
    receipt = send("t1", "REST", inbox=True, resolve_keys=["api"])
    assert (receipt.exit_code, bodies(home)) == (3, ["REST\n"])
    assert "resolved [key=api]: answered: REST" in receipt.detail


def test_a_shell_does_nothing_with_the_doorbell():
    done = subprocess.run(
        ["sh", "-c", doorbell("/a b/$(echo c >&2);'/t1.inbox")], capture_output=True
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
