"""Under its daemon, a Codex is tied to its log by the name in its pane's title."""

import json

import pytest

from fm_deliver.plugin import RunningAgent
from fm_deliver_harnesses.logs.codex import Log

LONG = "An exceedingly long name for this thread that goes on and on"
THREADS = {  # The first prompt, and the names that it has had.
    1: ("Fix it", ["Fix it", "Mend the parser"]),
    2: ("Not  named\nyet", []),
    3: ("Go on", ["Twin"]),
    4: ("Go on", ["Twin"]),
    5: ("Go on", [LONG]),
}


def thread(number):
    return f"01a2c140-cdd8-74c1-99e2-{number:012}"


@pytest.mark.parametrize(
    ("title", "number"),
    [
        ("Mend the parser | demo", 1),
        ("⠼ Fix it | demo", 1),
        ("⠼ Not named yet | demo", 2),
        ("An exceedingly long name for this thread that... | demo", 5),
        ("Twin | demo", None),
        ("the parser | demo", None),
        ("Mend the parser", None),
        ("demo", None),
    ],
)
def test_a_title_names_one_loaded_thread_or_none(tmp_path, title, number):
    day, locks, index = tmp_path / "sessions/2026/12/29", tmp_path / "thread-writer-locks", []
    day.mkdir(parents=True)
    locks.mkdir()
    for each, (prompt, names) in THREADS.items():
        item = {"type": "UserMessage", "content": [{"type": "text", "text": prompt}]}
        records = [
            {"type": "session_meta", "payload": {"source": "vscode", "cwd": "/demo"}},
            {"type": "event_msg", "payload": {"type": "item_completed", "item": item}},
        ]
        log = day / f"rollout-2026-12-29T10-00-00-{thread(each)}.jsonl"
        log.write_text("".join(f"{json.dumps(record)}\n" for record in records))
        (locks / f"{thread(each)}.lock").touch()
        index += [{"id": thread(each), "thread_name": name} for name in names]
    index.append({"id": thread(6), "thread_name": "Mend the parser"})  # It is no longer loaded.
    (tmp_path / "session_index.jsonl").write_text("\n".join(map(json.dumps, index)))
    agent = RunningAgent(processes=(), cwd="/demo", env={"CODEX_HOME": str(tmp_path)}, since=0)
    found = Log.titled(agent, title)
    assert (found and found.session) == (number and thread(number))
