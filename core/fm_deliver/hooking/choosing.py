"""`hook --lead`: an agent that is woken for every other agent, whoever gave them their work."""

from contextlib import suppress

from fm_deliver.hooking.lead import Lead
from fm_deliver.hooking.turn_end import note_hook
from fm_deliver.model.errors import Error, InputError
from fm_deliver.model.harness import Harness
from fm_deliver.model.reasons import Reason
from fm_deliver.places.find import locate
from fm_deliver.places.setup import Setup
from fm_deliver.sending import chosen_lead
from fm_deliver.sending.chosen_lead import ChosenLead
from fm_deliver.sending.leads import names_in


def candidate(setup: Setup, harness: Harness, target: str) -> ChosenLead:
    endpoint = locate(setup, target)
    look = endpoint.look()
    if look.reading.harness != harness.name or look.reading.activity == "gone":
        raise InputError(
            Reason.BAD_TARGET,
            f"{harness.name} is not running in {target}. Nothing was changed. "
            "Run `fm-deliver list` to find the lead.",
        )
    return ChosenLead.at(endpoint, look)


def choose(setup: Setup, chosen: ChosenLead | None) -> bool:
    """False if it was so already."""
    note_hook(setup)
    before = chosen_lead.read(setup)
    chosen_lead.write(setup, chosen)
    return chosen != before


def dismiss(setup: Setup, harness: Harness) -> None:
    if (chosen := chosen_lead.read(setup)) and chosen.harness == harness.name:
        chosen_lead.write(setup, None)


def is_chosen(setup: Setup, lead: Lead, chosen: ChosenLead | None) -> bool:
    if chosen and chosen.harness == lead.harness:
        with suppress(Error):
            endpoint = locate(setup, chosen.pane)
            look = endpoint.look()
            return ChosenLead.at(endpoint, look) == chosen and lead.name in names_in(endpoint, look)
    return False
