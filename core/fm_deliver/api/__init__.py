"""Targets and panes: what the package exports."""
