"""A grid and a harness to a reading, with its evidence. No I/O."""
