"""What `send --host` and `ask --host` share."""

from collections.abc import Mapping, Sequence

from fm_deliver.api.hosts.messages import Message, R
from fm_deliver.cli import text
from fm_deliver.model.errors import Error


def deliver(
    operation: str,
    kind: type[R],
    host: str,
    target: str,
    words: Sequence[str],
    file: str | None,
    id: str | None,
    terms: Mapping[str, object],
) -> R:
    message = Message(host, target, id)
    try:
        return message.deliver(operation, kind, text.gather(words, file), **terms)
    except Error as error:
        return message.ended_by(error, kind)
    except KeyboardInterrupt:
        return message.interrupted(kind)
