"""`reply` and `transcript`, with the practice agent and with recorded logs."""

import json

import pytest

import fm_deliver
from fm_deliver.cli import output
from fm_deliver.control.transcript import rows_of
from fm_deliver.plugin import LogEvent
from fm_deliver.turns.conversation import tail
from tests.harnesses.recordings import RECORDED, log_of, recorded_log, recording
from tests.support.command import run
from tests.support.practice_log import spawn_with_logs, use_reader
from tests.support.waiting import until

TALL = "\n".join(f"line {number}" for number in range(200))


@pytest.fixture
def pane(agent, config_folder):
    use_reader(config_folder)
    with spawn_with_logs(agent) as pane:
        yield pane


def said(rows):
    return [(row.role, row.text) for row in rows]


def test_the_reply_is_that_of_the_last_turn_and_says_how_it_ended(agent, pane):
    assert pane.ask("one").ok
    agent.reply(TALL)
    agent.type("a person's own")
    agent.press("Enter")
    until(lambda: (last := pane.reply()) and last.reply == TALL, "the person's reply")
    assert said(pane.transcript(last=2)) == [("user", "a person's own"), ("assistant", TALL)]
    assert (len(pane.transcript()), pane.transcript(last=0)) == (4, [])
    assert pane.send("SLOW 99").ok
    running = pane.reply()
    assert (running.exit_code, running.reason) == (4, "busy")
    assert pane.interrupt().ok
    until(lambda: pane.reply().reason == "turn_interrupted", "the interrupt")
    assert pane.reply().reply is None
    agent.reply("Error: no credit")
    pane.ask("again")
    assert (pane.reply().exit_code, pane.reply().reason) == (1, "turn_failed")


def test_following_waits_for_a_log_and_ends_with_the_agent(pane):
    early = pane.follow_transcript()
    assert pane.ask("one").ok
    assert next(early).text == "one"
    late = pane.follow_transcript(last=1)
    assert pane.ask("two").ok
    pane.close()
    for rows in (early, late):
        assert [row.text for row in rows] == ["Reply 1.", "two", "Reply 2."]


def test_without_a_log_they_say_so(tmux_target):
    for words in (["reply"], ["transcript"], ["transcript", "--follow"]):
        ended = run(*words, tmux_target, "--json")
        assert (ended.code, json.loads(ended.stdout)["reason"]) == (1, "no_log")
        assert "keeps no session log" in ended.stderr


@pytest.mark.parametrize("last", [-1, 1.5, "3", True])
def test_a_bad_count_is_refused(pane, last):
    with pytest.raises(fm_deliver.InputError, match="number of rows"):
        pane.transcript(last=last)


@pytest.mark.parametrize("name", RECORDED)
def test_each_recorded_call_is_one_row(name, tmp_path):
    log = recorded_log(name, tmp_path)
    entries, _ = log.with_calls(0)
    ids = [each.id for each in entries if not isinstance(each, LogEvent)]
    rows = rows_of(entries)
    assert len(ids) == len(set(ids)) > 0
    commands = {row.text for row in rows if row.role == "tool"}
    assert commands - {"echo hi"} == {"touch made-by-tool.txt"}  # Some log their shell mode too.
    assert [row for row in rows if row.role != "tool"] == rows_of(log.after(0)[0])
    log.TAIL = 3
    for count in (1, 4, len(rows)):
        end, _ = tail(log, log.with_calls, lambda found, n=count: len(rows_of(found)) >= n)
        assert rows_of(end)[-count:] == rows[-count:]


def test_only_the_tail_of_a_large_log_is_read(tmp_path):
    log, starts = log_of("claude", tmp_path, recording("claude") * 100), []
    tail(log, lambda start: starts.append(start) or log.with_calls(start), rows_of)
    assert starts == [log.end() - log.TAIL]


def test_half_a_surrogate_pair_can_be_printed():
    [row] = rows_of([LogEvent(kind="reply", text="cut \ud83d")])
    assert row.text == "cut \ufffd"


def test_control_characters_are_escaped_only_on_a_terminal(monkeypatch, capsys):
    text = "a\x1b]52;c;x\x07\x9b\u202e\r\n\tb\r"
    output.words(text)
    assert capsys.readouterr().out == f"{text}\n"
    monkeypatch.setattr(output, "on_terminal", lambda: True)
    output.words(text)
    assert capsys.readouterr().out == "a\\x1b]52;c;x\\x07\\x9b\\u202e\n\tb\\r\n"
    output.as_json(text)
    line = capsys.readouterr().out.removesuffix("\n")
    assert line.isprintable()
    assert json.loads(line) == text


def test_a_long_table_lines_up_on_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr(output, "on_terminal", lambda: True)
    output.table(("A", "B"), [("日本", "{0}"), ("\x1b", None), *[("x", "[b]y")] * 2000])
    lines = capsys.readouterr().out.splitlines()
    assert lines == ["A     B", "日本  {0}", "\\x1b  -", *["x     [b]y"] * 2000]
