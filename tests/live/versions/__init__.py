"""A short live suite, run on old and new releases of the most used agents."""
