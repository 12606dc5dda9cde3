"""What the person who set the server up has turned on."""

from typing import Literal, NamedTuple

from fm_deliver.model.errors import InputError
from fm_deliver.model.reasons import Reason

Power = Literal["answer", "any-pane", "command", "force", "key", "lifecycle"]


class Permissions(NamedTuple):
    powers: frozenset[Power] = frozenset()
    hosts: tuple[str, ...] = ()


def turned_off(flag: str, what: str = "That") -> InputError:
    advice = f"Your user can start this server with {flag}."
    return InputError(Reason.TURNED_OFF, f"{what} is turned off, and nothing was done. {advice}")
