"""What the product offers today, as subjects and facts. Each function is a snapshot file."""

import inspect
import re
import tomllib
import typing
from importlib import import_module

import click
import msgspec

from fm_deliver import aio
from fm_deliver.cli import fm_send
from fm_deliver.cli.root import root
from fm_deliver.model.config import Config
from fm_deliver.model.harness import Harness
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import EXIT_CODES
from fm_deliver.places.setup import Setup
from fm_deliver.plugin import hooks as hook_specs
from fm_deliver.serving import menu
from fm_deliver.serving.tool import Permissions, Power
from tests.promised import mcp_tour, python_names
from tests.promised.python_names import alternatives, default_of
from tests.promised.tour import toured
from tests.support.needs import ROOT


def python():
    subjects = {}
    for name in ("fm_deliver", "fm_deliver.plugin", "fm_deliver.testing", "fm_deliver.crew"):
        module = import_module(name)
        names = getattr(module, "__all__", ["send"])
        subjects |= python_names.of_module(module, [name for name in names if name != "Reason"])
        subjects |= {f"{name}.Reason": []} if "Reason" in names else {}
    # Only our own code makes a Pane, and `layout` is ours unless its record has a public name.
    internal = ("fm_deliver.Pane(", "fm_deliver.Reading.layout", "fm_deliver.Setup.")
    subjects = {name: facts for name, facts in subjects.items() if not name.startswith(internal)}
    return subjects | python_names.returned_records(subjects) | _asynchronous()


def _asynchronous():
    """Their arguments and results are those of the usual calls."""
    kinds = {"awaited": inspect.iscoroutinefunction, "iterated": inspect.isasyncgenfunction}
    return {
        f"{path}.{name}()": [use]
        for path, owner in (("fm_deliver.aio", aio), ("fm_deliver.aio.Pane", aio.Pane))
        for use, fits in kinds.items()
        for name, _ in inspect.getmembers(owner, fits)
        if name[0] != "_" or name.endswith("__")
    }


def commands():
    context = click.Context(root, **root.context_settings)
    subjects = {"programs": list(project()["scripts"])}
    subjects |= _flags("fm-deliver", root) | _flags("fm-send", fm_send.command)
    for name in root.list_commands(context):
        command = root.get_command(context, name)
        subjects |= _flags(f"fm-deliver {name}", command)
        for word, inner in getattr(command, "commands", {}).items():
            subjects |= _flags(f"fm-deliver {name} {word}", inner)
    # fm-send parses these itself, because its text may look like flags.
    usage = " ".join(parameter.metavar or "" for parameter in fm_send.command.params)
    subjects["fm-send"] += re.findall(r"--[\w-]+", usage)
    return subjects


def json():
    with toured() as tour:
        tour.broadcast_and_watch()
        tour.meet_trouble()
        return tour.fields


def codes():
    subjects = {f"outcome {name}": [f"exit {code}"] for name, code in EXIT_CODES.items()}
    return subjects | {f"reason {code}": [f"Reason.{code.name}"] for code in Reason}


def events():
    """The code has no list of kinds, so they come from the manual. tests/events provokes them."""
    page = (ROOT / "docs/reference/events.md").read_text(encoding="utf-8")
    table = page.partition("| `kind` |")[2].partition("\n\n")[0]
    subjects = {}
    for row in table.splitlines()[2:]:
        _, kinds, *_, data, _ = row.split("|")
        keys = re.findall(r"`(\w+)`", data.partition(":")[0])
        subjects |= dict.fromkeys(re.findall(r"`(\w+)`", kinds), keys)
    return subjects


def mcp():
    everything = Permissions(frozenset(typing.get_args(Power)), ("far",))
    subjects = {"--allow": list(typing.get_args(Power))}
    for name, tool in menu.offered(everything).items():
        schema = menu.schema(tool, everything)
        subjects[name] = [f"needs {argument}" for argument in schema.get("required", ())]
        subjects[name] += [f"needs --allow {tool.needs}"] if tool.needs else []
        for field in msgspec.structs.fields(tool):
            if field.encode_name in schema["properties"]:
                facts = alternatives(field.type) + default_of(field.default)
                subjects[f"{name}({field.encode_name})"] = facts
    return subjects


def mcp_results():
    return mcp_tour.results()


def plugins():
    registry = Setup().registry
    subjects = {"backends": sorted(registry.backends), "harnesses": sorted(registry.harnesses)}
    subjects["entry points in fm_deliver"] = sorted(project()["entry-points"]["fm_deliver"])
    for name, hook in inspect.getmembers(hook_specs, lambda each: hasattr(each, "fm_deliver_spec")):
        subjects |= python_names.of_call(f"hook {name}", hook, needs=False)
    return subjects


def config():
    return _keys("config", Config)


def harness():
    # The file's own name stands in for the one key that the record needs.
    subjects = _keys("harness", Harness)
    subjects["harness"].remove("needs name")
    return subjects


PARTS = {
    part.__name__: part
    for part in (python, commands, json, codes, events, mcp, mcp_results, plugins, config, harness)
}


def project():
    return tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def _flags(name, command):
    subjects = {name: []}
    for place, parameter in enumerate(command.params, 1):
        words = [*parameter.opts, *parameter.secondary_opts]
        if isinstance(parameter, click.Argument):
            words = [
                f"argument {sum(isinstance(p, click.Argument) for p in command.params[:place])}"
            ]
        choices = list(map(repr, getattr(parameter.type, "choices", ())))
        is_flag = getattr(parameter, "is_flag", False)
        facts = ["switch"] if is_flag else choices or ["takes a value"]
        facts += ["many"] * (parameter.multiple or parameter.nargs == -1)
        if not is_flag and parameter.default is not None:
            facts += default_of(parameter.default)
        subjects |= {f"{name} {word}": facts for word in words}
        subjects[name] += [f"needs {words[0]}"] * parameter.required
    return subjects


def _keys(name, table):
    fields = msgspec.structs.fields(table)
    subjects = {name: [f"needs {field.encode_name}" for field in fields if field.required]}
    for field in fields:
        key = f"{name}.{field.encode_name}"
        inner = _table_in(field.type)
        many = typing.get_origin(field.type) in (dict, tuple)
        if inner is not field.type:
            kinds = alternatives(field.type)
            kinds = [kind.replace(inner.__name__, "table") for kind in kinds] if inner else kinds
            subjects[key] = kinds + default_of(field.default)
        if inner:
            own = subjects.get(key, [])
            subjects |= _keys(f"{key}.*" if many else key, inner)
            subjects[key] = list(dict.fromkeys(own + subjects[key]))
    return subjects


def _table_in(kind):
    if inspect.isclass(kind) and issubclass(kind, msgspec.Struct):
        return kind
    return next(filter(None, map(_table_in, typing.get_args(kind))), None)
