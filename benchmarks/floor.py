"""The least that a watched send can cost: no classifier, lock, journal or pause.

Usage: python floor.py SOCKET PANE TEXT, for one short line that is not yet on the screen.
"""

import subprocess
import sys
import time

LIMIT_SECONDS = 30


def send(socket, pane, text):
    def tmux(*words, stdin=None):
        argv = ["tmux", "-u", "-S", socket, *words]
        return subprocess.run(argv, input=stdin, stdout=subprocess.PIPE, check=True).stdout

    def poll(condition):
        deadline = time.monotonic() + LIMIT_SECONDS
        while not condition(tmux("capture-pane", "-p", "-t", pane).decode()):
            if time.monotonic() > deadline:
                raise TimeoutError(f"The floor's message did not show in {pane}.")

    def in_history(screen):
        # A whole composer lies below it: the two rules of Claude and Pi, or Codex's glyph.
        below = screen.partition(text)[2]
        return text not in below and (below.count("\n─") >= 2 or "\n›" in below)

    paste = ("paste-buffer", "-d", "-p", "-b", "floor", "-t", pane)
    tmux("load-buffer", "-b", "floor", "-", ";", *paste, stdin=text.encode())
    poll(lambda screen: text in screen)
    tmux("send-keys", "-t", pane, "Enter")
    poll(in_history)


if __name__ == "__main__":
    send(*sys.argv[1:])
