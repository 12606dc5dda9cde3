"""What only Python can pass gets a receipt or an `InputError` too."""

import pytest

import fm_deliver


@pytest.mark.parametrize(
    ("given", "says"),
    [
        ({"text": None}, "NoneType"),
        ({"id": 3}, "An id"),
        ({"wait": float("nan")}, "That wait"),
        ({"timeout": "3"}, "That timeout"),
        ({"when_busy": "maybe"}, "That when_busy"),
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
