"""A pane on another host."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from fm_deliver.api.hosts.host import Host
from fm_deliver.api.hosts.messages import Message
from fm_deliver.api.pane import Pane
from fm_deliver.model.errors import Error
from fm_deliver.model.reading import Reading, Until
from fm_deliver.model.receipt import Receipt, WhenBusy, ms_since
from fm_deliver.model.result import Interruption, Launched, Reply, Result

if TYPE_CHECKING:
    from fm_deliver.api.setup import Setup

M = TypeVar("M", bound=Receipt)
R = TypeVar("R", bound=Result)


class RemotePane(Pane):
    """Each verb is one request, which `Pane` carries out there. Making one asks nothing."""

    def __init__(
        self, host: str, target: str, harness: str | None = None, setup: "Setup | None" = None
    ) -> None:
        self._host, self._own_setup = Host(host, setup), setup
        self._target, self._harness = target, harness
        self.host, self.launched = host, None

    @property
    def target(self) -> str:
        return self._target

    @property
    def full_target(self) -> str:
        return self._host.call("full_target", str, pane=self._address)

    def locate(self) -> "RemotePane":
        """Check that the pane exists, and call it by its full name from now on."""
        self._target = self._host.call("locate", str, pane=self._address)
        return self

    def read(self) -> Reading:
        return self._host.call("read", Reading, pane=self._address)

    def peek(self, *, styled: bool = False) -> str:
        return self._host.call("peek", str, pane=self._address, styled=styled)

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
        return self._deliver(
            "send",
            Receipt,
            text,
            id,
            wait=wait,
            timeout=timeout,
            when_busy=when_busy,
            command=command,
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
    ) -> Reply:
        return self._deliver("ask", Reply, text, id, wait=wait, timeout=timeout, dialog=dialog)

    def wait(self, until: Until = "idle", *, timeout: float | None = None) -> Result:
        return self._verb("wait", Result, until=until, timeout=timeout)

    def answer(self, choice: str, *, timeout: float | None = None) -> Result:
        return self._verb("answer", Result, choice=choice, timeout=timeout)

    def interrupt(self, *, timeout: float | None = None) -> Interruption:
        return self._verb("interrupt", Interruption, timeout=timeout)

    def exit(self, *, timeout: float | None = None) -> Result:
        return self._verb("exit", Result, timeout=timeout)

    def relaunch(
        self,
        *,
        resume: bool = False,
        successor: str | None = None,
        model: str | None = None,
        message: str | bytes | None = None,
        args: Sequence[str] | None = None,
        timeout: float | None = None,
    ) -> Launched:
        result = self._verb(
            "relaunch",
            Launched,
            resume=resume,
            successor=successor,
            model=model,
            message=message,
            args=args,
            timeout=timeout,
        )
        if self._harness and result.harness and result.activity != "gone":
            self._harness = result.harness
        return self._after_relaunch(result, model)

    def key(self, *keys: str) -> None:
        self._before("key", {})
        self._host.call("key", type(None), pane=self._address, keys=keys)

    def close(self) -> None:
        """The pane is left as it is."""

    def __repr__(self) -> str:
        return f"<Pane {self.target} on {self.host}>"

    @property
    def _address(self) -> dict[str, str | None]:
        return {"target": self._target, "harness": self._harness}

    def _before(self, operation: str, arguments: dict[str, Any]) -> None:
        """Where a subclass may refuse a request that may write."""

    def _after_relaunch(self, result: Launched, model: str | None) -> Launched:
        """Where a subclass may take note of the new agent."""
        return result

    def _deliver(
        self, operation: str, kind: type[M], text: str | bytes, id: str | None, **options: object
    ) -> M:
        message = Message(self._host.name, self._target, id, self._own_setup)
        try:
            self._before(operation, options)
        except Error as error:
            return message.ended_by(error, kind)
        return message.deliver(operation, kind, text, harness=self._harness, **options)

    def _verb(self, operation: str, kind: type[R], **arguments: object) -> R:
        started = time.monotonic()
        try:
            self._before(operation, arguments)
            return self._host.call(operation, kind, pane=self._address, **arguments)
        except Error as error:
            return kind(
                outcome=error.outcome,
                reason=error.reason,
                target=self._target,
                host=self.host,
                elapsed_ms=ms_since(started),
                detail=error.detail,
            )


def launch(host: str, setup: "Setup | None", **options: object) -> Pane:
    launched = Host(host, setup).call("launch", Launched, **options)
    pane = RemotePane(host, launched.target, setup=setup)
    pane.launched = launched
    return pane
