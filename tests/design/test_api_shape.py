"""The Python API is whole and of one piece, whatever its names are."""

import ast
import inspect
import typing
from pathlib import Path

import msgspec
import pytest

import fm_deliver

PUBLIC = {name: getattr(fm_deliver, name) for name in fm_deliver.__all__}
FUNCTIONS = [each for each in PUBLIC.values() if inspect.isfunction(each)]
RECORDS = [each for each in PUBLIC.values() if isinstance(each, type(msgspec.Struct))]
VERBS = [each for name, each in inspect.getmembers(fm_deliver.Pane, callable) if name[0] != "_"]


def name_of(member):
    return member.__name__


def parameters(function):
    return [(p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()]


def our_classes(hint):
    if getattr(hint, "__module__", "").startswith("fm_deliver") and isinstance(hint, type):
        yield hint
    for part in hint if isinstance(hint, list) else typing.get_args(hint):
        yield from our_classes(part)


@pytest.mark.parametrize("member", [*FUNCTIONS, *VERBS, *RECORDS], ids=name_of)
def test_every_type_that_it_takes_or_gives_is_exported(member):
    hints = typing.get_type_hints(member, localns=PUBLIC)
    hints.pop("layout", None)  # A reading carries it for our own use.
    hidden = [kind for kind in our_classes([*hints.values()]) if kind not in PUBLIC.values()]
    assert not hidden


@pytest.mark.parametrize("record", RECORDS, ids=name_of)
def test_a_record_is_frozen_and_can_gain_fields_in_any_place(record):
    assert record.__struct_config__.frozen
    assert not record.__match_args__


@pytest.mark.parametrize("function", [fm_deliver.send, fm_deliver.broadcast], ids=name_of)
def test_every_way_to_send_takes_the_same_options(function):
    options = parameters(fm_deliver.Pane.send)[2:]
    assert [each for each in parameters(function) if each in options] == options


def test_type_checkers_see_the_names_that_exist():
    tree = ast.parse(Path(fm_deliver.__file__).read_text())
    seen = {node.asname for node in ast.walk(tree) if isinstance(node, ast.alias) and node.asname}
    assert seen == PUBLIC.keys()
