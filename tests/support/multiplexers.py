"""Every module in tests/multiplexers, as a test's parameter."""

from importlib import import_module

import pytest

from tests.support.needs import ROOT


def every_multiplexer():
    names = sorted(path.stem for path in (ROOT / "tests/multiplexers").glob("[!_.]*.py"))
    modules = {name: import_module(f"tests.multiplexers.{name}") for name in names}
    del modules["running"]
    return [pytest.param(module, id=name, marks=module.MARKS) for name, module in modules.items()]
