"""Scratch git repositories."""

import subprocess


def git(folder, *args):
    identity = ("-c", "user.name=dev", "-c", "user.email=dev@example.com")
    return subprocess.check_output(["git", "-C", folder, *identity, *args], text=True).strip()


def new_repository(folder):
    """With all that the folder holds committed on `main`."""
    folder.mkdir(exist_ok=True)
    git(folder, "init", "-q", "-b", "main")
    git(folder, "add", ".")
    git(folder, "commit", "-q", "--allow-empty", "-m", "Start")
    return folder
