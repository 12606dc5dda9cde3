"""The smallest agent: it counts the words of each message. Its harness is beside it."""

import readline
from contextlib import suppress

readline.parse_and_bind("set enable-bracketed-paste on")
with suppress(EOFError, KeyboardInterrupt):
    while True:
        message = input("» ")
        print(f"\nParrot heard {len(message.split())} words.\n")
