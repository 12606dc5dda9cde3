"""What each earlier version stored opens whole."""

import json

import pytest

from fm_deliver.journal.schema import MIGRATIONS
from tests.promised import stored
from tests.promised.tour import STORED_TEXT
from tests.support.command import report, run


@pytest.fixture(params=sorted(stored.FOLDER.iterdir()), ids=lambda folder: folder.name)
def kept(request):
    stored.put_in_place(request.param)
    return request.param


def test_every_value_reads_as_it_did(kept):
    assert all(stored.row_counts().values()), "The kept journal needs rows in every table."
    then = json.loads((kept / "contents.json").read_text(encoding="utf-8"))
    assert stored.less_additions(stored.contents(), then) == then


def test_the_commands_work_on_it(kept):
    findings = run("doctor", "--json").objects
    assert {f["status"] for f in findings if f["kind"] in ("config", "journal")} <= {
        "ok",
        "warning",
    }
    assert report("resolve", "delivered")["outcome"] == "delivered"
    assert report("cancel", "--show", "kept")["text"] == STORED_TEXT
    assert report("cancel", "kept")["reason"] == "cancelled"


def test_every_format_has_a_kept_journal():
    formats = {int(folder.name.rpartition("-")[2]) for folder in stored.FOLDER.iterdir()}
    assert formats == set(range(1, len(MIGRATIONS) + 1)), "Run `make promised`."
