from pathlib import Path

import pytest

from tests.live.lab.isolation import require_isolation

HERE = Path(__file__).parent


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(HERE):
            item.add_marker(pytest.mark.live)


def pytest_runtest_setup():
    require_isolation()
