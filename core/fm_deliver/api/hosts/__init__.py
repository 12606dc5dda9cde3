"""Panes on other hosts: our own command runs there, through the system's OpenSSH client."""
