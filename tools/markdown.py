"""Markdown from docstrings, for the generated pages."""

import ast
import inspect
from collections.abc import Iterable, Sequence
from itertools import pairwise


def page(title: str, *parts: str) -> str:
    notice = "<!-- Generated from the source by `make docs`. -->"
    return "\n\n".join(filter(None, (notice, f"# {title}", *parts))) + "\n"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (headings, ["---"] * len(headings), *rows)
    return "\n".join(f"| {' | '.join(map(_cell, line))} |" for line in lines)


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|")


def summary(thing: object) -> str:
    """Its own docstring, never an inherited one."""
    return inspect.cleandoc(thing.__doc__ or "")


def _body(cls: type) -> list[ast.stmt]:
    (definition,) = ast.parse(inspect.getsource(cls)).body
    assert isinstance(definition, ast.ClassDef)
    return definition.body


def attribute_types(cls: type) -> dict[str, str]:
    """As the source spells them, which is the same under every Python."""
    annotated = (node for node in _body(cls) if isinstance(node, ast.AnnAssign))
    return {ast.unparse(node.target): ast.unparse(node.annotation) for node in annotated}


def attribute_docs(cls: type) -> dict[str, str]:
    """The string under each attribute, which Python does not keep at run time."""
    docs = {}
    for owner in reversed(cls.__mro__):
        if not owner.__module__.startswith("fm_deliver"):
            continue
        for pair in pairwise(_body(owner)):
            match pair:
                case (
                    ast.AnnAssign(target=ast.Name(id=name))
                    | ast.Assign(targets=[ast.Name(id=name)]),
                    ast.Expr(value=ast.Constant(value=str(text))),
                ):
                    docs[name] = text
    return docs
