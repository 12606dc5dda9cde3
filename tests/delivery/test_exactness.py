import pytest

from fm_deliver.delivery.exactness import Ending, endings
from tests.delivery.world import empty, harness

STEP = "run the tests again and say what failed"


@pytest.mark.parametrize(
    "lines",
    [[STEP], [f"{n}. {STEP}" for n in range(5)], [f"{STEP} " * 3], ["word " * 12] * 4],
    ids=["once", "in every line", "within a line", "throughout"],
)
@pytest.mark.parametrize(("key", "ending"), [("", Ending.EXACT), ("x", Ending.LONGER)])
def test_words_that_a_message_repeats_are_not_a_persons_key(lines, key, ending):
    text = "\n".join(lines).strip()
    rows = f"> {text}{key}".replace("\n", "\n  ").split("\n")
    before, after = (endings(text, each, harness()) for each in (empty(), empty(*rows, "Done.")))
    assert after.since(before) is ending
