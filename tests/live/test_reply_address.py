"""An address that names its server holds `@/`, which an agent could take for a file mention."""

import fm_deliver
from tests.live.judging import PATIENT
from tests.live.lab import Lab
from tests.live.tiers import in_ci


@in_ci("gemini")
def test_the_reply_address_arrives_as_written(name):
    with Lab(name) as lab:
        lab.wait(lambda: lab.read().activity == "idle", "idle", 120)
        socket = lab.server.socket
        with lab.home.as_user(TMUX=f"{socket},0,0", TMUX_PANE=lab.pane):
            assert fm_deliver.send(lab.pane, "Go on.", sender="lead", **PATIENT).ok
        lab.wait(lab.model.turns, "the message")
        assert [turn.strip() for turn in lab.model.turns()] == [
            f'From lead (to reply, run: fm-deliver send tmux@{socket}:{lab.pane} "TEXT"):\nGo on.'
        ]
