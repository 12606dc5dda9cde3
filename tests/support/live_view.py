"""`list --live` in a pane of tmux, driven by keys."""

import re

import psutil

from tests.support.waiting import until

# The shell outlives the view, and says whether the terminal's modes are what they were.
_SCRIPT = """trap : INT; was=$(stty -g); "$@"; code=$?
[ "$was" = "$(stty -g)" ] && modes=kept; echo "exit $code, modes $modes"; exec cat"""
_PATIENCE = 60
COLOUR = re.compile(r"\x1b\[(?:\d+;)*(?:[349][0-8]|10[0-7])[;m]")


def command(executable, *words):
    return ["sh", "-c", _SCRIPT, "sh", str(executable), "list", "--live", *words]


class LiveView:
    def __init__(self, server, pane):
        self.server, self.pane = server, pane

    def screen(self, *flags):
        return self.server.run("capture-pane", "-p", "-t", self.pane, *flags)

    def shows(self, *texts):
        self.until(lambda: all(text in self.screen() for text in texts), repr(texts))

    def until(self, condition, what):
        try:
            until(condition, what, _PATIENCE)
        except BaseException as error:
            error.add_note(self.screen())
            raise

    def row(self, name):
        """The words of an agent's row."""
        rows = (
            line.partition("│")[0].split() for line in self.screen().splitlines() if "│" in line
        )
        return next((row for row in rows if name in row), [])

    def press(self, *keys):
        self.server.run("send-keys", "-t", self.pane, *keys)

    def cancel(self):
        """A key that came at once would join Escape, as Alt."""
        self.shows("esc cancel")
        self.press("Escape")
        self.until(lambda: "esc cancel" not in self.screen(), "the list")

    def choose(self, name):
        self.press("/", name, "Enter")
        self.shows(f"1 with “{name}”")
        self.cancel()

    def tmux_says(self, format):
        return self.server.run("display", "-p", "-t", self.pane, format).strip()

    def process(self):
        (process,) = psutil.Process(int(self.tmux_says("#{pane_pid}"))).children()
        return process
