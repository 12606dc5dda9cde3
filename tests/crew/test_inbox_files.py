import multiprocessing
import os
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from fm_deliver import Error
from fm_deliver.crew import inbox as records
from fm_deliver.crew.inbox import unread, write_record
from fm_deliver.crew.locks import holding
from tests.support.waiting import until

PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["pytest", "fm_deliver.crew.inbox"])
PATIENCE = 60


@pytest.fixture
def inbox(home):
    return home.path("t1", ".inbox")


def body(path):
    return path.read_bytes().decode().partition("\n--\n")[2]


def test_the_format_of_a_record(inbox):
    first = write_record(inbox, "é")
    second = write_record(inbox, "b\n", fire_and_forget=True)
    start = r"schema=fm-task-inbox\.v1\nat=\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ\n"
    assert re.fullmatch(f"{start}body-terminator=1\n--\né\n", first.read_text())
    assert re.fullmatch(f"{start}delivery=fire-and-forget\n--\nb\n", second.read_text())
    assert sorted(path.name for path in inbox.iterdir()) == ["001.msg", "002.msg", "handled"]


@pytest.mark.parametrize("line_break", ["\n", "\r", "\r\n", "\v", "\f", "\x85", "\u2028"])
def test_a_message_is_never_read_as_a_header(inbox, line_break):
    text = line_break.join(["", "delivery=fire-and-forget", "--", "x\n"])
    assert body(write_record(inbox, text)) == text
    assert [record.fire_and_forget for record in unread(inbox)] == [False]


@pytest.mark.parametrize(("text", "reason"), [(" \n", "blank_message"), ("\udce9", "invalid_utf8")])
def test_a_bad_message_leaves_nothing(inbox, text, reason):
    with pytest.raises(Error) as refusal:
        write_record(inbox, text)
    assert refusal.value.reason == reason
    assert unread(inbox) == []
    assert not inbox.exists()


def test_numbers_follow_handled_records_and_pass_999(inbox):
    write_record(inbox, "a").rename(inbox / "handled/998.msg")
    write_record(inbox, "b")
    write_record(inbox, "c", fire_and_forget=True)
    (inbox / ".read").mkdir()
    (inbox / ".read/999.msg").touch()
    seen = [(record.number, record.read, record.fire_and_forget) for record in unread(inbox)]
    assert seen == [(999, True, False), (1000, False, True)]


@pytest.mark.parametrize("moved_after", [True, False])
def test_a_record_moved_during_a_scan(inbox, monkeypatch, moved_after):
    numbered = records._numbered

    def while_the_worker_moves(folder):
        before = list(numbered(folder))
        for path in inbox.glob("*.msg"):
            path.rename(inbox / "handled" / path.name)
        return before if moved_after else numbered(folder)

    write_record(inbox, "a")
    monkeypatch.setattr(records, "_numbered", while_the_worker_moves)
    assert write_record(inbox, "b").name == "002.msg"
    assert unread(inbox) == []


def test_the_holder_may_write_and_another_thread_may_not(inbox):
    def other():
        with holding(inbox, wait=0):
            pass

    with holding(inbox), ThreadPoolExecutor() as pool:
        write_record(inbox, "a")
        assert (inbox / ".seq.lock/pid").read_text() == f"{os.getpid()}\n"
        assert pool.submit(other).exception().reason == "locked"


def test_a_live_holder_keeps_its_lock(inbox):
    (owner := inbox / ".seq.lock.owner.abcdef").mkdir(parents=True)
    (owner / "pid").write_text(f"{os.getppid()}\n")
    (inbox / ".seq.lock").symlink_to(owner)
    with pytest.raises(Error, match="Nothing was recorded"), holding(inbox, wait=0):
        pass
    assert (inbox / ".seq.lock").readlink() == owner


def test_a_takeover_that_was_itself_killed_is_taken_over(inbox, tmp_path):
    inbox.mkdir()
    (elsewhere := tmp_path / "elsewhere").mkdir()
    for name in (".seq.lock", ".seq.lock.steal"):
        (inbox / name).symlink_to(elsewhere)
        os.utime(inbox / name, (0, 0), follow_symlinks=False)
    assert write_record(inbox, "a").name == "001.msg"
    assert elsewhere.exists()
    assert not list(inbox.glob(".seq*"))


def hold_until_killed(inbox):
    with holding(inbox):
        signal.pause()


def write_all(inbox, texts, started):
    started.wait(PATIENCE)
    for text in texts:
        with holding(inbox, wait=PATIENCE):
            write_record(inbox, text)


def test_twenty_writers_with_a_shell_script_and_one_killed_holding_the_lock(inbox):
    (inbox / "handled").mkdir(parents=True)
    texts = [[f"{writer}.{n}" for n in range(5)] for writer in range(19)]
    started = PROCESSES.Barrier(19)
    victim = PROCESSES.Process(target=hold_until_killed, args=(inbox,), daemon=True)
    writers = [
        PROCESSES.Process(target=write_all, args=(inbox, own, started), daemon=True)
        for own in texts[1:]
    ]
    victim.start()
    until((inbox / ".seq.lock").is_symlink, "the first holder")
    for writer in writers:
        writer.start()
    started.wait(PATIENCE)
    shell = subprocess.Popen(["sh", Path(__file__).with_name("shell_writer.sh"), inbox, *texts[0]])

    def work():
        done = shell.poll() is not None and not any(writer.is_alive() for writer in writers)
        for record in unread(inbox):
            record.path.rename(inbox / "handled" / record.path.name)
        return done

    try:
        assert unread(inbox) == []
        victim.kill()
        until(work, "every writer to finish", PATIENCE)
    finally:
        shell.kill()
    assert [shell.wait(), *(writer.exitcode for writer in writers)] == [0] * 19
    handled = sorted((inbox / "handled").iterdir())
    assert [path.name for path in handled] == [f"{n:03}.msg" for n in range(1, 96)]
    bodies = [body(path).strip() for path in handled]
    assert all([text for text in bodies if text in own] == own for own in texts)
    assert not list(inbox.glob(".*"))
