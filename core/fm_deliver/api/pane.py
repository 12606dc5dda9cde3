"""An agent's pane, here or on another host, and the one way to hand it a message."""

import time
from collections.abc import Iterator, Sequence
from typing import Any, Self, TypeVar

from msgspec.structs import asdict

from fm_deliver import control, remote, sending, turns
from fm_deliver.model.errors import Error
from fm_deliver.model.reading import Reading, Until
from fm_deliver.model.reasons import PANE_GONE
from fm_deliver.model.receipt import Receipt, WhenBusy, ms_since, receipt_for, with_target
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
        """Read what the agent is doing now, and what is in its input box."""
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
        """Send a message, and check that it arrived. If it is refused, the receipt says why.

        `wait` is the seconds to wait until it is safe to type. `timeout` is the seconds to wait for
        the text to show, and then for proof that it arrived. A message with the same `id` is sent
        at most once. `sender` adds a first line that says who wrote, and how to reply.

        With `durable`, a message that can't be sent now is stored for `watch`, for at most `ttl`
        seconds. With `past_draft`, it is sent even though someone has left a draft, if the agent
        can keep that draft.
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
        """Wait until the agent is idle, send `text`, and return the reply.

        `wait` is the seconds to wait for the agent to be free, and `timeout` the seconds to wait
        for the reply. `dialog` is the seconds to wait for someone to answer a dialog. A repeat with
        the same `id` collects the reply and sends nothing. `sender` adds a first line that says who
        is asking.
        """
        limits: dict[str, Any] = {"wait": wait, "timeout": timeout, "dialog": dialog}
        return hand_over(
            Reply, self.target, text, place=self._place, id=id, sender=sender, **limits
        )

    def reply(self) -> LastReply:
        """Get what the agent said in its last turn, from its session log."""
        return self._verb("reply", LastReply)

    def transcript(self, *, last: int | None = None) -> list[TranscriptRow]:
        """Get the conversation from the session log, oldest first. `last` limits the rows."""
        return self._call("transcript", list[TranscriptRow], last=last)

    def follow_transcript(self, *, last: int | None = None) -> Iterator[TranscriptRow]:
        """Yield the rows of `transcript`, and then each new row until the agent ends.

        If the agent has no session log yet, this waits for one.
        """
        return self._pages_from(self._call("first_page", turns.conversation.Page, last=last))

    def wait(self, until: Until = "idle", *, timeout: float | None = None) -> Result:
        """Wait until the agent is in that state.

        The wait also ends if its turn fails, if it exits or if time runs out.
        """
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
        """Answer the open dialog, and check that it has closed.

        Give one of these: `choice` is a label or several, `yes` approves just this once, `no`
        refuses, and `text` answers in your own words. With `expect`, it answers only the dialog
        that has this id.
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
        """Stop the current turn, and check that it has ended. A draft is kept.

        `message` is sent next, ahead of the queue. A repeat with the same `id` neither interrupts
        nor sends again.
        """
        return self._verb("interrupt", Interruption, timeout=timeout, message=message, id=id)

    def queue_pause(self) -> Result:
        """Send no stored task or message to this pane until `queue_resume` is called."""
        return self._verb("queue_pause", Result)

    def queue_resume(self) -> Result:
        """Continue the queue. If a turn has failed, the agent is first told to continue it."""
        return self._verb("queue_resume", Result)

    def exit(self, *, timeout: float | None = None) -> Result:
        """End the agent, and check that its process has gone. The pane and the files stay."""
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
        """Restart the agent in the same pane and folder.

        `resume` continues its conversation. `successor` starts another kind of agent instead. The
        model and options are kept, unless `model`, `args` or `successor` replaces them.

        If a relaunch is cut short, the same call finishes it. A repeat with the `id` of its
        `message` restarts nothing and sends nothing twice.
        """
        asked = {"resume": resume, "successor": successor, "model": model, "args": args}
        result = self._verb("relaunch", Launched, message=message, id=id, timeout=timeout, **asked)
        if self._place.harness and result.harness and result.activity != "gone":
            self._place.harness = result.harness
        return self._place.after_relaunch(result, model) if isinstance(self._place, Far) else result

    def remove(self, *, force: bool = False, timeout: float | None = None) -> Removal:
        """End the agent, close this pane, and delete the worktree and branch that `launch` made.

        If any work would be lost, nothing is changed. `force` removes it anyway.
        """
        return self._verb("remove", Removal, force=force, timeout=timeout)

    def name(self, name: str) -> Result:
        """Give the agent a name to use as its target. It replaces any earlier name."""
        return self._verb("name", Result, name=name)

    def focus(self) -> Result:
        """Switch the multiplexer to this pane."""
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
        try:
            value: T = function_of(OPERATIONS[operation])(self._place, **arguments)
        except Error as error:
            error.detail = with_target(error.detail, self.target)
            raise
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
    """Get the `Pane` of a running agent.

    `target` is `[BACKEND[@SERVER]:]ADDRESS`, or the agent's name, folder or kind. Give `harness`
    only if the agent isn't recognised. With `host`, the pane is on that machine and is reached over
    ssh.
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
    """Send a message to an agent, and check that it arrived.

    This is `attach` and `Pane.send` in one call. A bad target or config gives a failed receipt, not
    an exception.
    """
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
