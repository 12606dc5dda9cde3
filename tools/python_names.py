"""Renders the reference page of the Python API."""

import inspect
from collections.abc import Callable
from typing import Any, Literal, get_args, get_origin

import msgspec

import fm_deliver
from fm_deliver import aio
from tools.markdown import attribute_docs, attribute_types, page, summary, table


def render() -> str:
    public = {name: getattr(fm_deliver, name) for name in fm_deliver.__all__}
    classes = {name: thing for name, thing in public.items() if inspect.isclass(thing)}
    methods = inspect.getmembers(fm_deliver.Pane, inspect.isfunction)
    return page(
        "Python names",
        "[Python](../python.md) shows these in use. Each is imported from `fm_deliver`.",
        "## Functions",
        *(_call(name, thing) for name, thing in public.items() if inspect.isfunction(thing)),
        "## Pane",
        summary(fm_deliver.Pane),
        table(("Property", "Means"), _properties(fm_deliver.Pane)),
        *(_call(f"pane.{name}", method) for name, method in methods if name[0] != "_"),
        "## aio",
        "`fm_deliver.aio` has the functions above, and a `Pane` with the same methods. They take "
        "the same arguments. See [With asyncio](../python.md#with-asyncio).",
        table(("Use with", "Calls"), _asynchronous()),
        "## Setup",
        summary(fm_deliver.Setup),
        "## Records",
        *(_record(cls) for cls in classes.values() if issubclass(cls, msgspec.Struct)),
        "## Choices",
        table(
            ("Type", "Values"),
            (
                (f"`{name}`", ", ".join(f"`{value}`" for value in get_args(thing)))
                for name, thing in public.items()
                if get_origin(thing) is Literal
            ),
        ),
        "`Reason` is an enumeration of the [reason codes](codes.md#reasons).",
        "## Exceptions",
        table(
            ("Class", "Base", "Means"),
            (
                (f"`{name}`", f"`{cls.__bases__[0].__name__}`", summary(cls))
                for name, cls in classes.items()
                if issubclass(cls, BaseException)
            ),
        ),
    )


def _call(name: str, function: Callable[..., Any]) -> str:
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return f"### {name}\n\n`{name}{inspect.Signature(parameters)}`\n\n{summary(function)}".strip()


def _asynchronous() -> list[tuple[str, str]]:
    calls = [
        (f"`{prefix}{name}`", call)
        for prefix, owner in (("aio.", aio), ("pane.", aio.Pane))
        for name, call in inspect.getmembers(owner)
        if name[0] != "_"
    ]
    kinds = {"`await`": inspect.iscoroutinefunction, "`async for`": inspect.isasyncgenfunction}
    return [
        (use, ", ".join(name for name, call in calls if fits(call))) for use, fits in kinds.items()
    ]


def _properties(cls: type) -> list[tuple[str, str]]:
    return [
        (f"`{name}`", summary(member))
        for name, member in vars(cls).items()
        if isinstance(member, property) and name[0] != "_"
    ]


def _record(cls: type[msgspec.Struct]) -> str:
    docs, (base,) = attribute_docs(cls), cls.__bases__
    rows = [(f"`{n}`", f"`{kind}`", docs.get(n, "")) for n, kind in attribute_types(cls).items()]
    rows += [(name, "property", note) for name, note in _properties(cls)]
    inherits = "" if base is msgspec.Struct else f"It has every field of `{base.__name__}`, and:"
    parts = (f"### {cls.__name__}", summary(cls), inherits, table(("Field", "Type", "Note"), rows))
    return "\n\n".join(filter(None, parts))
