"""An agent has called its hook. Most agents lead nobody, so that is found out first."""

import subprocess
import sys

import msgspec

from fm_deliver import hooking
from fm_deliver.hooking.lead import Lead
from fm_deliver.journal import workers
from fm_deliver.model.errors import InputError, unusable
from fm_deliver.model.harness import Harness, HookRules
from fm_deliver.model.reasons import Reason
from fm_deliver.places.setup import Setup
from fm_deliver.sending import chosen_lead
from fm_deliver.sending.leads import calling_agent, lead_name
from fm_deliver.sending.send import hooks_folder


class _Payload(msgspec.Struct):
    session_id: str | None = None
    transcript_path: str | None = None
    cwd: str | None = None


def rules_of(setup: Setup, harness: Harness) -> HookRules:
    if harness.hook is None:
        able = ", ".join(name for name, each in setup.registry.harnesses.items() if each.hook)
        raise InputError(
            Reason.UNSUPPORTED,
            f"There is no hook for {harness.name}, only for {able}. "
            "To tell it of events, run `fm-deliver watch --digest-to TARGET`.",
        )
    return harness.hook


def at_turn_end(setup: Setup, harness: Harness, payload: bytes) -> str | None:
    """The text for a lead that wakes by the hook's exit code. It can take days to come."""
    rules, agent = rules_of(setup, harness), calling_agent(setup.registry)
    # Some agents run the hooks in another's settings.
    if agent and agent.harness.name != harness.name:
        return None
    try:
        told = msgspec.json.decode(payload, type=_Payload)
    except (msgspec.DecodeError, UnicodeError) as error:
        detail = (
            f"The hook's input is not what {harness.name} gives it ({error}). Nobody was woken."
        )
        raise InputError(Reason.BAD_ARGUMENT, detail) from None
    if agent is None:
        return None
    note_hook(setup)
    lead = Lead(
        name=lead_name(harness, agent.process.pid, agent.process.started, told.session_id),
        harness=harness.name,
        process=msgspec.structs.replace(agent.process, argv=()),
        session=told.session_id,
        transcript=told.transcript_path,
        cwd=told.cwd,
    )
    workers.adopt(setup.journal.database, lead.name, lead.session)
    team = workers.of(setup.journal.database, lead.name)
    if not (team or hooking.choosing.is_chosen(setup, lead, chosen_lead.read(setup))):
        return None
    if rules.wakes == "exit_code":
        return hooking.waking.await_news(setup, lead, lead.lives)
    subprocess.run(
        [sys.executable, "-P", "-m", "fm_deliver", "hook", harness.name, "--detached"],
        input=msgspec.json.encode(lead),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    return None


def note_hook(setup: Setup) -> None:
    """From now on, each send looks for the agent that it comes from."""
    try:
        setup.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        hooks_folder(setup).mkdir(exist_ok=True)
    except OSError as error:
        raise unusable(setup.state, error) from error
