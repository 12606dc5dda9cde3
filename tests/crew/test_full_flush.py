"""Where fsync stops at the drive's cache, what we report as written is flushed further."""

import errno
import fcntl
import os

import pytest

from fm_deliver.crew import decisions as status
from fm_deliver.crew import inbox, records
from fm_deliver.remote import server as ledger
from fm_deliver.remote import wire

FULL = 51


@pytest.mark.parametrize("supported", [True, False])
def test_records_lines_and_requests_are_flushed_in_full(tmp_path, monkeypatch, supported):
    flushed = set()

    def control(descriptor, command):
        assert command == FULL
        flushed.add(os.fstat(descriptor).st_ino)
        if not supported:
            raise OSError(errno.ENOTSUP, "not on this file system")

    log, meta = tmp_path / "t1.status", tmp_path / "t1.meta"
    log.touch()
    request = wire.Request(id="one", operation="key", arguments={})
    with monkeypatch.context() as patch:
        patch.setattr(fcntl, "F_FULLFSYNC", FULL, raising=False)
        patch.setattr(fcntl, "fcntl", control)
        message = inbox.write_record(tmp_path / "t1.inbox", "Rebase.")
        status.append(log, ["resolved: answered: Yes."])
        records.write_fields(meta, {"kind": "ship"}, new=True)
        ledger.once(tmp_path, request, wire.Answer, resumable=False)

    written = (message, message.parent, log, meta, *tmp_path.glob("requests/*-*"))
    assert flushed == {path.stat().st_ino for path in written}
