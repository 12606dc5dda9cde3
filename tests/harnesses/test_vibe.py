"""What is particular to Mistral Vibe: a store of snapshots, and a slash drawn as the glyph."""

import json

import pytest
from msgspec.structs import replace

from fm_deliver.composer.read import read
from fm_deliver.delivery.message import as_taken, payload_for
from tests.composer.screens import EDGE_CASES, HARNESSES, load
from tests.harnesses.recordings import FOLDER, reader, told, write


def test_the_journal_is_laid_over_the_snapshot_as_it_grows(tmp_path):
    log = reader("vibe")(str(tmp_path))
    assert log.after(0) == ([], 0)
    files = json.loads((FOLDER / "vibe-store.json").read_bytes())
    journal, changes = files.popitem()
    for name, (record,) in files.items():
        write(tmp_path / name, json.dumps(record).encode())
    events, position = log.after(0)
    done = ("Done.", "finished")
    assert told(events) == [
        *("hello", *done, "TOOL yes", *done, "TOOL no", *done, "SLOW 60 i", "interrupted")
    ]
    lines = "".join(f"{json.dumps(change)}\n" for change in changes).encode()
    write(tmp_path / journal, lines[:-1])
    events, position = log.after(position)
    assert told(events) == ["FAIL 401"]
    write(tmp_path / journal, lines)
    (failure,), position = log.after(position)
    assert (failure.kind, failure.cause, position) == ("failed", "login", log.end())


@pytest.mark.parametrize(("drawn", "text"), [("> ", None), ("/ ", "/"), ("/ exit", "/exit")])
def test_a_slash_in_the_glyphs_place_is_text(drawn, text):
    idle = load(EDGE_CASES / "strangers/vibe/idle-fresh.ansi").capture
    rows, y = idle.screen.split("\n"), idle.cursor[1]
    rows[y] = f"\x1b[0m{drawn}\x1b[7m \x1b[0m"
    capture = replace(idle, screen="\n".join(rows), cursor=(len(drawn), y))
    assert read(capture, HARNESSES).text == text


@pytest.mark.parametrize("text", ["/tmp is full", "/exit", "/etc/hosts", "~/notes.txt"])
def test_text_like_a_command_or_a_file_is_sent_and_sought_with_its_lead(text):
    harness = HARNESSES["vibe"]
    sent = payload_for(text, harness, command=False).strip()
    assert sent == as_taken(text, harness) == f"\u2800{text}"


def test_a_pictures_path_goes_in_as_a_chip():
    assert len(payload_for("see /tmp/a.png now", HARNESSES["vibe"], command=False)) > 1000
