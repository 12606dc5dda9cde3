import pytest

from fm_deliver.delivery.proof import Evidence, gained_message
from tests.delivery.world import empty, harness

LONG = "# Title\n\nfirst **the** head of it, then a middle, and a tail that is long enough to tell"
TURN = ("> go on", "Done.")


@pytest.mark.parametrize(
    ("text", "before", "after", "gained"),
    [
        ("go on", (), ("> go on",), True),
        ("go on", TURN, (*TURN, "> go on"), True),
        ("go on", TURN * 3, ("Done.", *TURN * 2, "> go on"), True),
        (LONG, (), ("> Title", "first the head", "of it, … +3 lines"), True),
        (LONG, (), ("a middle, and a tail that is long", "enough to tell"), True),
        ("```\ncode", (), ("> ```", "code"), True),
        ("one\ntwo", (), ("> one      11:32 PM", "two"), True),
        ("meet at  9:30", (), ("> meet at  9:30",), True),
        (LONG, (), ("> enough to tell", "Done."), True),
        (LONG, ("> a tail that is long", "> enough to tell"), ("> enough to tell",), False),
        ("a\nqueued: b", (), ("> a", "queued: b"), True),
        ("queued: b", (), ("queued: b",), True),
        ("three\nfour", (), ("queued: three",), True),
        ("```\ncode", ("queued: ```",), ("queued: ```", "queued: ```"), True),
        ("three\nfour", ("queued: three",), ("queued: three",), False),
        ("three\nfour", (), ("queued: thr", "queued: three more", "> three"), False),
        ("???", (), ("> ???",), True),
        ("ทำ", (), ("> ท\u0e4d\u0e32",), True),
        ("ﾃﾞｰﾀﾍﾞｰｽのﾊﾞｸﾞをﾁｪｯｸﾌﾟﾘｰｽﾞ", (), ("> ﾃﾞｰﾀﾍﾞｰｽﾊﾞｸﾞﾁｪｯｸﾌﾟﾘｰｽﾞান  5:49 AM", "…"), True),
        ("করে চালান এবং ফলাফল জানান", (), ("> করে চালাএবং ফলাফলজানান",), True),
        ("করে চালান এবং ফলাফল জানান", (), ("> আমি কাল আবার এটা দেখব",), False),
        ("go on", TURN, TURN, False),
        ("go on", ("header 1", *TURN), ("header 2", *TURN, "a notice"), False),
        ("go on", (), ("I will go on",), False),
        ("k", (), ("Thinking",), False),
        ("Do:\n- a\n- b\n- c", (), ("> Do:", "  - a", "  …"), True),
        ("Do:\n- a\n- b\n- c", (), ("> Do:", "  - x", "  …"), False),
        ("Running the tests is next", (), ("> Running…",), False),
    ],
)
def test_only_a_new_showing_of_the_message_is_proof(text, before, after, gained):
    evidence = Evidence(text, harness())
    assert (
        gained_message(evidence.measure(empty(*before)), evidence.measure(empty(*after))) is gained
    )


def test_a_turn_that_was_already_running_proves_nothing():
    evidence = Evidence("go on", harness())
    before = evidence.measure(empty("> go on", "Thinking 1s", activity="busy"))
    after = evidence.measure(empty("> go on", "Thinking 2s", activity="busy"))
    assert not gained_message(before, after)
