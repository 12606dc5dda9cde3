"""The words that every other package shares."""

from collections.abc import Callable
from importlib import import_module


def lazy_modules(package: str, **homes: str) -> Callable[[str], object]:
    """A package's `__getattr__`, so that `package.module` loads when it is first used.

    Starting takes longer than sending, so a command loads only the packages that it comes to.
    `homes` has the module of each other name that the package offers.
    """

    def load(name: str) -> object:
        if name in homes:
            return getattr(import_module(f"{package}.{homes[name]}"), name)
        try:
            return import_module(f"{package}.{name}")
        except ModuleNotFoundError as error:
            if error.name != f"{package}.{name}":
                raise
            raise AttributeError(f"module {package!r} has no attribute {name!r}") from None

    return load
