"""Telling plugins that an agent has started, so that their records can follow."""

from collections.abc import Sequence

from msgspec.structs import replace

from fm_deliver.api.aliases import Found
from fm_deliver.model.alias import Started
from fm_deliver.model.errors import Error, InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.model.result import Launched
from fm_deliver.plugin.registry import Registry


def check_relaunch(known_as: Sequence[Found], successor: str | None) -> None:
    for _, alias in known_as:
        if alias.variant and successor is None:
            raise InputError(
                Reason.BAD_ARGUMENT,
                f"{alias.name} runs a variant of {alias.harness}, which fm-deliver can't start. "
                "Name the next agent with --as.",
            )


def agent_runs(result: Launched) -> bool:
    """Whether a new agent was started and has not been seen to end."""
    return result.started and result.reason is not Reason.AGENT_GONE


def announce(
    registry: Registry, result: Launched, model: str | None, known_as: Sequence[Found]
) -> Launched:
    if not (agent_runs(result) and result.harness and result.cwd):
        return result
    agent = Started(
        target=result.target, host=result.host, harness=result.harness, cwd=result.cwd, model=model
    )
    for plugin in registry.having("agent_started"):
        names = tuple(alias.name for owner, alias in known_as if owner == plugin)
        try:
            registry.ask("agent_started", bool, plugin, agent=replace(agent, names=names))
        except Error as error:
            detail = f"The agent is running, so don't start another. {error.detail}"
            result = replace(result, outcome="unconfirmed", reason=error.reason, detail=detail)
    return result
