"""Bytes to a grid of styled cells. No I/O."""
