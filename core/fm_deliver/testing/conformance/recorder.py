"""A program for a pane: it draws one screen, and records every byte that it is sent.

Run as `recorder.py FOLDER [WORD...]`. It draws FOLDER/screen, and imports nothing of ours.
"""

import json
import os
import select
import signal
import sys
import tty
from contextlib import suppress
from pathlib import Path


def main(folder: Path, words: list[str]) -> None:
    def draw() -> None:
        facts = {
            "pid": os.getpid(),
            "size": tuple(os.get_terminal_size(0)),
            "cwd": os.getcwd(),
            "env": dict(os.environ),
            "words": words,
        }
        (folder / "facts.new").write_text(json.dumps(facts))
        (folder / "facts.new").replace(folder / "facts")
        os.write(1, b"\x1b[?2004h\x1b[H\x1b[J" + (folder / "screen").read_bytes())

    tty.setraw(0)
    # A handler alone would not run for a signal that comes just before a blocking read.
    signalled, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup)
    signal.signal(signal.SIGWINCH, lambda *_: None)
    draw()
    with (folder / "input").open("ab", buffering=0) as record, suppress(OSError):
        while True:
            if signalled in select.select([0, signalled], [], [])[0]:
                os.read(signalled, 65536)
                draw()
            elif not record.write(os.read(0, 65536)):
                return


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
