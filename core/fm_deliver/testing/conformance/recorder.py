"""A program for a pane: it draws one screen, and records every byte that it is sent.

Run as `recorder.py FOLDER [WORD...]`. It draws FOLDER/screen, and imports nothing of ours.
"""

import json
import os
import signal
import sys
import tty
from contextlib import suppress
from pathlib import Path


def main(folder: Path, words: list[str]) -> None:
    def draw(*_: object) -> None:
        facts = {
            "pid": os.getpid(),
            "size": tuple(os.get_terminal_size(0)),
            "cwd": os.getcwd(),
            "env": dict(os.environ),
            "words": words,
        }
        (folder / "facts.new").write_text(json.dumps(facts))
        with suppress(FileNotFoundError):  # A resize came meanwhile, and has moved it.
            (folder / "facts.new").replace(folder / "facts")
        os.write(1, b"\x1b[?2004h\x1b[H\x1b[J" + (folder / "screen").read_bytes())

    tty.setraw(0)
    signal.signal(signal.SIGWINCH, draw)
    draw()
    with (folder / "input").open("ab", buffering=0) as record, suppress(OSError):
        while data := os.read(0, 65536):
            record.write(data)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
