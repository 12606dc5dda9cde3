"""A tool is a record of its arguments. Its docstring is what the calling model reads."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct

from fm_deliver.api.pane import Pane, attach
from fm_deliver.model.errors import Error, InputError
from fm_deliver.model.reasons import PANE_GONE, Reason
from fm_deliver.model.receipt import Receipt, gravest
from fm_deliver.model.result import Result
from fm_deliver.places.find import locate
from fm_deliver.places.setup import Setup
from fm_deliver.turns.caller import caller_of

Fields = dict[str, Any]
Seconds = Annotated[float, Meta(ge=0, le=86_400, description="Seconds to wait.")]
Others = Annotated[tuple[str, ...], Meta(description="More agents to include in this call.")]
OnCancel = Literal["call off", "finish", "leave"]
"""The server outlives a call that is called off or has to finish, and not one that it leaves."""
Power = Literal["answer", "any-pane", "command", "force", "key", "lifecycle"]


class Tool(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    needs: ClassVar[Power | None] = None
    read_only: ClassVar[bool] = False
    destructive: ClassVar[bool] = False
    on_cancel: ClassVar[OnCancel] = "call off"

    def run(self, setup: Setup) -> Fields:
        raise NotImplementedError


class HostTool(Tool, frozen=True, kw_only=True):
    host: Annotated[str, Meta(description="Another machine. Leave it out for this one.")] = ""


class PaneTool(HostTool, frozen=True, kw_only=True):
    target: Annotated[str, Meta(description="The agent's target or name, from `list`.")]
    harness: Annotated[str, Meta(description="The kind of agent, if not recognised.")] = ""

    def pane(self, setup: Setup) -> Pane:
        return attach(
            self.target, harness=self.harness or None, host=self.host or None, setup=setup
        )

    def other_pane(self, setup: Setup) -> Pane:
        self.refuse_own_pane(setup)
        return self.pane(setup)

    def with_others(self, others: Others, setup: Setup) -> list[str]:
        targets = [self.target, *others]
        for target in targets:
            msgspec.structs.replace(self, target=target).refuse_own_pane(setup)
        return targets

    def refuse_own_pane(self, setup: Setup) -> None:
        """There an agent would wait for itself, speak as its user or approve its own tools."""
        if not self.host and is_own_pane(setup, self.target):
            raise InputError(
                Reason.OWN_PANE,
                "That is your own pane. Nothing was done. Choose another agent from `list`.",
            )


def several(results: Sequence[Result | Receipt], advice: str) -> Fields:
    """The outcome is that of the gravest. `advice` is for when that is no success."""
    code = gravest(each.exit_code for each in results)
    if code == 0:
        return done(results=results)
    worst = next(each for each in results if each.exit_code == code)
    return done(results=results, outcome=worst.outcome, reason=worst.reason, next=advice)


def is_own_pane(setup: Setup, target: str) -> bool:
    try:
        return caller_of(setup.registry).is_in(locate(setup, target))
    except Error as error:
        if isinstance(error, InputError) or error.reason in PANE_GONE:
            return False  # The verb says that there is no such pane.
        raise


def fields_of(record: object) -> Fields:
    fields: Fields = msgspec.to_builtins(record)
    return fields


def done(**fields: object) -> Fields:
    """The result of a tool that has no receipt."""
    return fields_of({"outcome": "done", "reason": None, **fields})


class Permissions(NamedTuple):
    powers: frozenset[Power] = frozenset()
    hosts: tuple[str, ...] = ()

    def check_host(self, host: str) -> None:
        if host not in self.hosts:
            raise turned_off("--allow-host for that host")

    def setup(self) -> Setup:
        """A task's name may lead to another host too."""
        setup = Setup()
        setup.check_host = self.check_host
        return setup


def turned_off(flag: str, what: str = "That") -> InputError:
    advice = f"Your user can start this server with {flag}."
    return InputError(Reason.TURNED_OFF, f"{what} is turned off, and nothing was done. {advice}")
