"""A pretend coding agent: `python -m fm_deliver.testing.practice`.

This package is a plugin that loads at every start, so this file imports nothing.
"""
