"""Say something to a coding agent in a terminal pane, and know that it arrived."""

# This file imports nothing: it runs before the command line can keep Ctrl-C quiet.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from fm_deliver.api.captures import Recording as Recording
    from fm_deliver.api.captures import classify as classify
    from fm_deliver.api.captures import record as record
    from fm_deliver.api.doctor import Copy as Copy
    from fm_deliver.api.doctor import Finding as Finding
    from fm_deliver.api.doctor import doctor as doctor
    from fm_deliver.api.launch import launch as launch
    from fm_deliver.api.launch import spawn as spawn
    from fm_deliver.api.naming import name as name
    from fm_deliver.api.pane import Pane as Pane
    from fm_deliver.api.pane import attach as attach
    from fm_deliver.api.pane import send as send
    from fm_deliver.api.queue import queue_add as queue_add
    from fm_deliver.api.queue import queue_list as queue_list
    from fm_deliver.api.queue import queue_move as queue_move
    from fm_deliver.api.queue import queue_pause as queue_pause
    from fm_deliver.api.queue import queue_resume as queue_resume
    from fm_deliver.api.receipts import Moment as Moment
    from fm_deliver.api.receipts import cancel as cancel
    from fm_deliver.api.receipts import log as log
    from fm_deliver.api.receipts import resolve as resolve
    from fm_deliver.api.receipts import stored_counts as stored_counts
    from fm_deliver.api.receipts import stored_text as stored_text
    from fm_deliver.api.remove import remove as remove
    from fm_deliver.crew.decisions import Decision as Decision
    from fm_deliver.crew.decisions import decisions as decisions
    from fm_deliver.fleet.attention import Counts as Counts
    from fm_deliver.fleet.attention import focus_next as focus_next
    from fm_deliver.fleet.broadcast import BroadcastInterrupted as BroadcastInterrupted
    from fm_deliver.fleet.broadcast import ask as ask
    from fm_deliver.fleet.broadcast import broadcast as broadcast
    from fm_deliver.fleet.events import acknowledge as acknowledge
    from fm_deliver.fleet.events import events as events
    from fm_deliver.fleet.events import follow_events as follow_events
    from fm_deliver.fleet.listing import overview as overview
    from fm_deliver.fleet.listing import panes as panes
    from fm_deliver.fleet.rows import AgentRow as AgentRow
    from fm_deliver.fleet.rows import HeldUp as HeldUp
    from fm_deliver.fleet.rows import Overview as Overview
    from fm_deliver.fleet.rows import StrandedMessages as StrandedMessages
    from fm_deliver.fleet.rows import UnreachableHost as UnreachableHost
    from fm_deliver.fleet.rows import UnreadableBackend as UnreadableBackend
    from fm_deliver.fleet.waiting import wait as wait
    from fm_deliver.fleet.watch import watch as watch
    from fm_deliver.fleet.when import when as when
    from fm_deliver.model.errors import BackendError as BackendError
    from fm_deliver.model.errors import ConfigError as ConfigError
    from fm_deliver.model.errors import Error as Error
    from fm_deliver.model.errors import InputError as InputError
    from fm_deliver.model.errors import JournalError as JournalError
    from fm_deliver.model.errors import PluginError as PluginError
    from fm_deliver.model.event import Event as Event
    from fm_deliver.model.reading import Activity as Activity
    from fm_deliver.model.reading import Cause as Cause
    from fm_deliver.model.reading import Composer as Composer
    from fm_deliver.model.reading import Dialog as Dialog
    from fm_deliver.model.reading import LastTurn as LastTurn
    from fm_deliver.model.reading import Reading as Reading
    from fm_deliver.model.reading import Source as Source
    from fm_deliver.model.reading import Until as Until
    from fm_deliver.model.reasons import Reason as Reason
    from fm_deliver.model.receipt import Outcome as Outcome
    from fm_deliver.model.receipt import Receipt as Receipt
    from fm_deliver.model.receipt import WhenBusy as WhenBusy
    from fm_deliver.model.result import Cancellation as Cancellation
    from fm_deliver.model.result import Firing as Firing
    from fm_deliver.model.result import Interruption as Interruption
    from fm_deliver.model.result import LastReply as LastReply
    from fm_deliver.model.result import Launched as Launched
    from fm_deliver.model.result import QueueFate as QueueFate
    from fm_deliver.model.result import QueueItem as QueueItem
    from fm_deliver.model.result import Removal as Removal
    from fm_deliver.model.result import Reply as Reply
    from fm_deliver.model.result import Result as Result
    from fm_deliver.model.result import TranscriptRow as TranscriptRow
    from fm_deliver.model.result import Waited as Waited
    from fm_deliver.places.setup import Setup as Setup

_HOMES = {
    "Activity": "model.reading",
    "AgentRow": "fleet.rows",
    "BackendError": "model.errors",
    "BroadcastInterrupted": "fleet.broadcast",
    "Cancellation": "model.result",
    "Cause": "model.reading",
    "Composer": "model.reading",
    "ConfigError": "model.errors",
    "Copy": "api.doctor",
    "Counts": "fleet.attention",
    "Decision": "crew.decisions",
    "Dialog": "model.reading",
    "Error": "model.errors",
    "Event": "model.event",
    "Finding": "api.doctor",
    "Firing": "model.result",
    "HeldUp": "fleet.rows",
    "InputError": "model.errors",
    "Interruption": "model.result",
    "JournalError": "model.errors",
    "LastReply": "model.result",
    "Waited": "model.result",
    "LastTurn": "model.reading",
    "Launched": "model.result",
    "Moment": "api.receipts",
    "Outcome": "model.receipt",
    "Overview": "fleet.rows",
    "Pane": "api.pane",
    "PluginError": "model.errors",
    "QueueFate": "model.result",
    "QueueItem": "model.result",
    "Reading": "model.reading",
    "Reason": "model.reasons",
    "Receipt": "model.receipt",
    "Recording": "api.captures",
    "Removal": "model.result",
    "Reply": "model.result",
    "Result": "model.result",
    "Setup": "places.setup",
    "Source": "model.reading",
    "StrandedMessages": "fleet.rows",
    "TranscriptRow": "model.result",
    "UnreachableHost": "fleet.rows",
    "UnreadableBackend": "fleet.rows",
    "Until": "model.reading",
    "WhenBusy": "model.receipt",
    "acknowledge": "fleet.events",
    "ask": "fleet.broadcast",
    "attach": "api.pane",
    "broadcast": "fleet.broadcast",
    "cancel": "api.receipts",
    "classify": "api.captures",
    "decisions": "crew.decisions",
    "doctor": "api.doctor",
    "events": "fleet.events",
    "focus_next": "fleet.attention",
    "follow_events": "fleet.events",
    "launch": "api.launch",
    "log": "api.receipts",
    "name": "api.naming",
    "overview": "fleet.listing",
    "panes": "fleet.listing",
    "queue_add": "api.queue",
    "queue_list": "api.queue",
    "queue_move": "api.queue",
    "queue_pause": "api.queue",
    "queue_resume": "api.queue",
    "record": "api.captures",
    "remove": "api.remove",
    "resolve": "api.receipts",
    "send": "api.pane",
    "spawn": "api.launch",
    "stored_counts": "api.receipts",
    "stored_text": "api.receipts",
    "wait": "fleet.waiting",
    "watch": "fleet.watch",
    "when": "fleet.when",
}

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(__import__(f"{__name__}.{_HOMES[name]}", fromlist=[name]), name)

    def __dir__() -> list[str]:
        return __all__
