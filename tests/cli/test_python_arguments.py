"""What only Python can pass gets a receipt or an `InputError` too."""

import pytest

import fm_deliver


@pytest.mark.parametrize(
    ("given", "says"),
    [
        ({"text": None}, "NoneType"),
        ({"id": 3}, "An id"),
        ({"wait": float("nan")}, "Give a wait"),
        ({"timeout": "3"}, "Give a timeout"),
        ({"when_busy": "maybe"}, "Give when_busy"),
    ],
)
def test_a_send_with_a_wrong_argument(pty_pane, agent, given, says):
    receipt = pty_pane.send(**{"text": "Hello."} | given)
    assert (receipt.outcome, receipt.reason) == ("failed", "bad_argument")
    assert says in receipt.detail
    assert agent.events("key", "paste") == []


@pytest.mark.parametrize(
    "given",
    [{"cursor": (1,)}, {"cols": -1}, {"rows": 10**9}, {"foreground": ["claude"]}, {"data": None}],
    ids=str,
)
def test_classify_with_a_wrong_argument(given):
    with pytest.raises(fm_deliver.InputError, match=f"{next(iter(given))}|screen itself"):
        fm_deliver.classify(**{"data": b"\x1b[Hx"} | given)


def test_a_target_that_is_no_string():
    assert fm_deliver.send(None, "Hello.").reason == "bad_target"


def test_a_size_with_one_side():
    with pytest.raises(fm_deliver.InputError, match="columns, rows"):
        fm_deliver.spawn(["cat"], size=(80,))


def test_a_recording_under_an_impossible_name(tmux_target):
    with pytest.raises(fm_deliver.InputError, match="Nothing was saved"):
        fm_deliver.record(tmux_target, "a\0b")


@pytest.mark.parametrize("argv", [[3], None, "cat", [], ["cat", "a\0b"], [b"cat"]], ids=repr)
def test_spawn_with_something_else_than_words(argv):
    with pytest.raises(fm_deliver.InputError, match="list of strings"):
        fm_deliver.spawn(argv)


def test_a_key_that_is_no_string(pty_pane, agent):
    with pytest.raises(fm_deliver.InputError, match="no key 3"):
        pty_pane.key("a", 3)
    assert agent.events("key", "paste") == []


def test_a_verb_with_a_wrong_argument_gives_a_result(pty_pane, agent):
    verbs = (pty_pane.exit, pty_pane.interrupt, pty_pane.wait, pty_pane.relaunch)
    results = [pty_pane.answer(1), *(verb(timeout=-1) for verb in verbs)]
    assert {(each.outcome, each.reason, each.target) for each in results} == {
        ("failed", "bad_argument", pty_pane.target)
    }
    assert agent.events("key", "paste") == []


def test_spawning_a_program_that_is_missing():
    with pytest.raises(fm_deliver.Error) as refusal:
        fm_deliver.spawn(["no-such-agent"])
    assert refusal.value.reason == "program_missing"


def test_folders_may_be_strings_and_a_flag_may_be_none(tmux_target, tmp_path):
    setup = fm_deliver.Setup(config=str(tmp_path / "config"), state=str(tmp_path / "state"))
    assert fm_deliver.send(tmux_target, "Hello.", command=None, setup=setup).ok
    assert (tmp_path / "state/journal.sqlite3").exists()


def test_two_ways_to_one_pane_are_equal(tmux_server, tmux_target):
    pane = fm_deliver.attach(tmux_target)
    assert {pane} == {fm_deliver.attach(pane.full_target)}
    assert pane != fm_deliver.attach(tmux_server.target(tmux_server.open(["sh"])))
