"""An agent's pane, from Python."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from fm_deliver.model.errors import InputError
from fm_deliver.model.keys import parse_key
from fm_deliver.model.reading import Reading, Until
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import Receipt, WhenBusy

if TYPE_CHECKING:
    from fm_deliver.api.hosts.aliased import AliasedPane
    from fm_deliver.api.setup import Setup
    from fm_deliver.delivery.endpoint import Endpoint
    from fm_deliver.model.result import Interruption, Launched, Reply, Result


class Pane:
    """Get one from `attach`, `launch`, `spawn` or `panes`. Several threads may use it."""

    def __init__(
        self, setup: "Setup", endpoint: "Endpoint", *, asked: str | None = None, owned: bool = False
    ) -> None:
        self._setup, self._endpoint, self._owned = setup, endpoint, owned
        self._asked = asked or endpoint.target
        self.host: str | None = None
        """Where the pane is, if not on this machine."""
        self.launched: Launched | None = None
        """How the start ended, if this pane comes from `launch`."""

    @property
    def target(self) -> str:
        """The pane's name, with its backend."""
        return self._endpoint.target

    @property
    def full_target(self) -> str:
        """With its server too, as in an `Event`. It is the same however the pane was named."""
        return self._endpoint.key

    def read(self) -> Reading:
        """What the composer holds and what the agent is doing, now."""
        from fm_deliver.delivery import turn

        return turn.read(self._endpoint, self._setup.state)

    def peek(self, *, styled: bool = False) -> str:
        """The screen, as plain text unless `styled`."""
        from fm_deliver.screen.grid import Grid

        capture = self._endpoint.backend.capture(self._endpoint.address)
        return (capture.screen if styled else "\n".join(Grid(capture).rows)).rstrip("\n")

    def send(
        self,
        text: str | bytes,
        *,
        wait: float | None = None,
        timeout: float | None = None,
        when_busy: WhenBusy | None = None,
        command: bool = False,
        id: str | None = None,
        durable: bool = False,
        ttl: float | None = None,
        sender: str | None = None,
    ) -> Receipt:
        """Deliver `text` once and prove it, or say why not. A refusal is a receipt too.

        `wait` bounds all waiting before the first write, and `timeout` the echo and the proof,
        each in seconds. A repeated `id` never submits the text a second time.
        With `durable`, what would be deferred is stored for `watch`, for at most `ttl` seconds.
        `sender` adds a first line that says who wrote, and how to reply.
        """
        from fm_deliver.api.sending import send

        return send(
            self._setup,
            self._endpoint,
            text,
            asked=self._asked,
            wait=wait,
            timeout=timeout,
            when_busy=when_busy,
            command=command,
            id=id,
            durable=durable,
            ttl=ttl,
            sender=sender,
        )

    def ask(
        self,
        text: str | bytes,
        *,
        wait: float | None = None,
        timeout: float | None = None,
        id: str | None = None,
        dialog: float | None = None,
    ) -> "Reply":
        """Send `text` to the agent once it is idle, and return the reply to that message.

        `wait` bounds the waiting before the first write, and `timeout` the waiting for the reply.
        A repeated `id` collects the reply without sending again.
        `dialog` is how long a dialog may wait for somebody to answer it, in seconds.
        """
        from fm_deliver.api.conversation import ask

        return ask(
            self._setup,
            self._endpoint,
            text,
            asked=self._asked,
            wait=wait,
            timeout=timeout,
            id=id,
            dialog=dialog,
        )

    def wait(self, until: Until = "idle", *, timeout: float | None = None) -> "Result":
        """Block until the agent is in that state, its turn fails, it dies or the time is up."""
        from fm_deliver.api.conversation import wait

        return wait(self._setup, self._endpoint, until, timeout=timeout)

    def answer(self, choice: str, *, timeout: float | None = None) -> "Result":
        """Choose the open dialog's option by its label, and see the dialog go."""
        from fm_deliver.api.steering import answer

        return answer(self._setup, self._endpoint, choice, timeout=timeout)

    def interrupt(self, *, timeout: float | None = None) -> "Interruption":
        """End the running turn, and prove it. A person's draft stays as it is."""
        from fm_deliver.api.steering import interrupt

        return interrupt(self._setup, self._endpoint, timeout=timeout)

    def exit(self, *, timeout: float | None = None) -> "Result":
        """End the agent, and prove that its process has gone. The pane and the work stay."""
        from fm_deliver.api.steering import exit

        return exit(self._setup, self._endpoint, timeout=timeout)

    def relaunch(
        self,
        *,
        resume: bool = False,
        successor: str | None = None,
        model: str | None = None,
        message: str | bytes | None = None,
        args: Sequence[str] | None = None,
        timeout: float | None = None,
    ) -> "Launched":
        """Replace the agent in this pane and directory, with another kind if `successor` is given.

        `resume` goes on with this agent's own conversation. Its model and options stay, unless
        `model`, `args` or `successor` replaces them. The same call finishes one that was cut
        short.
        """
        from fm_deliver.api.relaunching import relaunch

        return relaunch(
            self._setup,
            self._endpoint,
            resume=resume,
            successor=successor,
            model=model,
            message=message,
            args=args,
            timeout=timeout,
        )

    def key(self, *keys: str) -> None:
        """Press keys such as `Escape` or `C-c`, whatever the screen shows."""
        parsed = [parse_key(key) for key in keys]
        backend, address = self._endpoint.backend, self._endpoint.address
        capture = backend.capture(address)
        self._endpoint.before_write()
        backend.press(address, parsed, capture)

    def close(self) -> None:
        """End an agent that `spawn` started. Any other pane is left as it is."""
        if self._owned:
            self._owned = False
            self._endpoint.backend.close(self._endpoint.address)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pane) and self._place == other._place

    def __hash__(self) -> int:
        return hash(self._place)

    @property
    def _place(self) -> tuple[str | None, str]:
        return self.host, self.target if self.host else self.full_target

    def __repr__(self) -> str:
        return f"<Pane {self.target}>"


def attach(
    target: str,
    *,
    harness: str | None = None,
    host: str | None = None,
    setup: "Setup | None" = None,
) -> Pane:
    """The pane `[BACKEND[@SERVER]:]ADDRESS`, or a name. `harness` settles doubt about its agent.

    With `host`, the pane is on that machine, and is reached through ssh.
    """
    if host is not None:
        from fm_deliver.api.hosts.pane import RemotePane

        return RemotePane(host, target, harness, setup).locate()
    from fm_deliver.api.setup import Setup
    from fm_deliver.api.targets import locate

    setup = setup or Setup()
    if far := far_pane(setup, target, harness):
        return far.locate()
    return Pane(setup, locate(setup, target, harness), asked=target)


def far_pane(setup: "Setup", word: str, harness: str | None = None) -> "AliasedPane | None":
    """The pane on another host that a plugin knows as `word`. That host is not asked."""
    from fm_deliver.api import aliases

    if not isinstance(word, str):
        raise InputError(
            Reason.BAD_TARGET, f"{word!r} is no target. Give a pane or a name, as a string."
        )
    found = aliases.find(setup.registry, word)
    if found is None or found.alias.host is None:
        return None
    from fm_deliver.api.hosts.aliased import AliasedPane

    return AliasedPane(setup, found, found.alias.host, harness)
