"""The tool call that waits, at each moment of a recorded conversation."""

from itertools import groupby

import pytest

from tests.composer.screens import ROOT
from tests.harnesses.recordings import reader


@pytest.mark.parametrize("name", ["claude", "codex", "copilot", "gemini", "grok", "kimi", "qwen"])
def test_a_call_is_pending_until_it_has_run_or_is_refused(name, tmp_path):
    path, moments = tmp_path / "log.jsonl", []
    for line in (ROOT / f"tests/fixtures/logs/{name}-turns.jsonl").read_bytes().splitlines(True):
        with path.open("ab") as file:
            file.write(line)
        moments.append(
            [(call.about, call.text) for call in reader(name)(str(path)).pending_calls()]
        )
    assert [calls for calls, _ in groupby(moments)][:3] == [
        [],
        [("command", "touch made-by-tool.txt")],
        [],
    ]
    assert moments[-1] == []
