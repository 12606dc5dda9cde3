"""Logs that are half-written, huge, damaged or saved by an editor."""

import codecs
import io
import os
from pathlib import Path

import pytest

from fm_deliver.plugin import json_lines
from tests.harnesses.recordings import (
    JSON_LINES,
    log_of,
    reader,
    recorded_log,
    recording,
    write,
)

NONSENSE = (
    b'not json\n[1]\n\xff\xfe\n{"type":"user","message":7,"payload":[],"params":1}\n'
    + b"[" * 5000
    + b"\n"
)
SAVED = {
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "bom": lambda data: codecs.BOM_UTF8 + data,
    "blank lines": lambda data: b"\n" + data.replace(b"\n", b"\n\n"),
    "nonsense": lambda data: NONSENSE + data + NONSENSE,
}
each_reader = pytest.mark.parametrize("name", JSON_LINES)


@each_reader
@pytest.mark.parametrize("how", SAVED)
def test_the_events_are_those_of_the_clean_file(name, how, tmp_path):
    clean, _ = recorded_log(name, tmp_path).after(0)
    log = log_of(name, tmp_path, SAVED[how](recording(name)))
    assert (log.after(0)[0], log.last()) == (clean, clean[-1])


@each_reader
def test_a_log_read_as_it_grows_gives_the_same_events(name, tmp_path, monkeypatch):
    monkeypatch.setattr(json_lines, "SETTLING_TIME", 3600)
    log, data = recorded_log(name, tmp_path), recording(name)
    whole, _ = log.after(0)
    events, position = [], 0
    for size in range(0, len(data), 211):
        write(log.path, data[:size], changed=None)
        more, position = log.after(position)
        assert position <= log.end() == data.rfind(b"\n", 0, size) + 1
        events += more
    write(log.path, data)
    assert [*events, *log.after(position)[0]] == whole


@each_reader
def test_a_very_long_line(name, tmp_path):
    text = "é" * 500_000
    log = log_of(name, tmp_path, recording(name).replace(b'"hello"', f'"{text}"'.encode()))
    events, end = log.after(0)
    assert events[0].text == text
    write(log.path, log.path.read_bytes() + b'{"text":"' + text.encode())
    assert (log.end(), log.last(), log.after(end)) == (end, events[-1], ([], end))


@each_reader
def test_no_more_is_read_of_a_200_mb_log(name, tmp_path, monkeypatch):
    class Counted(io.FileIO):
        total = 0

        def readinto(self, buffer):
            Counted.total += (count := super().readinto(buffer))
            return count

    def bytes_read(size):
        with open(log.path, "wb") as file:
            file.seek(size)
            file.write(b"\n" + recording(name) * 2)
        os.utime(log.path, (1, 1))
        Counted.total = 0
        assert log.after(size + 1 + len(recording(name)))[1] == log.end()
        assert log.last()
        return Counted.total

    log = recorded_log(name, tmp_path)
    monkeypatch.setattr(Path, "open", lambda path, *_, **__: io.BufferedReader(Counted(path)))
    assert 0 < bytes_read(200 * 2**20) == bytes_read(2**20)


@each_reader
def test_a_log_that_is_not_there_yet_is_empty(name, tmp_path):
    log = reader(name)(str(tmp_path / "a/b/c/d/log.jsonl"))
    assert (log.end(), log.after(0), log.last()) == (0, ([], 0), None)


def test_a_log_that_cannot_be_read_raises(tmp_path):
    with pytest.raises(IsADirectoryError):
        reader("pi")(str(tmp_path)).last()
    with pytest.raises(OSError, match="not a database"):
        reader("opencode")(write(tmp_path / "db", b"no database" * 100) + "#id").last()
