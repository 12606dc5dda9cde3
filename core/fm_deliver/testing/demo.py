"""The demo's scenes: real sends to the practice agent, each judged by the agent's own record."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from fm_deliver.api.launch import spawn
from fm_deliver.api.pane import Pane
from fm_deliver.model.receipt import Receipt
from fm_deliver.places.setup import Setup
from fm_deliver.testing.practice_agent import PracticeAgent

SIZE = (60, 16)
DRAFT = "I was in the middle of typing th"


class Scene(Struct, frozen=True, kw_only=True):
    scene: str
    title: str
    message: str
    receipt: Receipt
    screen: str
    """The pane after the send."""
    checks: dict[str, bool]
    """Claims about what happened, and whether each is true."""

    @property
    def ok(self) -> bool:
        return all(self.checks.values())


def play() -> Iterator[Scene]:
    """Run each scene on a private pty, without the user's config or journal."""
    with tempfile.TemporaryDirectory(prefix="fm-demo-") as folder:
        setup = Setup(config=Path(folder, "config"), state=Path(folder, "state"))
        for scene in (_delivery, _draft, _dialog):
            with PracticeAgent() as agent, spawn(agent.argv, size=SIZE, setup=setup) as pane:
                yield scene(agent, pane)


def _delivery(agent: PracticeAgent, pane: Pane) -> Scene:
    message = "Run the tests."
    agent.wait_until(lambda: pane.read().composer == "empty", "the input box")
    receipt = pane.send(message)
    agent.status()
    return Scene(
        scene="delivery",
        title="An idle agent gets the message",
        message=message,
        receipt=receipt,
        screen=pane.peek(),
        checks={
            "The receipt says delivered": receipt.outcome == "delivered",
            "The agent received the message once and whole": agent.messages() == [message],
            "Enter was pressed once": agent.keys() == ["Enter"],
        },
    )


def _draft(agent: PracticeAgent, pane: Pane) -> Scene:
    message = "Rebase on main."
    agent.type(DRAFT)
    agent.wait_until(lambda: DRAFT in pane.peek(), "the draft")
    receipt = pane.send(message, wait=0)
    return Scene(
        scene="draft",
        title="A person is typing, so their draft is kept",
        message=message,
        receipt=receipt,
        screen=pane.peek(),
        checks={
            "The receipt says to try again later": receipt.outcome == "deferred",
            "The draft is unchanged": agent.status().composer == DRAFT,
            "No key or paste reached the agent": not agent.events("key", "paste"),
        },
    )


def _dialog(agent: PracticeAgent, pane: Pane) -> Scene:
    message = "Commit your work."
    agent.open_dialog()
    agent.wait_until(lambda: "1. Yes" in pane.peek(), "the dialog")
    receipt = pane.send(message, wait=0)
    return Scene(
        scene="dialog",
        title="Enter would approve a command, so the dialog is left alone",
        message=message,
        receipt=receipt,
        screen=pane.peek(),
        checks={
            "The receipt says to try again later": receipt.outcome == "deferred",
            "The dialog is still open, unanswered": agent.status().dialog and not agent.answers(),
            "No key or paste reached the agent": not agent.events("key", "paste"),
        },
    )
