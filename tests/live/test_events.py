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
            failed = woken()
            assert (failed.kind, failed.needs_person) == ("turn_failed", True)

            if name in ASKS_PERMISSION:
                assert lab.send(f"TOOL {staging.token()}", **PATIENT).ok
                assert woken().kind == "dialog_opened"
                lab.wait(lambda: staging.dialog_shows(lab), "the dialog")

            lab.signal(9)
            gone = woken()
            assert (gone.kind, gone.needs_person) == ("agent_gone", True)
        assert fm_deliver.events(setup=setup) == []
        assert not lab.agent.tool_ran


@in_ci("pi")
def test_a_digest_reaches_a_lead_once_as_one_message(name):
    with Lab(name) as lab, lab.home.as_user():
        watch = ("watch", "--until-done", "--digest-to", lab.target)
        assert lab.home.fm(*watch).exit_code == 0
        for action in ("exit 3", "exit 4", "exit 0"):
            fm_deliver.when(["sh", "-c", action], succeeds=["true"], looks=1)
        for _ in range(2):
            assert lab.home.fm(*watch).exit_code == 0
        (told,) = lab.wait(lab.model.turns, "the digest")
        first, second = fm_deliver.events(kind="needs_person")
        assert "reports 2 events" in told
        assert first.detail in told
        assert second.detail in told
        assert [receipt.outcome for receipt in fm_deliver.log()] == ["delivered"]
