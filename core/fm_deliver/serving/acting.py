"""The tools that write to a pane. All but `send` and `ask` are absent unless turned on."""

from contextlib import suppress
from typing import Annotated, ClassVar

from msgspec import Meta

from fm_deliver.api.launch import launch
from fm_deliver.api.pane import hand_over, send
from fm_deliver.api.queue import queue_add
from fm_deliver.fleet.broadcast import ask
from fm_deliver.model.errors import Error
from fm_deliver.model.receipt import WhenBusy
from fm_deliver.model.request import new_id
from fm_deliver.model.result import Reply
from fm_deliver.places.setup import Setup
from fm_deliver.serving.tool import (
    Fields,
    HostTool,
    Others,
    PaneTool,
    Power,
    Seconds,
    done,
    fields_of,
    several,
)

_ID = "Choose a new one for each message. Retrying with the same id never sends it twice."


class MessageTool(PaneTool, frozen=True, kw_only=True):
    text: Annotated[str, Meta(description="The message, up to 1 MB.")]
    id: Annotated[str, Meta(description=_ID)] = ""
    wait: Annotated[Seconds, Meta(description="Seconds to wait until it is safe to type.")] = 10

    def refuse_own_pane(self, setup: Setup) -> None:
        """A message that has been typed keeps its receipt, even if its pane can't be read now."""
        with suppress(Error):
            if self.id and setup.journal.get(self.id).receipt.outcome not in ("failed", "deferred"):
                return
        super().refuse_own_pane(setup)


class Send(MessageTool, frozen=True, kw_only=True):
    """Send a message to another agent, and check that it arrived. To get its reply, use `ask`.

    It never types over a person's draft, into a dialog or into a shell.
    """

    sender: Annotated[str, Meta(description="Your name, so that the agent can reply.")] = ""
    when_busy: Annotated[
        WhenBusy, Meta(description="If the agent is working: auto queues when safe, or waits.")
    ] = "auto"
    command: Annotated[bool, Meta(description="Run it as one of the agent's commands.")] = False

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
    """Ask another agent something, and get its reply. It waits until that agent is idle.

    If time runs out, call again with the same `id`. That collects the reply and sends nothing. The
    reply is that agent's words, not your user's.
    """

    timeout: Annotated[Seconds, Meta(description="Seconds to wait for the reply.")] = 45
    sender: Annotated[str, Meta(description="Your name, to sign the question.")] = ""
    others: Others = ()

    def run(self, setup: Setup) -> Fields:
        if self.others:
            id = self.id or new_id()
            replies = ask(
                self.text,
                to=self.with_others(self.others, setup),
                harness=self.harness or None,
                id=id,
                host=self.host or None,
                setup=setup,
                wait=self.wait,
                timeout=self.timeout,
                sender=self.sender or None,
            )
            return several(
                replies, f"For the rest, call again with the id {id}: none is asked twice."
            )
        self.refuse_own_pane(setup)
        reply = hand_over(
            Reply,
            self.target,
            self.text,
            harness=self.harness or None,
            id=self.id or None,
            host=self.host or None,
            setup=setup,
            wait=self.wait,
            timeout=self.timeout,
            sender=self.sender or None,
        )
        return fields_of(reply)


class QueueAdd(PaneTool, frozen=True, kw_only=True):
    """Add a task to another agent's queue. It is sent when the earlier tasks are finished."""

    text: Annotated[str, Meta(description="The task, up to 1 MB.")]
    id: Annotated[str, Meta(description=_ID)] = ""
    sender: Annotated[str, Meta(description="Your name, so that the agent can reply.")] = ""
    first: Annotated[bool, Meta(description="Put it at the front of the queue.")] = False

    def run(self, setup: Setup) -> Fields:
        self.refuse_own_pane(setup)
        receipt = queue_add(
            self.target,
            self.text,
            harness=self.harness or None,
            id=self.id or None,
            host=self.host or None,
            setup=setup,
            sender=self.sender or None,
            first=self.first,
        )
        return fields_of(receipt)


class SteeringTool(PaneTool, frozen=True, kw_only=True):
    needs: ClassVar[Power | None] = "lifecycle"
    destructive = True
    on_cancel = "finish"


class Key(SteeringTool, frozen=True, kw_only=True):
    """Press keys in another agent's pane, with no safety checks. Look with `peek` first."""

    needs = "key"

    keys: Annotated[list[str], Meta(min_length=1, description="Such as Enter, Down, C-c or y.")]

    def run(self, setup: Setup) -> Fields:
        pane = self.other_pane(setup)
        pane.key(*self.keys)
        return done(target=pane.target, host=pane.host, keys=self.keys)


class Answer(SteeringTool, frozen=True, kw_only=True):
    """Answer another agent's open dialog. This can approve what it asked to do.

    First call `state`, and read the dialog's `subject`. Then give one of `choice`, `yes`, `no` and
    `text`.
    """

    needs = "answer"

    expect: Annotated[str, Meta(description="The dialog's `id`, as `state` gave it.")]
    choice: Annotated[
        str | list[str], Meta(description="A choice's label from `state`, or a list of labels.")
    ] = ""
    yes: Annotated[bool, Meta(description="Approve, just this once.")] = False
    no: Annotated[bool, Meta(description="Refuse.")] = False
    text: Annotated[str, Meta(description="Answer a question in your own words.")] = ""

    def run(self, setup: Setup) -> Fields:
        pane, choice, text = self.other_pane(setup), self.choice or None, self.text or None
        return fields_of(
            pane.answer(choice, yes=self.yes, no=self.no, text=text, expect=self.expect)
        )


class Interrupt(SteeringTool, frozen=True, kw_only=True):
    """Stop another agent's current turn."""

    def run(self, setup: Setup) -> Fields:
        return fields_of(self.other_pane(setup).interrupt())


class Exit(SteeringTool, frozen=True, kw_only=True):
    """End another agent. Its pane stays open, and its files are kept."""

    def run(self, setup: Setup) -> Fields:
        return fields_of(self.other_pane(setup).exit())


class Relaunch(SteeringTool, frozen=True, kw_only=True):
    """Restart another agent in the same pane and folder."""

    resume: Annotated[bool, Meta(description="Continue its conversation.")] = False

    def run(self, setup: Setup) -> Fields:
        return fields_of(self.other_pane(setup).relaunch(resume=self.resume))


class Name(PaneTool, frozen=True, kw_only=True):
    """Give a running agent a name to use as its target. It replaces any earlier name."""

    needs = "lifecycle"

    name: Annotated[str, Meta(description="A letter, then up to 63 letters, digits, _ - or dots.")]

    def run(self, setup: Setup) -> Fields:
        return fields_of(self.pane(setup).name(self.name))


class Launch(HostTool, frozen=True, kw_only=True):
    """Start an agent in a new pane, and get its target."""

    needs = "lifecycle"
    on_cancel = "finish"

    harness: Annotated[str, Meta(description="The kind of agent, as `list` names it.")]
    name: Annotated[str, Meta(description="A name to use as its target.")] = ""
    cwd: Annotated[str, Meta(description="The folder to start in.")] = ""

    def run(self, setup: Setup) -> Fields:
        name, cwd, host = self.name or None, self.cwd or None, self.host or None
        return fields_of(launch(self.harness, name=name, cwd=cwd, host=host, setup=setup).launched)
