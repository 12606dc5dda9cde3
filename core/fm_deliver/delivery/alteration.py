"""What an agent is known to change in a message. No I/O."""

from fm_deliver.delivery.message import as_kept
from fm_deliver.model.harness import Harness


def alteration(text: str, harness: Harness) -> str | None:
    return None if as_kept(text, harness) == text else "the agent removes invisible characters"
