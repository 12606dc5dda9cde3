"""All that a plugin imports. docs/plugin-api.md is the guide."""

from typing import TYPE_CHECKING

from fm_deliver.model.alias import Alias, Started
from fm_deliver.model.backend import Backend, BackendSpec, Checked, PaneInfo, Program
from fm_deliver.model.capture import Capture, Process
from fm_deliver.model.duty import Duty
from fm_deliver.model.errors import BackendError, Error
from fm_deliver.model.keys import key_bytes
from fm_deliver.model.operation import Operation
from fm_deliver.model.reasons import Reason
from fm_deliver.model.session_log import LogEvent, RunningAgent, SessionLog
from fm_deliver.plugin.hooks import API_VERSION, hookimpl
from fm_deliver.plugin.json_lines import JsonLinesLog, Neighbours, Record
from fm_deliver.plugin.processes import foreground_of, leader_changed
from fm_deliver.plugin.programs import check_launch, run_program
from fm_deliver.plugin.sockets import JsonSocket

if TYPE_CHECKING:
    from fm_deliver.screen.terminal import Terminal

__all__ = [
    "API_VERSION",
    "Alias",
    "Backend",
    "BackendError",
    "BackendSpec",
    "Capture",
    "Checked",
    "Duty",
    "Error",
    "JsonLinesLog",
    "JsonSocket",
    "LogEvent",
    "Neighbours",
    "Operation",
    "PaneInfo",
    "Process",
    "Program",
    "Reason",
    "Record",
    "RunningAgent",
    "SessionLog",
    "Started",
    "Terminal",
    "check_launch",
    "foreground_of",
    "hookimpl",
    "key_bytes",
    "leader_changed",
    "run_program",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        # pyte takes longer to import than a whole send, and few backends need it.
        if name == "Terminal":
            from fm_deliver.screen.terminal import Terminal

            return Terminal
        raise AttributeError(name)
