"""What the live view asks the library for."""

import pytest
from msgspec.structs import replace

import fm_deliver
from fm_deliver.fleet import board as boards
from fm_deliver.fleet.board import Board
from fm_deliver.fleet.filters import Only
from fm_deliver.fleet.relisting import Relisting
from fm_deliver.fleet.rows import AgentRow, Overview
from fm_deliver.model.reading import LastTurn, Reading
from fm_deliver.model.reasons import Reason
from fm_deliver.places.endpoint import Endpoint
from fm_deliver.places.setup import Setup
from tests.support.waiting import until


@pytest.fixture
def inside(tmux_server, monkeypatch):
    monkeypatch.setenv("TMUX", f"{tmux_server.socket},{tmux_server.pid},0")


def row(name, activity="idle", turn=None, ms=None, host=None):
    reading = Reading(
        host=host,
        harness="practice",
        composer="empty",
        activity=activity,
        reason=Reason.NO_COMPOSER,
        last_turn=turn and LastTurn(outcome=turn),
    )
    return AgentRow(reading=reading, full_target=f"tmux:{name}", name=name, activity_ms=ms)


def board_after(*listings, **only):
    board = Board(Setup(), Only(**only))
    for rows in listings:
        board.take(Overview(rows=rows))
    return board


@pytest.mark.parametrize(
    ("states", "unread"),
    [
        ([("busy",), ("idle",)], True),
        ([("busy",), ("blocked",), ("unknown",), ("idle", "finished")], True),
        ([("idle", "finished", 9000), ("idle", "finished", 200)], True),
        ([("idle",), ("idle", "finished", 200)], True),
        ([("idle", "finished", 9000)], True),
        ([("idle", "interrupted", 9000)], False),
        ([("blocked",), ("idle",)], False),
        ([("busy",), ("idle", "interrupted")], False),
    ],
)
def test_a_finished_turn_is_unread(states, unread):
    board = board_after(*([row("a", *state)] for state in states))
    assert board.is_unread(board.rows[0]) is unread


@pytest.mark.parametrize("between", ["idle", "unknown", "blocked"])
def test_a_turn_that_was_looked_at_stays_read_in_this_view_and_the_next(between):
    old, older = row("a", "idle", "finished", 60_000), row("a", "idle", "finished", 62_000)
    board = board_after([old])
    board.mark_read()
    board.take(Overview(rows=[row("a", between, "finished", 61_000)]))
    board.take(Overview(rows=[older]))
    assert not board.is_unread(older)
    assert not board_after([older]).is_unread(older)
    assert board_after([new := row("a", "idle", "finished", 0)]).is_unread(new)


def test_an_agent_that_the_options_hide_is_still_followed():
    board = board_after([row("a", "busy"), row("b")], activities=("idle",))
    assert (board.rows, board.lists(row("a"))) == ([row("b")], True)
    board.take(Overview(rows=[row("a"), row("b")]))
    assert [*map(board.is_unread, board.rows)] == [True, False]


def test_a_turn_stays_unread_under_a_resting_cursor_until_a_key_is_pressed():
    board = board_after([row(name, "busy") for name in "abc"], [row(name) for name in "abc"])
    assert [*map(board.is_unread, board.rows)] == [True, True, True]
    board.move(1)
    assert [*map(board.is_unread, board.rows)] == [False, False, True]


def test_the_choice_stays_with_its_agent_and_passes_to_nobody():
    board = board_after([row("a"), row("b")], [row("a", host="far"), row("b"), row("a")])
    assert board.chosen == row("a")
    board.take(Overview(rows=[row("a", host="far"), row("b")]))
    assert board.chosen is None
    board.narrow("FAR idle")
    assert board.rows == [board.chosen] == [row("a", host="far")]


def test_an_answer_is_for_the_dialog_that_was_on_view(agent, tmux_pane_id, inside):
    agent.open_dialog()
    (seen,) = until(lambda: [r for r in fm_deliver.overview().rows if r.reading.dialog])
    earlier = replace(seen.reading, dialog=replace(seen.reading.dialog, id="0123456789ab"))
    for typed in ("y", "1", "in words"):
        assert not boards.answer(replace(seen, reading=earlier), typed, Setup()).ok
    assert agent.keys() == []
    assert boards.answer(seen, " 2 ", Setup()).ok
    assert agent.answers() == [seen.reading.dialog.choices[1]]


def test_only_a_pane_that_changed_is_read_again(
    agent, tmux_server, tmux_pane_id, inside, monkeypatch
):
    relisting, looks, look = Relisting(Setup()), [], Endpoint.look
    monkeypatch.setattr(Endpoint, "look", lambda self: looks.append(self) or look(self))

    def without_a_look():
        looks.clear()
        rows = relisting.listing().rows
        return not looks and rows

    assert until(without_a_look) == fm_deliver.overview().rows
    agent.open_dialog()
    until(lambda: relisting.listing().rows[0].reading.dialog, "the dialog")
    tmux_server.run("kill-pane", "-t", tmux_pane_id)
    assert relisting.listing().rows == []
