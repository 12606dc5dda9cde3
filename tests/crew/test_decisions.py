import json
import subprocess
import sys

import pytest

import fm_deliver
from fm_deliver.crew import decisions as status
from fm_deliver.crew.decisions import close, require_open

BREAKS = ["\n", "\r", "\r\n", "\v", "\f", "\x1c", "\x85", "\u2028", "\u2029"]
ASKED = "needs-decision [key=api]: which?\nblocked [key=db]: no access\n"


@pytest.fixture
def log(home):
    path = home.path("t1", ".status")
    path.write_text(ASKED)
    return path


def run(*words):
    command = [sys.executable, "-c", "from fm_deliver.cli import main; main()", "decisions", *words]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)


def test_only_an_open_key_may_be_answered(home, log):
    require_open(home, "t1", ["api", "db"])
    close(home, "t1", ["api", "api"], "Use REST.")
    assert log.read_text() == f"{ASKED}resolved [key=api]: answered: Use REST.\n"
    with pytest.raises(fm_deliver.InputError, match="'api'") as refusal:
        require_open(home, "t1", ["db", "api"])
    assert refusal.value.reason == "decision_not_open"


@pytest.mark.parametrize("line_break", BREAKS)
def test_an_answer_stays_on_one_line(home, log, line_break):
    close(home, "t1", ["api"], f"a\0\x1b{line_break}resolved [key=db]: x")
    added = log.read_bytes().decode().removeprefix(ASKED)
    assert added == "resolved [key=api]: answered: a resolved [key=db]: x\n"
    assert list(status.fold(log)) == ["db"]


def test_a_long_answer_is_cut(home, log):
    close(home, "t1", ["api"], "é" * 500)
    line = log.read_text().splitlines()[-1]
    assert (len(line), line[-13:]) == (220, "é [truncated]")


@pytest.mark.parametrize(("key", "answer"), [("k" * 300, "x"), ("k", f"x{status.UNFINISHED}")])
def test_an_awkward_key_or_answer_still_closes(home, log, key, answer):
    log.write_text(f"blocked [key={key}]: x\n")
    close(home, "t1", [key], answer)
    assert status.fold(log) == {}


@pytest.mark.parametrize("line", ["resolved [key=db]: done\r", "blocked [key=new]: why"])
def test_our_append_neither_joins_nor_completes_a_half_written_line(home, log, line):
    for cut in range(1, len(line) + 1):
        before = (ASKED + line[:cut]).encode()
        log.write_bytes(before)
        close(home, "t1", ["api"], "REST")
        assert list(status.fold(log)) == ["db"]
        assert log.read_bytes().startswith(before)
        assert log.read_bytes().endswith(b"\nresolved [key=api]: answered: REST\n")


def test_a_failed_close_gives_the_line_and_does_not_bring_the_log_back(home, log):
    log.unlink()
    with pytest.raises(fm_deliver.Error, match="do not resend") as failure:
        close(home, "t1", ["api"], "REST")
    assert failure.value.detail.endswith("resolved [key=api]: answered: REST")
    assert not log.exists()


def test_a_linked_log_leads_to_no_other_file(home, log):
    home.path("t2", ".status").symlink_to(log)
    assert fm_deliver.decisions("t2") == []
    with pytest.raises(fm_deliver.Error, match="do not resend"):
        close(home, "t2", ["api"], "REST")
    assert log.read_text() == ASKED


@pytest.mark.parametrize("task", ["../t1", "a/b", "t2", "t1\n", ""])
def test_a_name_that_is_no_task_is_refused(home, log, task):
    (home.root / "t1.status").write_text(ASKED)
    with pytest.raises(fm_deliver.InputError) as refusal:
        fm_deliver.decisions(task)
    assert refusal.value.reason == "bad_target"


def test_the_command_lists_the_home_or_one_task(home, log):
    home.path("t0", ".status").write_text("blocked: \x1b[2Jx\n")
    assert run().stdout.splitlines()[1:3] == [
        "t0\tdefault\tblocked\t\\x1b[2Jx",
        "t1\tapi\tneeds-decision\twhich?",
    ]
    assert list(map(json.loads, run("fm-t1", "--json").stdout.splitlines())) == [
        {"task": "t1", "key": "api", "verb": "needs-decision", "note": "which?"},
        {"task": "t1", "key": "db", "verb": "blocked", "note": "no access"},
    ]


def test_the_command_asks_for_a_home(monkeypatch):
    monkeypatch.delenv("FM_HOME", raising=False)
    result = run()
    assert (result.returncode, result.stdout) == (1, "")
    assert "Set FM_HOME" in result.stderr
