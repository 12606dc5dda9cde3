import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.command import EXECUTABLE

# Permissions bind root only once it has given up its capabilities.
UNPRIVILEGED = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.getuid() == 0 else []


@pytest.mark.parametrize(
    ("variable", "folder", "command", "reason"),
    [
        ("XDG_CONFIG_HOME", "fm-deliver", "log", "bad_config"),
        ("XDG_CONFIG_HOME", "fm-deliver/harnesses", "plugins", "bad_config"),
        ("XDG_STATE_HOME", "fm-deliver", "log", "journal_unusable"),
    ],
)
def test_an_unreadable_folder_is_named(variable, folder, command, reason):
    path = Path(os.environ[variable], folder)
    path.mkdir(mode=0, parents=True)
    argv = [*UNPRIVILEGED, EXECUTABLE, command, "--json"]
    done = subprocess.run(argv, capture_output=True, text=True, timeout=120)
    path.chmod(0o700)
    assert "Traceback" not in done.stderr
    failure = json.loads(done.stdout)
    assert (done.returncode, failure["reason"]) == (1, reason)
    assert str(path) in failure["detail"]
    assert "Permission denied" in failure["detail"]
