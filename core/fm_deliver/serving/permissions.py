"""What the person who set the server up has turned on."""

from typing import Literal, NamedTuple

Power = Literal["answer", "command", "force", "key", "lifecycle"]


class Permissions(NamedTuple):
    powers: frozenset[Power] = frozenset()
    hosts: tuple[str, ...] = ()
