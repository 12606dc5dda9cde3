"""An agent's pane, here or on another host, and the one way to hand it a message."""

import time
from collections.abc import Iterator, Sequence
from typing import Any, Self, TypeVar

from msgspec.structs import asdict

from fm_deliver import control, remote, sending, turns
from fm_deliver.model.errors import Error
from fm_deliver.model.reading import Reading, Until
from fm_deliver.model.reasons import PANE_GONE
from fm_deliver.model.receipt import Receipt, WhenBusy, ms_since, receipt_for
from fm_deliver.model.request import Request, new_id, request_for
from fm_deliver.model.result import (
    Interruption,
    LastReply,
    Launched,
    Removal,
    Reply,
    Result,
    TranscriptRow,
)
from fm_deliver.places.find import Far, Place, find
from fm_deliver.places.setup import Setup
from fm_deliver.places.waiting import heeding_signals
from fm_deliver.remote.operations import OPERATIONS, function_of

T = TypeVar("T")
R = TypeVar("R", bound=Receipt)
V = TypeVar("V", bound=Result)
_UNTOUCHED = {
    "reply": "",
    "wait": "",
    "name": "",
    "focus": "",
    "remove": "Nothing was ended or deleted.",
    "queue_pause": "",
    "queue_resume": "",
    "relaunch": "Nothing was stopped or typed.",
}


