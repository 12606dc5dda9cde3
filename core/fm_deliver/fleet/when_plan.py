"""What a `when` was asked to do, checked."""

from typing import Annotated

import msgspec

from fm_deliver.api.files import anchored
from fm_deliver.delivery.journal import digest_of
from fm_deliver.model.config import MAX_SECONDS
from fm_deliver.model.errors import InputError
from fm_deliver.model.reading import Until
from fm_deliver.model.reasons import Reason

_Seconds = Annotated[float, msgspec.Meta(gt=0, le=MAX_SECONDS)]


class Plan(msgspec.Struct, frozen=True, kw_only=True):
    action: list[str]
    target: str | None
    state: Until | None
    succeeds: list[str] | None
    harness: str | None
    host: str | None
    looks: Annotated[int, msgspec.Meta(ge=1)]
    every: _Seconds
    timeout: _Seconds

    @property
    def digest(self) -> str:
        condition = (self.host, self.target, self.state, self.succeeds)
        return digest_of(ascii((condition, self.action, anchored("."))))


def checked_plan(**given: object) -> Plan:
    try:
        plan = msgspec.convert(given, Plan)
    except msgspec.ValidationError as error:
        rules = "Give looks (1 or more), and every and timeout in seconds (over 0, up to a year)."
        raise InputError(Reason.BAD_ARGUMENT, f"{error}. {rules}".replace("$.", "")) from None
    by_command = plan.succeeds is not None
    if (plan.target is None, plan.state is None) != (by_command, by_command):
        detail = "Give one condition: a target and its state, or a command that has to succeed."
        raise InputError(Reason.BAD_ARGUMENT, detail)
    if by_command and (plan.host or plan.harness):
        raise InputError(Reason.BAD_ARGUMENT, "A host or a harness goes with a target.")
    if plan.looks - 1 >= plan.timeout / plan.every:
        raise InputError(
            Reason.BAD_ARGUMENT,
            f"{plan.looks} looks, {plan.every:g} s apart, don't fit in {plan.timeout:g} s, so it "
            "could never fire. Raise the timeout, or lower looks or every.",
        )
    return plan
