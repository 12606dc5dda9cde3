"""What `watch` records of real agents."""

import fm_deliver
from fm_deliver.places.setup import Setup
from tests.live import staging
from tests.live.judging import PATIENT
from tests.live.lab import Lab
from tests.live.tiers import in_ci
from tests.support.watch import running_watch

ASKS_PERMISSION = ("claude", "codex")


@in_ci("claude", "codex")
def test_each_thing_that_an_agent_does_is_one_event(name):
    with Lab(name) as lab, lab.home.as_user(TMUX=lab.show("#{socket_path},#{pid},0")):
        setup = Setup()

        def woken():
            found = fm_deliver.events(block=True, timeout=240, setup=setup)
            assert len(found) == 1, (found, lab.screen())
            fm_deliver.acknowledge(found[0].seq, setup=setup)
            assert found[0].harness == name
            return found[0]

        with running_watch():
            lab.wait(lambda: setup.journal.database.query("SELECT 1 FROM sightings"), "a sighting")
            assert lab.send(staging.token(), **PATIENT).ok
            finished = woken()
            assert (finished.kind, finished.data) == ("turn_finished", {"source": "log"})

            status = "429" if name == "codex" else "401"
            assert lab.send(f"FAIL {status} {staging.token()}", **PATIENT).ok
            assert woken().kind == "turn_failed"

            if name in ASKS_PERMISSION:
                assert lab.send(f"TOOL {staging.token()}", **PATIENT).ok
                assert woken().kind == "dialog_opened"
                lab.wait(lambda: staging.dialog_shows(lab), "the dialog")

            lab.signal(9)
            assert woken().kind == "agent_gone"
        assert fm_deliver.events(setup=setup) == []
        assert not lab.agent.tool_ran
