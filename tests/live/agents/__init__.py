"""One live suite that every agent has to pass."""