class Pane:
    """Get one from `attach`, `launch`, `spawn` or `panes`. Several threads may use it."""

    def __init__(self, place: Place, *, owned: bool = False) -> None:
        self._place, self._owned = place, owned
        self.host: str | None = place.host
        """Where the pane is, if not on this machine."""
        self.launched: Launched | None = None
        """How the start ended, if this pane comes from `launch`."""

    @property
    def target(self) -> str:
        """The pane's name, with its backend."""
        return self._place.target

    @property
    def full_target(self) -> str:
        """With its server too, as in an `Event`. It is the same however the pane was named."""
        return self._call("full_target", str)

    def read(self) -> Reading:
        """What the composer holds and what the agent is doing, now."""
        return self._call("read", Reading)

    def peek(self, *, styled: bool = False) -> str:
        """The screen, as plain text unless `styled`."""
        return self._call("peek", str, styled=styled)

    def send(
        self,
        text: str | bytes,
        *,
        wait: float | None = None,
        timeout: float | None = None,
        when_busy: WhenBusy | None = None,
        command: bool = False,
        past_draft: bool = False,
        id: str | None = None,
        durable: bool = False,
        ttl: float | None = None,
        sender: str | None = None,
    ) -> Receipt:
        """Deliver `text` once and prove it, or say why not. A refusal is a receipt too.

        `wait` bounds all waiting before the first write, and `timeout` the echo and the proof,
        each in seconds. A repeated `id` never submits the text a second time.
        With `durable`, what would be deferred is stored for `watch`, for at most `ttl` seconds.
        With `past_draft`, it goes past a draft that stands still, if the agent can keep that whole.
        `sender` adds a first line that says who wrote, and how to reply.
        """
        options: dict[str, Any] = {"wait": wait, "timeout": timeout, "when_busy": when_busy}
        options |= {"command": command, "past_draft": past_draft, "durable": durable, "ttl": ttl}
        return hand_over(
            Receipt, self.target, text, place=self._place, id=id, sender=sender, **options
        )

    def ask(
        self,
        text: str | bytes,
        *,
        wait: float | None = None,
        timeout: float | None = None,
        id: str | None = None,
        dialog: float | None = None,
        sender: str | None = None,
    ) -> Reply:
        """Send `text` to the agent once it is idle, and return the reply to that message.

        `wait` bounds the waiting before the first write, and `timeout` the waiting for the reply.
        A repeated `id` collects the reply without sending again.
        `dialog` is how long a dialog may wait for somebody to answer it, in seconds.
        `sender` adds a first line that says who asks.
        """
        limits: dict[str, Any] = {"wait": wait, "timeout": timeout, "dialog": dialog}
        return hand_over(
            Reply, self.target, text, place=self._place, id=id, sender=sender, **limits
        )

    def reply(self) -> LastReply:
        """What the agent said in its last turn, whoever began that. It comes from the log."""
        return self._verb("reply", LastReply)

    def transcript(self, *, last: int | None = None) -> list[TranscriptRow]:
        """The conversation by the agent's log, oldest first: all of it, or the `last` rows."""
        return self._call("transcript", list[TranscriptRow], last=last)

    def follow_transcript(self, *, last: int | None = None) -> Iterator[TranscriptRow]:
        """As `transcript`, and then each new row until the agent has gone.

        If the agent has yet to begin its log, this waits for that.
        """
        return self._pages_from(self._call("first_page", turns.conversation.Page, last=last))

    def wait(self, until: Until = "idle", *, timeout: float | None = None) -> Result:
        """Block until the agent is in that state, its turn fails, it dies or the time is up."""
        return self._verb("wait", Result, until=until, timeout=timeout)

    def answer(
        self,
        choice: str | Sequence[str] | None = None,
        *,
        yes: bool = False,
        no: bool = False,
        text: str | None = None,
        expect: str | None = None,
        timeout: float | None = None,
    ) -> Result:
        """Answer the open dialog in one way, and see it go.

        `choice` is a label, or several. `yes` approves this once, `no` refuses, and `text` answers
        a question in words. With `expect`, only the dialog that has this id is answered.
        """
        ways = {"yes": yes or None, "no": no or None, "text": text, "expect": expect}
        given = {name: value for name, value in ways.items() if value is not None}
        return self._verb("answer", Result, choice=choice, timeout=timeout, **given)

    def interrupt(
        self,
        *,
        timeout: float | None = None,
        message: str | bytes | None = None,
        id: str | None = None,
    ) -> Interruption:
        """End the running turn, and prove it. A person's draft stays as it is.

        `message` is sent next, ahead of the queue. A repeat with its `id` does neither again.
        """
        return self._verb("interrupt", Interruption, timeout=timeout, message=message, id=id)

    def queue_pause(self) -> Result:
        """Deliver nothing that is stored for this pane, until `queue_resume`."""
        return self._verb("queue_pause", Result)

    def queue_resume(self) -> Result:
        """Let the queue go on. If a turn has failed, the agent is first told to go on with that."""
        return self._verb("queue_resume", Result)

    def exit(self, *, timeout: float | None = None) -> Result:
        """End the agent, and prove that its process has gone. The pane and the work stay."""
        return self._verb("exit", Result, timeout=timeout)

    def relaunch(
        self,
        *,
        resume: bool = False,
        successor: str | None = None,
        model: str | None = None,
        message: str | bytes | None = None,
        id: str | None = None,
        args: Sequence[str] | None = None,
        timeout: float | None = None,
    ) -> Launched:
        """Replace the agent in this pane and directory, with another kind if `successor` is given.

        `resume` goes on with this agent's own conversation. Its model and options stay, unless
        `model`, `args` or `successor` replaces them. The same call finishes one that was cut
        short. A repeat with the `id` of its `message` restarts nothing and sends nothing twice.
        """
        asked = {"resume": resume, "successor": successor, "model": model, "args": args}
        result = self._verb("relaunch", Launched, message=message, id=id, timeout=timeout, **asked)
        if self._place.harness and result.harness and result.activity != "gone":
            self._place.harness = result.harness
        return self._place.after_relaunch(result, model) if isinstance(self._place, Far) else result

    def remove(self, *, force: bool = False, timeout: float | None = None) -> Removal:
        """End the agent, close this pane, and delete the worktree and branch that `launch` made.

        If any work would be lost, nothing is ended, unless `force` gives that work up.
        """
        return self._verb("remove", Removal, force=force, timeout=timeout)

    def name(self, name: str) -> Result:
        """Give the running agent a name to use as a target, in place of any that it has."""
        return self._verb("name", Result, name=name)

    def focus(self) -> Result:
        """Show this pane in its multiplexer, so that a person's keys go to it."""
        return self._verb("focus", Result)

    def key(self, *keys: str) -> None:
        """Press keys such as `Escape` or `C-c`, whatever the screen shows."""
        self._call("key", type(None), keys=keys)

    def close(self) -> None:
        """End an agent that `spawn` started. Any other pane is left as it is."""
        if self._owned and not isinstance(self._place, Far):
            self._owned = False
            self._place.backend.close(self._place.address)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pane) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def __repr__(self) -> str:
        return f"<Pane {self.target}{f' on {self.host}' if self.host else ''}>"

    @property
    def _identity(self) -> tuple[str | None, str]:
        return self.host, self.target if self.host else self.full_target

    def _pages_from(self, page: "turns.conversation.Page") -> Iterator[TranscriptRow]:
        yield from page.rows
        while page.bookmark:
            try:
                page = self._call("next_page", type(page), bookmark=page.bookmark)
            except Error as error:
                if error.reason not in PANE_GONE:
                    raise
                return
            yield from page.rows

    def _call(self, operation: str, returns: type[T], /, **arguments: object) -> T:
        if isinstance(self._place, Far):
            return remote.host.on_pane(self._place, operation, returns, arguments)
        value: T = function_of(OPERATIONS[operation])(self._place, **arguments)
        return value

    def _verb(self, operation: str, kind: type[V], /, **arguments: object) -> V:
        started = time.monotonic()
        try:
            return self._call(operation, kind, **arguments)
        except Error as error:
            untouched = _UNTOUCHED.get(operation, "Nothing was pressed.")
            return kind(
                outcome=error.outcome,
                reason=error.reason,
                target=self.target,
                host=self.host,
                elapsed_ms=ms_since(started),
                detail=f"{error.detail} {untouched * (error.outcome != 'unconfirmed')}".rstrip(),
            )


