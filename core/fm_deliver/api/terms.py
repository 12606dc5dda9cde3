"""A caller's limits and policy, checked, with the config's values for those left out."""

import msgspec

from fm_deliver.delivery.progress import Terms
from fm_deliver.model.config import MAX_SECONDS, SendConfig
from fm_deliver.model.errors import InputError
from fm_deliver.model.reasons import Reason

_RULES = {
    "wait": "Give wait in seconds: 0 or more, and up to a year.",
    "timeout": "Give timeout in seconds: over 0, and up to a year.",
    "when_busy": "Give when_busy as auto, wait, refuse or force.",
}


def terms_from(defaults: SendConfig, *, command: bool = False, **given: object) -> Terms:
    checked = defaults
    for name, value in given.items():
        if value is None:
            continue
        try:
            checked = msgspec.convert(msgspec.structs.asdict(checked) | {name: value}, SendConfig)
        except msgspec.ValidationError as error:
            raise InputError(
                Reason.BAD_ARGUMENT, f"That {name} can't be used. {_RULES[name]}"
            ) from error
    return Terms(
        wait=checked.wait,
        timeout=checked.timeout,
        when_busy=checked.when_busy,
        command=bool(command),
    )


def check_ttl(ttl: float | None, *, durable: bool) -> None:
    if ttl is None:
        return
    if not durable:
        raise InputError(Reason.BAD_ARGUMENT, "A ttl is for stored messages. Add --durable.")
    if not (isinstance(ttl, int | float) and 0 < ttl <= MAX_SECONDS):
        raise InputError(Reason.BAD_ARGUMENT, "Give ttl in seconds: over 0, and up to a year.")
