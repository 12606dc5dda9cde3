"""The rules of one delivery: what to paste, what the screen shows of it, what next. No I/O."""
