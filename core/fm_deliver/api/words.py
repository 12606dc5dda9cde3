"""The words that a shell can offer for a target."""

from collections import Counter

from fm_deliver.api.aliases import by_pane
from fm_deliver.api.listing import name_of
from fm_deliver.api.setup import Setup
from fm_deliver.api.survey import survey


def target_words(setup: Setup, start: str) -> list[str]:
    """Names and targets of live agents; bare addresses too, once one has been begun."""
    agents, _ = survey(setup, remembered=True)
    aliased = by_pane(setup.registry)
    words = [name for agent in agents if (name := name_of(setup, *agent, aliased))]
    words += [endpoint.target for endpoint, _ in agents]
    if start:
        usual = (each for each, _ in agents if "@" not in each.target.partition(":")[0])
        addresses = Counter(endpoint.address for endpoint in usual)
        words += [address for address, count in addresses.items() if count == 1]
    return [word for word in dict.fromkeys(words) if word.startswith(start) and word.isprintable()]
