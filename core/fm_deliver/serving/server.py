"""The MCP server, over stdio. While it serves, the SDK points stray output at stderr."""

import asyncio
import json
import os
import signal
import threading
import time
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future
from importlib.metadata import version
from typing import Any, TypeVar

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from fm_deliver.model.errors import Error
from fm_deliver.model.hints import with_hint
from fm_deliver.model.reasons import Reason
from fm_deliver.places.waiting import CALLED_OFF
from fm_deliver.serving import menu
from fm_deliver.serving.tool import Fields, HostTool, OnCancel, Permissions, Tool
from fm_deliver.turns.caller import CALL_META

T = TypeVar("T")
_MOST_AT_ONCE = 100
_PROGRESS_SECONDS = 2
_BY_OUTCOME = {
    "done": "Nothing more is needed.",
    "delivered": "Don't send it again. `wait` tells you when the agent has finished.",
    "queued": "Don't send it again. The agent takes it up after its current step.",
    "stored": "Don't send it again. It is delivered once the agent can take it.",
    "failed": "The same call would fail again. Fix what `detail` names, or tell your user.",
    "deferred": "Make the same call again later.",
    "unconfirmed": "It may have taken effect. Look with `state` or `peek` before anything else.",
}
_PERSON_NEEDED = (Reason.DIALOG, Reason.DRAFT)
_INSTRUCTIONS = (
    "Talk to other coding agents that run in terminal panes. Start with `list`. Every result has "
    "an `outcome`, and `next` says what to do. Give each message an `id` of your own: a call "
    "that was cut short can then be repeated, and the message is still delivered at most once."
)
_TROUBLE = ("failed", "deferred", "unconfirmed")
_ENDING_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)


class Calls:
    def __init__(self) -> None:
        self._places = asyncio.Semaphore(_MOST_AT_ONCE)
        self._changed = threading.Condition()
        self._running: set[threading.Event] = set()

    async def run(self, work: Callable[[], T], on_cancel: OnCancel) -> T:
        cancelled, ended = threading.Event(), Future[T]()

        def in_thread() -> None:
            if on_cancel == "call off":
                CALLED_OFF.set(cancelled)
            try:
                if ended.set_running_or_notify_cancel():
                    ended.set_result(work())
            except Exception as error:
                ended.set_exception(error)
            finally:
                with self._changed:
                    self._running.discard(cancelled)
                    self._changed.notify_all()

        async with self._places:
            with self._changed:
                # Not a pool's thread, which the interpreter would wait for as it exits.
                threading.Thread(target=in_thread, daemon=True).start()
                if on_cancel != "leave":
                    self._running.add(cancelled)
            try:
                return await asyncio.wrap_future(ended)
            finally:
                cancelled.set()

    def close(self) -> None:
        """Cancel every call, and wait for those that are writing to a pane."""
        with self._changed:
            for cancelled in self._running:
                cancelled.set()
            self._changed.wait_for(lambda: not self._running)


def next_step(tool: str, result: Fields) -> str:
    outcome, reason = result["outcome"], result["reason"]
    if reason == Reason.REPLIED:
        return _BY_OUTCOME["done"]
    if outcome == "unconfirmed" and "id" in result:
        if tool == "ask" and reason in (Reason.NO_REPLY, Reason.TURN_FAILED, Reason.AGENT_GONE):
            return "No reply came. Read `detail`, and check with `peek` before you ask again."
        return (
            f"Don't send it as a new message. Call `{tool}` again with the same target and text "
            f"and the id {result['id']}: it is delivered at most once."
        )
    if outcome == "deferred" and reason in _PERSON_NEEDED:
        return "`state` shows what is in the way. Tell your user, or call again once it has gone."
    return _BY_OUTCOME[outcome]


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

    def run(call: Tool, meta: Mapping[str, object]) -> Fields:
        CALL_META.set(meta)
        return call.run(permissions.setup())

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if params.name not in menu.TOOLS:
            names = ", ".join(menu.offered(permissions))
            raise MCPError(types.INVALID_PARAMS, f"There is no such tool. Use one of: {names}.")
        try:
            call = menu.parse(params.name, params.arguments or {}, permissions)
            # Another host sees a request through without us.
            far = isinstance(call, HostTool) and call.host
            work = calls.run(
                lambda: run(call, params.meta or {}), "leave" if far else call.on_cancel
            )
            fields = await _with_progress(work, context, params.name)
        except Error as error:
            fields = {"outcome": error.outcome, "reason": error.reason, "detail": error.detail}
        step = fields.get("next") or next_step(params.name, fields)
        arguments = menu.schema(menu.TOOLS[params.name], permissions)["properties"]
        offered = {name: f"`{name}`" for name in arguments}
        step = with_hint(step, fields["outcome"], fields["reason"], offered)
        return _result({**fields, "next": step})

    return Server(
        "fm-deliver",
        version=version("fm-deliver"),
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def _with_progress(work: Awaitable[T], context: ServerRequestContext[Any], tool: str) -> T:
    """Many clients give up on a call that stays silent. The SDK tells only those that asked."""
    started = time.monotonic()

    async def report() -> None:
        while True:
            await asyncio.sleep(_PROGRESS_SECONDS)
            seconds = int(time.monotonic() - started)
            message = f"`{tool}` is still at work, after {seconds} s."
            await context.session.report_progress(seconds, message=message)

    reporter = asyncio.create_task(report())
    try:
        return await work
    finally:
        reporter.cancel()


def _result(fields: Fields) -> types.CallToolResult:
    # A directory's name need not be UTF-8, and the SDK can write nothing else.
    text = json.dumps(fields, ensure_ascii=False).encode(errors="replace").decode()
    return types.CallToolResult(
        content=[types.TextContent(type="text", text=text)],
        structured_content=json.loads(text),
        is_error=fields["outcome"] in _TROUBLE,
    )
