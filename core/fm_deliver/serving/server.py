"""The MCP server, over stdio. While it serves, the SDK points stray output at stderr."""

import asyncio
import json
import os
import signal
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from fm_deliver.api.setup import Setup
from fm_deliver.model.errors import Error
from fm_deliver.serving import menu
from fm_deliver.serving.advice import next_step
from fm_deliver.serving.calls import Calls
from fm_deliver.serving.permissions import Permissions
from fm_deliver.serving.tool import Fields, HostTool

_INSTRUCTIONS = (
    "Talk to other coding agents that run in terminal panes. Start with `list`. Every result has "
    "an `outcome`, and `next` says what to do. Give each message an `id` of your own: a call that "
    "was cut short can then be repeated, and the message still goes in at most once."
)
_TROUBLE = ("failed", "deferred", "unconfirmed")
_ENDING_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)


def serve(permissions: Permissions) -> None:
    """Serve until stdin closes or a signal comes, then finish what is being typed."""
    try:
        asyncio.run(_serve(permissions))
    except* BrokenPipeError:
        pass  # The client has left.


async def _serve(permissions: Permissions) -> None:
    calls = Calls()

    def end(number: int) -> None:
        calls.close()
        # Returning would leave us waiting for the thread that reads stdin.
        signal.signal(number, signal.SIG_DFL)
        os.kill(os.getpid(), number)

    for number in _ENDING_SIGNALS:
        asyncio.get_running_loop().add_signal_handler(number, end, number)
    server = _server(permissions, calls)
    async with stdio_server() as (reading, writing):
        try:
            await server.run(reading, writing, server.create_initialization_options())
        finally:
            calls.close()


def _server(permissions: Permissions, calls: Calls) -> Server[Any]:
    async def list_tools(
        context: ServerRequestContext[Any], params: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        tools = [
            types.Tool(
                name=name,
                description=menu.description(tool),
                input_schema=menu.schema(tool, permissions),
                annotations=types.ToolAnnotations(
                    read_only_hint=tool.read_only, destructive_hint=tool.destructive
                ),
            )
            for name, tool in menu.offered(permissions).items()
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            call = menu.parse(params.name, params.arguments or {}, permissions)
            # Another host sees a request through without us.
            far = isinstance(call, HostTool) and call.host
            fields = await calls.run(lambda: call.run(Setup()), "leave" if far else call.on_cancel)
        except Error as error:
            fields = {"outcome": error.outcome, "reason": error.reason, "detail": error.detail}
        return _result({**fields, "next": fields.get("next") or next_step(params.name, fields)})

    return Server(
        "fm-deliver",
        version=version("fm-deliver"),
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _result(fields: Fields) -> types.CallToolResult:
    # A directory's name need not be UTF-8, and the SDK can write nothing else.
    text = json.dumps(fields, ensure_ascii=False).encode(errors="replace").decode()
    return types.CallToolResult(
        content=[types.TextContent(type="text", text=text)],
        structured_content=json.loads(text),
        is_error=fields["outcome"] in _TROUBLE,
    )
