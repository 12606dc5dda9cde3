"""Say something to a coding agent in a terminal pane, and know that it arrived."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fm_deliver.api.backlog import HeldUp as HeldUp
    from fm_deliver.api.captures import classify as classify
    from fm_deliver.api.checkup import Finding as Finding
    from fm_deliver.api.checkup import doctor as doctor
    from fm_deliver.api.copies import Copy as Copy
    from fm_deliver.api.launching import launch as launch
    from fm_deliver.api.listing import panes as panes
    from fm_deliver.api.messages import log as log
    from fm_deliver.api.messages import resolve as resolve
    from fm_deliver.api.messages import send as send
    from fm_deliver.api.moments import Moment as Moment
    from fm_deliver.api.overview import overview as overview
    from fm_deliver.api.pane import Pane as Pane
    from fm_deliver.api.pane import attach as attach
    from fm_deliver.api.recording import Recording as Recording
    from fm_deliver.api.recording import record as record
    from fm_deliver.api.rows import AgentRow as AgentRow
    from fm_deliver.api.rows import Overview as Overview
    from fm_deliver.api.rows import StrandedMessages as StrandedMessages
    from fm_deliver.api.rows import UnreachableHost as UnreachableHost
    from fm_deliver.api.rows import UnreadableBackend as UnreadableBackend
    from fm_deliver.api.setup import Setup as Setup
    from fm_deliver.api.spawning import spawn as spawn
    from fm_deliver.api.stored import Cancellation as Cancellation
    from fm_deliver.api.stored import cancel as cancel
    from fm_deliver.api.stored import stored_counts as stored_counts
    from fm_deliver.api.stored import stored_text as stored_text
    from fm_deliver.crew.decisions import Decision as Decision
    from fm_deliver.crew.decisions import decisions as decisions
    from fm_deliver.fleet.broadcast import BroadcastInterrupted as BroadcastInterrupted
    from fm_deliver.fleet.broadcast import broadcast as broadcast
    from fm_deliver.fleet.events import acknowledge as acknowledge
    from fm_deliver.fleet.events import events as events
    from fm_deliver.fleet.events import follow_events as follow_events
    from fm_deliver.fleet.watching import watch as watch
    from fm_deliver.fleet.when import when as when
    from fm_deliver.model.errors import BackendError as BackendError
    from fm_deliver.model.errors import ConfigError as ConfigError
    from fm_deliver.model.errors import Error as Error
    from fm_deliver.model.errors import InputError as InputError
    from fm_deliver.model.errors import JournalError as JournalError
    from fm_deliver.model.errors import PluginError as PluginError
    from fm_deliver.model.event import Event as Event
    from fm_deliver.model.firing import Firing as Firing
    from fm_deliver.model.reading import Activity as Activity
    from fm_deliver.model.reading import Composer as Composer
    from fm_deliver.model.reading import Dialog as Dialog
    from fm_deliver.model.reading import Reading as Reading
    from fm_deliver.model.reading import Source as Source
    from fm_deliver.model.reading import Until as Until
    from fm_deliver.model.reasons import Reason as Reason
    from fm_deliver.model.receipt import Outcome as Outcome
    from fm_deliver.model.receipt import Receipt as Receipt
    from fm_deliver.model.receipt import WhenBusy as WhenBusy
    from fm_deliver.model.result import Interruption as Interruption
    from fm_deliver.model.result import Launched as Launched
    from fm_deliver.model.result import QueueFate as QueueFate
    from fm_deliver.model.result import Reply as Reply
    from fm_deliver.model.result import Result as Result

_HOMES = {
    "Activity": "model.reading",
    "AgentRow": "api.rows",
    "BackendError": "model.errors",
    "BroadcastInterrupted": "fleet.broadcast",
    "Cancellation": "api.stored",
    "Composer": "model.reading",
    "ConfigError": "model.errors",
    "Copy": "api.copies",
    "Decision": "crew.decisions",
    "Dialog": "model.reading",
    "Error": "model.errors",
    "Event": "model.event",
    "Finding": "api.checkup",
    "Firing": "model.firing",
    "HeldUp": "api.backlog",
    "InputError": "model.errors",
    "Interruption": "model.result",
    "JournalError": "model.errors",
    "Launched": "model.result",
    "Moment": "api.moments",
    "Outcome": "model.receipt",
    "Overview": "api.rows",
    "Pane": "api.pane",
    "PluginError": "model.errors",
    "QueueFate": "model.result",
    "Reading": "model.reading",
    "Reason": "model.reasons",
    "Receipt": "model.receipt",
    "Recording": "api.recording",
    "Reply": "model.result",
    "Result": "model.result",
    "Setup": "api.setup",
    "Source": "model.reading",
    "StrandedMessages": "api.rows",
    "UnreachableHost": "api.rows",
    "UnreadableBackend": "api.rows",
    "Until": "model.reading",
    "WhenBusy": "model.receipt",
    "acknowledge": "fleet.events",
    "attach": "api.pane",
    "broadcast": "fleet.broadcast",
    "cancel": "api.stored",
    "classify": "api.captures",
    "decisions": "crew.decisions",
    "doctor": "api.checkup",
    "events": "fleet.events",
    "follow_events": "fleet.events",
    "launch": "api.launching",
    "log": "api.messages",
    "overview": "api.overview",
    "panes": "api.listing",
    "record": "api.recording",
    "resolve": "api.messages",
    "send": "api.messages",
    "spawn": "api.spawning",
    "stored_counts": "api.stored",
    "stored_text": "api.stored",
    "watch": "fleet.watching",
    "when": "fleet.when",
}

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
