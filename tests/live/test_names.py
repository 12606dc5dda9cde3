"""Real agents that were started by hand, addressed by kind and by name, and asked together."""

import pytest

import fm_deliver
from fm_deliver.places.setup import Setup
from tests.live import staging
from tests.live.lab import Lab
from tests.support.watch import running_watch


@pytest.mark.soak
def test_two_agents_are_named_asked_and_waited_for():
    with Lab("codex") as codex, Lab("pi", beside=codex) as pi:
        labs = {"api": codex, "web": pi}
        with codex.home.as_user(TMUX=codex.show("#{socket_path},#{pid},0")):
            for lab in labs.values():
                lab.wait(lambda lab=lab: lab.read().activity == "idle", "idle", 120)
            assert fm_deliver.name("codex", "api").target == f"tmux:{codex.pane}"
            assert fm_deliver.name("pi", "web").target == f"tmux:{pi.pane}"
            database, question = Setup().journal.database, staging.token()
            with running_watch():
                pi.wait(lambda: len(database.query("SELECT 1 FROM sightings")) == 2, "sightings")
                replies = fm_deliver.ask(question, to=labs, sender="lead", timeout=120)
                assert [(r.reason, r.source) for r in replies] == [("replied", "log")] * 2
                assert [each.ok for each in fm_deliver.wait(labs)] == [True, True]
                pi.wait(lambda: len(fm_deliver.events(kind="turn_finished")) == 2, "both events")
            assert {each.name for each in fm_deliver.events(kind="turn_finished")} == set(labs)
            assert [each.sender for each in fm_deliver.log(target="web")] == ["lead"]
        for lab in labs.values():
            assert [turn.strip() for turn in lab.model.turns()] == [
                f"From lead (who reads your reply here):\n{question}"
            ]
