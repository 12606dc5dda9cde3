"""The operations whose public form takes or gives something that can't cross between hosts."""

import os
from typing import Any

from fm_deliver.api.pane import attach
from fm_deliver.api.setup import Setup
from fm_deliver.model.result import Launched, Reply


def locate(setup: Setup, pane: dict[str, Any]) -> str:
    return attach(**pane, setup=setup).target


def key(setup: Setup, pane: dict[str, Any], keys: list[str]) -> None:
    attach(**pane, setup=setup).key(*keys)


def ask(
    setup: Setup,
    target: str,
    text: str | bytes,
    id: str,
    harness: str | None = None,
    wait: float | None = None,
    timeout: float | None = None,
) -> Reply:
    from fm_deliver.api.conversation import ask_target

    return ask_target(setup, target, text, harness=harness, wait=wait, timeout=timeout, id=id)


def launch(setup: Setup, cwd: str = ".", **options: Any) -> Launched | None:
    from fm_deliver.api.launching import launch

    return launch(cwd=os.path.expanduser(cwd), setup=setup, **options).launched


def watched(setup: Setup) -> bool:
    from fm_deliver.delivery.presence import is_watched

    return is_watched(setup.state)
