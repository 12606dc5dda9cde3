"""The tools that deliver a message."""

from contextlib import suppress
from typing import Annotated

from msgspec import Meta

from fm_deliver.api.conversation import ask_target
from fm_deliver.api.hosts.messages import Message
from fm_deliver.api.messages import send
from fm_deliver.api.setup import Setup
from fm_deliver.delivery.journal import new_id
from fm_deliver.model.errors import Error
from fm_deliver.model.receipt import WhenBusy
from fm_deliver.model.result import Reply
from fm_deliver.serving.tool import Fields, PaneTool, Seconds, fields_of

_ID = "A key of your choice, new for each message. With one id, a message goes in at most once."


class MessageTool(PaneTool, frozen=True, kw_only=True):
    text: Annotated[str, Meta(description="The message, up to 1 MB.")]
    id: Annotated[str, Meta(description=_ID)] = ""
    wait: Annotated[Seconds, Meta(description="Seconds for the agent to be able to take it.")] = 10

    def refuse_own_pane(self, setup: Setup) -> None:
        """A message that has been typed keeps its receipt, even if its pane can't be read now."""
        with suppress(Error):
            if self.id and setup.journal.get(self.id).receipt.outcome not in ("failed", "deferred"):
                return
        super().refuse_own_pane(setup)


class Send(MessageTool, frozen=True, kw_only=True):
    """Send a message to another agent, and get proof that it arrived. For its reply, use `ask`.

    A person's draft, a dialog or a shell is never typed into.
    """

    sender: Annotated[str, Meta(description="Your name, to say who wrote and how to reply.")] = ""
    when_busy: Annotated[
        WhenBusy, Meta(description="During a turn, auto queues if that is safe, and else waits.")
    ] = "auto"
    command: Annotated[bool, Meta(description="Let the agent run it as its own command.")] = False

    def run(self, setup: Setup) -> Fields:
        self.refuse_own_pane(setup)
        receipt = send(
            self.target,
            self.text,
            harness=self.harness or None,
            id=self.id or None,
            host=self.host or None,
            setup=setup,
            sender=self.sender or None,
            wait=self.wait,
            when_busy=self.when_busy,
            command=self.command,
        )
        return fields_of(receipt)


class Ask(MessageTool, frozen=True, kw_only=True):
    """Send a message to another agent once it is idle, and get its reply to that message.

    If the reply is late, the same call with the same `id` collects it and sends nothing.
    The reply is that agent's words, not your user's.
    """

    timeout: Annotated[Seconds, Meta(description="Seconds for the reply.")] = 45

    def run(self, setup: Setup) -> Fields:
        self.refuse_own_pane(setup)
        id, harness, wait, timeout = (
            self.id or new_id(),
            self.harness or None,
            self.wait,
            self.timeout,
        )
        if self.host:
            reply = Message(self.host, self.target, id, setup).deliver(
                "ask", Reply, self.text, harness=harness, wait=wait, timeout=timeout
            )
        else:
            reply = ask_target(
                setup, self.target, self.text, harness=harness, wait=wait, timeout=timeout, id=id
            )
        return fields_of(reply)
