import os
import subprocess
import time

import pytest

from fm_deliver.crew.home import warning


@pytest.mark.parametrize(
    ("age", "lock", "expected"),
    [
        (198, "free", None),
        (0, "live", None),
        (0, "dead", "has ended"),
        (301, "free", "last heartbeat"),
        (301, "live", "last heartbeat"),
        (None, "free", "no heartbeat"),
    ],
)
def test_it_warns_only_when_supervision_is_down(home, write_task, age, lock, expected):
    if age is not None:
        (beat := home.state / ".last-watcher-beat").touch()
        os.utime(beat, (time.time() - age,) * 2)
    if lock != "free":
        ended = subprocess.Popen(["true"])
        ended.wait()
        (home.state / ".watch.lock").mkdir()
        pid = os.getpid() if lock == "live" else ended.pid
        (home.state / ".watch.lock/pid").write_text(f"{pid}\n")
    assert warning(home) is None, "no task is in flight yet"
    write_task("t1")
    said = warning(home)
    assert said is None if expected is None else expected in said
