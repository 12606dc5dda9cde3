"""All that a plugin imports. docs/reference/plugin-api.md is the guide."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fm_deliver.model.backend import Backend as Backend
    from fm_deliver.model.backend import BackendSpec as BackendSpec
    from fm_deliver.model.backend import Checked as Checked
    from fm_deliver.model.backend import PaneInfo as PaneInfo
    from fm_deliver.model.backend import Program as Program
    from fm_deliver.model.capture import Capture as Capture
    from fm_deliver.model.capture import Process as Process
    from fm_deliver.model.errors import BackendError as BackendError
    from fm_deliver.model.errors import Error as Error
    from fm_deliver.model.extensions import Alias as Alias
    from fm_deliver.model.extensions import Duty as Duty
    from fm_deliver.model.extensions import Operation as Operation
    from fm_deliver.model.extensions import Started as Started
    from fm_deliver.model.keys import bracketed as bracketed
    from fm_deliver.model.keys import key_bytes as key_bytes
    from fm_deliver.model.reading import Cause as Cause
    from fm_deliver.model.reasons import Reason as Reason
    from fm_deliver.model.session_log import AgentStatus as AgentStatus
    from fm_deliver.model.session_log import LogEvent as LogEvent
    from fm_deliver.model.session_log import RunningAgent as RunningAgent
    from fm_deliver.model.session_log import SessionLog as SessionLog
    from fm_deliver.model.session_log import ToolCall as ToolCall
    from fm_deliver.model.session_log import Usage as Usage
    from fm_deliver.plugin import process_table as process_table
    from fm_deliver.plugin.files import state_folder as state_folder
    from fm_deliver.plugin.hooks import API_VERSION as API_VERSION
    from fm_deliver.plugin.hooks import hookimpl as hookimpl
    from fm_deliver.plugin.json_lines import JsonLinesLog as JsonLinesLog
    from fm_deliver.plugin.json_lines import Neighbours as Neighbours
    from fm_deliver.plugin.json_lines import Record as Record
    from fm_deliver.plugin.pane_processes import PaneProcesses as PaneProcesses
    from fm_deliver.plugin.process_table import daemons_with as daemons_with
    from fm_deliver.plugin.process_table import terminal_of as terminal_of
    from fm_deliver.plugin.processes import foreground_of as foreground_of
    from fm_deliver.plugin.processes import leader_changed as leader_changed
    from fm_deliver.plugin.processes import start_of as start_of
    from fm_deliver.plugin.programs import check_launch as check_launch
    from fm_deliver.plugin.programs import run_program as run_program
    from fm_deliver.plugin.sockets import JsonSocket as JsonSocket
    from fm_deliver.screen.terminal import Terminal as Terminal

_HOMES = {
    "API_VERSION": "plugin.hooks",
    "Alias": "model.extensions",
    "Backend": "model.backend",
    "BackendError": "model.errors",
    "BackendSpec": "model.backend",
    "Capture": "model.capture",
    "Cause": "model.reading",
    "Checked": "model.backend",
    "Duty": "model.extensions",
    "Error": "model.errors",
    "JsonLinesLog": "plugin.json_lines",
    "JsonSocket": "plugin.sockets",
    "LogEvent": "model.session_log",
    "Neighbours": "plugin.json_lines",
    "Operation": "model.extensions",
    "PaneInfo": "model.backend",
    "PaneProcesses": "plugin.pane_processes",
    "Process": "model.capture",
    "Program": "model.backend",
    "Reason": "model.reasons",
    "Record": "plugin.json_lines",
    "RunningAgent": "model.session_log",
    "SessionLog": "model.session_log",
    "Started": "model.extensions",
    "AgentStatus": "model.session_log",
    "Terminal": "screen.terminal",
    "ToolCall": "model.session_log",
    "Usage": "model.session_log",
    "bracketed": "model.keys",
    "check_launch": "plugin.programs",
    "daemons_with": "plugin.process_table",
    "foreground_of": "plugin.processes",
    "hookimpl": "plugin.hooks",
    "key_bytes": "model.keys",
    "leader_changed": "plugin.processes",
    "run_program": "plugin.programs",
    "start_of": "plugin.processes",
    "state_folder": "plugin.files",
    "terminal_of": "plugin.process_table",
}

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        # Every command loads this package, and none needs all of it.
        if name == "process_table":
            return import_module(f"{__name__}.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"fm_deliver.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
