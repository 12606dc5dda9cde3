"""Kilo: OpenCode's SQLite file, under its own name."""

from fm_deliver_harnesses.logs import opencode


class Log(opencode.Log):
    PROGRAM = "kilo"
