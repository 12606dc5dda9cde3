"""A raw-mode program that keeps every byte it is given."""

import sys

from tests.support.waiting import until

_PROGRAM = """
import os, sys, time, tty
tty.setraw(0)
os.write(1, sys.argv[2].encode() + b"ready")
with open(sys.argv[1], "ab", buffering=0) as log:
    while os.path.exists(sys.argv[1] + ".hold"):
        time.sleep(0.01)
    while data := os.read(0, 65536):
        log.write(data)
"""


def bracketed(text):
    return b"\x1b[200~" + text.encode() + b"\x1b[201~"


class Recorder:
    """It prints `greeting` and then `ready`, and reads nothing while the file `hold` exists."""

    def __init__(self, log, greeting="\x1b[?2004h"):
        log.touch()
        self.log, self.hold = log, log.with_name(f"{log.name}.hold")
        self.argv = [sys.executable, "-S", "-c", _PROGRAM, str(log), greeting]

    def received(self, backend, pane):
        """All that came before a last key, which shows that nothing more is on its way."""
        backend.press(pane, ["¶"], backend.capture(pane))
        until(lambda: self.log.read_bytes().endswith("¶".encode()), "the last key")
        return self.log.read_bytes().removesuffix("¶".encode())


def showing(backend, pane, text="ready"):
    """The first capture that has `text`."""
    return until(lambda: text in (seen := backend.capture(pane)).screen and seen, repr(text))
