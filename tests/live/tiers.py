"""Which agents a case runs on in CI. On the others it is a soak test."""

import pytest

from tests.live.lab import AGENTS


def in_ci(*quick, argument="name"):
    cases = [pytest.param(name, marks=() if name in quick else pytest.mark.soak) for name in AGENTS]
    return pytest.mark.parametrize(argument, cases)
