import pytest

import fm_deliver
from tests.live import staging
from tests.live.lab import Lab
from tests.live.test_fm_send import inside


@pytest.mark.parametrize(("name", "separator"), [("claude", ""), ("codex", "\u2063")])
def test_the_model_gets_the_marker_or_the_receipt_says_what_it_lost(name, separator):
    with Lab(name) as lab:
        window = lab.target.rpartition(":")[2]
        lab.home.write({"fm/state/t1.meta": f"window={window}\nharness={name}\nkind=secondmate\n"})
        staging.wait_empty(lab)
        with lab.home.as_user(FM_HOME=str(lab.home.path / "fm"), **inside(lab)):
            receipt = fm_deliver.send("t1", "Audit the build.", wait=60)
        assert (receipt.outcome, receipt.altered) == ("delivered", not separator), receipt
        (reply,) = (lab.home.path / "fm/state/pending-replies").iterdir()
        lab.wait(lab.model.turns, "the message")
        marked = f"[fm-from-firstmate]{separator}corr={reply.name} Audit the build."
        assert [turn.strip() for turn in lab.model.turns()] == [marked]