def attach(
    target: str,
    *,
    harness: str | None = None,
    host: str | None = None,
    setup: Setup | None = None,
) -> Pane:
    """The pane `[BACKEND[@SERVER]:]ADDRESS`, or an agent's name, folder or kind.

    `harness` settles doubt about its agent.
    With `host`, the pane is on that machine, and is reached through ssh.
    """
    place = find(setup or Setup(), target, harness, host)
    if isinstance(place, Far):
        place.target = remote.host.on_pane(place, "locate", str, {})
    return Pane(place)


def send(
    target: str,
    text: str | bytes,
    *,
    wait: float | None = None,
    timeout: float | None = None,
    when_busy: WhenBusy | None = None,
    command: bool = False,
    past_draft: bool = False,
    id: str | None = None,
    durable: bool = False,
    ttl: float | None = None,
    sender: str | None = None,
    harness: str | None = None,
    host: str | None = None,
    setup: Setup | None = None,
) -> Receipt:
    """`attach` and `Pane.send` in one. Here a bad target or config is a receipt as well."""
    options: dict[str, Any] = {"wait": wait, "timeout": timeout, "when_busy": when_busy}
    options |= {"command": command, "durable": durable, "ttl": ttl, "sender": sender}
    options["past_draft"] = past_draft
    return hand_over(
        Receipt, target, text, id=id, harness=harness, host=host, setup=setup, **options
    )


def hand_over(
    kind: type[R],
    target: str,
    text: str | bytes,
    *,
    place: "Place | None" = None,
    id: str | None = None,
    sender: str | None = None,
    harness: str | None = None,
    host: str | None = None,
    setup: Setup | None = None,
    **options: object,
) -> R:
    """A send, or with `Reply` an ask. It raises no `Error`, and a signal waits for its receipt."""
    started, id = time.monotonic(), new_id() if id is None else id
    if place:
        setup, host = place.setup, place.host
    with heeding_signals():
        try:
            setup = setup or Setup()
            request = request_for(text, id, **options)
            try:
                place = place or find(setup, target, harness, host)
            except Error as error:
                request = _signed(kind, request, sender, setup, host)
                receipt = _without_pane(kind, setup, target, request, error, started)
            else:
                receipt = _to_place(kind, place, _signed(kind, request, sender, setup, place.host))
        except Error as error:
            receipt = receipt_for(error, id, target, started, host)
    return receipt if isinstance(receipt, kind) else kind(**asdict(receipt))


def served_send(**fields: Any) -> Receipt:
    return hand_over(Receipt, **fields)


def served_ask(**fields: Any) -> Reply:
    return hand_over(Reply, **fields)


def _signed(
    kind: type[Receipt], request: Request, sender: str | None, setup: Setup, host: str | None
) -> Request:
    if sender is None:
        return request
    return sending.signature.signed(
        request, sender, setup, remote=host is not None, asking=kind is Reply
    )


def _to_place(kind: type[Receipt], place: Place, request: Request) -> Receipt:
    if isinstance(place, Far):
        return remote.host.hand_over(place, "ask" if kind is Reply else "send", kind, request)
    if kind is Reply:
        return control.ask.ask(place, request)
    if request.task:
        return control.queue.add(place, request)
    return sending.send.deliver(place, request)


def _without_pane(
    kind: type[Receipt], setup: Setup, target: str, request: Request, error: Error, started: float
) -> Receipt:
    reply = control.ask.without_pane(setup, target, request, error) if kind is Reply else None
    if reply is not None:
        return reply
    return sending.send.outcome_after(error, setup, target, request, started)
