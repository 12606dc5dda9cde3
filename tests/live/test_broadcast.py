from contextlib import ExitStack

import pytest

import fm_deliver
from tests.live.lab import Lab


@pytest.mark.parametrize(
    ("names", "panes"),
    [
        pytest.param(["codex", "pi", "codex"], 20, id="3 in 20"),
        pytest.param(["claude", "pi", *["codex"] * 6], 100, id="8 in 100", marks=pytest.mark.soak),
    ],
)
def test_every_agent_once_and_no_shell(names, panes):
    with ExitStack() as stack:
        first = stack.enter_context(Lab(names[0]))
        labs = [first, *(stack.enter_context(Lab(name, beside=first)) for name in names[1:])]
        home, server = first.home, first.server
        prompt = {"PS1": "❯ "}
        shells = [
            server.open("sh", "-i", cwd=home.project, env=prompt, size=(80, 24))
            for _ in range(panes - len(labs))
        ]
        inside = {"TMUX": f"{server.socket},0,0"}
        targets = [f"tmux:{lab.pane}" for lab in labs]

        def all_are_idle():
            for lab in labs:
                lab.wait(lambda lab=lab: lab.read().activity == "idle", "idle", 120)

        all_are_idle()
        listed = home.fm("list", "--json", env=inside).objects
        assert sorted(row["target"] for row in listed) == sorted(targets)

        words = ("send", "--all", "--json", "--id=k", "--wait=60", "--timeout=60", "hello all")
        for replayed in (False, True):
            sent = home.fm(*words, env=inside)
            assert sent.exit_code == 0, sent
            assert {o["target"]: o["replayed"] for o in sent.objects} == dict.fromkeys(
                targets, replayed
            )

        # A draft holds the last one's send back until another has ended, and then its pane closes.
        *staying, vanishing = labs
        for lab in labs:
            lab.wait(lab.model.turns, "the first message", 120)
        all_are_idle()
        vanishing.paste("a draft")
        vanishing.wait_for("a draft")
        closed = []

        def close_it(done, total):
            if done and not closed:
                closed.append(server.run("kill-pane", "-t", vanishing.pane))

        with home.as_user(**inside):
            receipts = fm_deliver.broadcast(
                "once more", all=True, sender="lead", wait=60, timeout=60, progress=close_it
            )
        assert {r.target: r.exit_code for r in receipts} == {
            **dict.fromkeys(targets, 0),
            targets[-1]: 1,
        }
        expected = ["hello all", "From lead (who has no pane to reply to):\nonce more"]
        for lab in staying:
            lab.wait(lambda lab=lab: len(lab.model.turns()) > 1, "both messages", 120)
            assert [turn.strip() for turn in lab.model.turns()] == expected
        assert vanishing.model.turns() == ["hello all"]
        assert {server.run("capture-pane", "-p", "-t", pane).strip() for pane in shells} == {"❯"}
