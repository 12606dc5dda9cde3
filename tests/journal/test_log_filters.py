import time
from datetime import UTC, datetime, timedelta

import pytest

import fm_deliver
from fm_deliver.api.receipts import epoch_seconds
from tests.journal.filling import PANE, add_launch, add_receipts
from tests.support.command import report, run

MIDNIGHT = datetime(2026, 12, 1, tzinfo=UTC)


def ids(**filters):
    return [receipt.id for receipt in fm_deliver.log(**filters)]


@pytest.fixture
def history():
    add_receipts(["a"], days=5)
    add_receipts(["b"], days=3, outcome="failed")
    add_receipts(["c"], days=1, outcome="deferred", pane=f"{PANE}2")
    add_receipts(["d"])


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"outcome": "failed"}, "b"),
        ({"outcome": ["failed", "deferred"]}, "bc"),
        ({"since": "2h"}, "d"),
        ({"since": "1d12h"}, "cd"),
        ({"since": timedelta(days=4), "until": "2d"}, "b"),
        ({"target": PANE}, "abd"),
        ({"target": "%12"}, "c"),
        ({"target": "tmux:%1", "outcome": "delivered", "limit": 1}, "d"),
        ({"target": "zellij:%1"}, ""),
        ({"target": "tmux@/nowhere/other:%1"}, ""),
        ({"target": "%"}, ""),
        ({"target": "' OR 1 --"}, ""),
    ],
)
def test_filters(history, filters, expected):
    assert ids(**filters) == list(expected)


def test_a_name_covers_its_pane_while_it_was_that_agents(history):
    add_launch("one", PANE, days=4, name="reviewer")
    add_launch("two", PANE, days=2, name="tester")
    assert (ids(target="reviewer"), ids(target="tester")) == (["b"], ["d"])


def test_a_pane_by_any_of_its_names_and_after_it_has_gone(tmux_server, tmux_pane_id, tmux_target):
    add_receipts(["elsewhere"], pane=f"tmux@/nowhere/socket:{tmux_pane_id}")
    tmux_server.run("rename-session", "-t", tmux_pane_id, "work")
    alias = tmux_server.target("work")
    assert fm_deliver.send(tmux_target, "hello", id="by id").ok
    assert fm_deliver.send(alias, "again", id="by alias").ok
    assert ids(target=alias) == ids(target=tmux_target) == ["by id", "by alias"]
    tmux_server.run("kill-pane", "-t", tmux_pane_id)
    assert (ids(target=tmux_target), ids(target=alias)) == (["by id", "by alias"], ["by alias"])


@pytest.mark.parametrize(
    "moment", ["2026-12-01T00:00Z", "2026-12-01 05:30:00+05:30", MIDNIGHT, MIDNIGHT.timestamp()]
)
def test_a_time_with_a_zone(moment):
    assert epoch_seconds(moment) == MIDNIGHT.timestamp()


def test_a_date_starts_at_local_midnight():
    assert time.localtime(epoch_seconds("2026-12-01"))[:6] == (2026, 12, 1, 0, 0, 0)


@pytest.mark.parametrize(
    "moment",
    [
        "",
        "2",
        "2M",
        "-2h",
        "yesterday",
        "12/01/2026",
        "2026-13-01",
        "2026-12-01+01:00",
        float("nan"),
    ],
)
def test_what_is_not_a_time(moment):
    with pytest.raises(fm_deliver.InputError, match="is not a time"):
        fm_deliver.log(since=moment)


@pytest.mark.parametrize(
    "filters", [{"outcome": "lost"}, {"limit": -1}, {"target": ""}, {"since": "1h", "until": "2h"}]
)
def test_a_filter_that_can_mean_nothing(filters):
    with pytest.raises(fm_deliver.InputError):
        fm_deliver.log(**filters)


def test_the_command(history):
    words = ("--outcome=failed", "--outcome=deferred", "--since=4d", "--until=2h", "--target=%1")
    assert report("log", *words)["id"] == "b"
    assert "No receipt matches" in run("log", "--outcome=queued").stderr
    assert "2026-12-01" in report("log", "--since=soon", code=1)["detail"]
