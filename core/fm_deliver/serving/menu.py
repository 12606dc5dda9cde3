"""The tools and arguments on offer. One that is not shown is refused as well."""

import inspect
import re
from collections.abc import Mapping

import msgspec

from fm_deliver.model.errors import InputError
from fm_deliver.model.reasons import Reason
from fm_deliver.serving.acting import (
    Answer,
    Ask,
    Exit,
    Interrupt,
    Key,
    Launch,
    Name,
    QueueAdd,
    Relaunch,
    Send,
)
from fm_deliver.serving.looking import (
    Events,
    List,
    Peek,
    PeekAtAgent,
    QueueList,
    Reply,
    State,
    Transcript,
    Wait,
)
from fm_deliver.serving.tool import Fields, HostTool, Permissions, Tool, turned_off

_USUAL = (List, State, Peek, Send, Ask, Wait, Events, QueueAdd, QueueList, Reply, Transcript)
_GUARDED = (Key, Answer, Launch, Name, Interrupt, Exit, Relaunch)
TOOLS: dict[str, type[Tool]] = {
    re.sub("(?<=.)(?=[A-Z])", "_", tool.__name__).lower(): tool for tool in (*_USUAL, *_GUARDED)
}


def offered(permissions: Permissions) -> dict[str, type[Tool]]:
    return {name: tool for name, tool in TOOLS.items() if tool.needs in (None, *permissions.powers)}


def description(tool: type[Tool]) -> str:
    return " ".join((inspect.getdoc(tool) or "").split())


def schema(tool: type[Tool], permissions: Permissions) -> Fields:
    whole: Fields = msgspec.json.schema(tool)["$defs"][tool.__name__]
    del whole["title"], whole["description"]
    arguments = whole["properties"]
    for argument in arguments.values():
        if "enum" in argument:
            argument["type"] = "string"
        if argument.get("default") == "":
            del argument["default"]
    if "host" in arguments and permissions.hosts:
        arguments["host"]["enum"] = list(permissions.hosts)
    else:
        arguments.pop("host", None)
    if "command" not in permissions.powers:
        arguments.pop("command", None)
    if "when_busy" in arguments and "force" not in permissions.powers:
        arguments["when_busy"]["enum"].remove("force")
    return whole


def parse(name: str, arguments: Mapping[str, object], permissions: Permissions) -> Tool:
    tool = TOOLS[name]
    if name not in offered(permissions):
        raise turned_off(f"--allow {tool.needs}")
    if tool is Peek and not {"any-pane", "key"} & permissions.powers:
        tool = PeekAtAgent
    try:
        # Models often write null for an argument that they mean to leave out.
        call = msgspec.convert({k: v for k, v in arguments.items() if v is not None}, tool)
    except msgspec.ValidationError as error:
        detail = f"{error}. Nothing was done.".replace("$.", "")
        raise InputError(Reason.BAD_ARGUMENT, detail) from error
    if isinstance(call, HostTool) and call.host:
        permissions.check_host(call.host)
    if isinstance(call, Send) and call.command and "command" not in permissions.powers:
        raise turned_off("--allow command")
    if isinstance(call, Send) and call.when_busy == "force" and "force" not in permissions.powers:
        raise turned_off("--allow force")
    return call
