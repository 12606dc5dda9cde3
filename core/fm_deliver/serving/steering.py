"""The tools that are absent unless a person turns them on."""

from typing import Annotated, ClassVar

from msgspec import Meta

from fm_deliver.api.launching import launch
from fm_deliver.api.setup import Setup
from fm_deliver.serving.permissions import Power
from fm_deliver.serving.tool import Fields, HostTool, PaneTool, done, fields_of


class SteeringTool(PaneTool, frozen=True, kw_only=True):
    needs: ClassVar[Power | None] = "lifecycle"
    destructive = True
    on_cancel = "finish"


class Key(SteeringTool, frozen=True, kw_only=True):
    """Press keys in another agent's pane, whatever its screen shows. Nothing is checked."""

    needs = "key"

    keys: Annotated[list[str], Meta(min_length=1, description="Such as Enter, Down, C-c or y.")]

    def run(self, setup: Setup) -> Fields:
        pane = self.other_pane(setup)
        pane.key(*self.keys)
        return done(target=pane.target, host=pane.host, keys=self.keys)


class Answer(SteeringTool, frozen=True, kw_only=True):
    """Choose an option of another agent's open dialog. This can approve what it asked to do."""

    needs = "answer"

    choice: Annotated[str, Meta(description="A label that `state` lists, or its start.")]

    def run(self, setup: Setup) -> Fields:
        return fields_of(self.other_pane(setup).answer(self.choice))


class Interrupt(SteeringTool, frozen=True, kw_only=True):
    """End another agent's running turn."""

    def run(self, setup: Setup) -> Fields:
        return fields_of(self.other_pane(setup).interrupt())


class Exit(SteeringTool, frozen=True, kw_only=True):
    """End another agent. Its pane and its work stay."""

    def run(self, setup: Setup) -> Fields:
        return fields_of(self.other_pane(setup).exit())


class Relaunch(SteeringTool, frozen=True, kw_only=True):
    """Start another agent afresh, in the same pane and directory."""

    resume: Annotated[bool, Meta(description="Go on with its conversation.")] = False

    def run(self, setup: Setup) -> Fields:
        return fields_of(self.other_pane(setup).relaunch(resume=self.resume))


class Launch(HostTool, frozen=True, kw_only=True):
    """Start an agent in a new pane, and get its target."""

    needs = "lifecycle"
    on_cancel = "finish"

    harness: Annotated[str, Meta(description="The kind of agent, as `list` names it.")]
    name: Annotated[str, Meta(description="A name to use as its target.")] = ""
    cwd: Annotated[str, Meta(description="The directory to start in.")] = ""

    def run(self, setup: Setup) -> Fields:
        name, cwd, host = self.name or None, self.cwd or None, self.host or None
        return fields_of(launch(self.harness, name=name, cwd=cwd, host=host, setup=setup).launched)
