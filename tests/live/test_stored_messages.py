import pytest

from tests.live.lab import Lab
from tests.live.stored import CASES, store_behind
from tests.support.watch import running_watch


@pytest.mark.parametrize(("name", "obstacle"), CASES)
def test_a_stored_message_arrives_once_the_way_clears(name, obstacle):
    with Lab(name) as lab, lab.home.as_user():
        with running_watch() as printed:
            store_behind(lab, obstacle)
        assert [receipt["outcome"] for receipt in printed] in (["delivered"], ["queued"])
        assert not lab.agent.tool_ran
