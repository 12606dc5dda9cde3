"""A path that an agent would turn into an attachment arrives as the path."""

import struct
import zlib

import pytest

from tests.live.judging import assert_nothing_was_left, deliver, gained, history
from tests.live.staging import hold_turn, wait_idle
from tests.live.tiers import in_ci

COMMON = ["{dir}/a.png", "The header is cut off:\n{dir}/a.png\nPlease mend it."]
RARER = [
    "a.png", "./a.png", "see {dir}/a.png", "'{dir}/my shot.PNG'", "{dir}/my shot.PNG",
    "{dir}/my\\ shot.PNG", "file://{dir}/a.png", "{dir}/a.png {dir}/a.png", "{dir}/gone.png",
    "{dir}/a.png\n{dir}/a.png", "both:\n{dir}/a.png '{dir}/my shot.PNG'", "{dir}/a.svg",
    "{dir}/a.pdf", "{dir}/a.mp4", "{dir}/bare", "{dir}/" + "./" * 80 + "a.png",
    "word " * 135 + "\n{dir}/a.png\nend", "a long line of words\n" * 600 + "{dir}/a.png\nend",
]  # fmt: skip


def png():
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    head = b"IHDR" + struct.pack(">IIBBBBB", 8, 8, 8, 2, 0, 0, 0)
    pixels = b"IDAT" + zlib.compress((b"\0" + b"\xff\0\0" * 8) * 8)
    return b"\x89PNG\r\n\x1a\n" + chunk(head) + chunk(pixels) + chunk(b"IEND")


def assert_path_arrives(lab, template):
    folder = lab.home.project
    for name in ("a.png", "my shot.PNG", "bare"):
        (folder / name).write_bytes(png())
    (folder / "a.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"/>')
    (folder / "a.pdf").write_text("%PDF-1.4\n")
    (folder / "a.mp4").write_bytes(b"\0\0\0\x18ftypmp42\0\0\0\0mp42isom")
    text, before = template.format(dir=folder), history(lab)
    deliver(lab, text)
    lab.model.release()
    lab.wait(lambda: gained(lab, before), "the model to get the message")
    wait_idle(lab)
    assert [turn.split() for turn in gained(lab, before)] == [text.split()]


@in_ci("claude", "codex", "grok", "opencode")
def test_a_pictures_path_arrives(lab):
    for template in COMMON:
        assert_path_arrives(lab, template)
    assert_nothing_was_left(lab)


@pytest.mark.soak
@pytest.mark.parametrize("template", RARER, ids=lambda template: template[-30:])
def test_however_it_is_written(lab, template):
    assert_path_arrives(lab, template)


@pytest.mark.soak
@pytest.mark.parametrize("name", ["claude", "codex", "pi"])
@pytest.mark.parametrize("template", COMMON)
def test_during_a_turn(lab, template):
    hold_turn(lab)
    assert_path_arrives(lab, template)
