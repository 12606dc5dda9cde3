import tempfile

import pytest

from fm_deliver.model.errors import BackendError
from fm_deliver.plugin.programs import run_program


def test_a_vanished_temporary_folder_is_not_a_missing_program(tmp_path, monkeypatch):
    monkeypatch.delattr("os.memfd_create", raising=False)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    with pytest.raises(BackendError, match="TMPDIR") as raised:
        run_program(["cat"], timeout=10, stdin=b"text", writes=True)
    assert (raised.value.reason, raised.value.maybe_written) == ("backend_error", False)
