"""One agent in a pane of any multiplexer, seen and typed at through its backend."""

from contextlib import ExitStack
from types import ModuleType
from typing import Any, Self

import fm_deliver
from fm_deliver.places.setup import Setup
from tests.live.lab.agent import Agent
from tests.live.lab.home import Home
from tests.live.lab.session import START_TIMEOUT, Lab


class LabElsewhere(Lab):
    """While it is open, this process has the environment of the agent's user."""

    def __init__(self, name: str, multiplexer: ModuleType) -> None:
        super().__init__(name)
        self._multiplexer = multiplexer

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self.home = home = stack.enter_context(Home())
            self.agent = agent = stack.enter_context(Agent(self.name, home))
            self.model = agent.model
            running = stack.enter_context(self._multiplexer.serve(home.run_dir, dict(home.env)))
            stack.enter_context(home.as_user(**running.env))
            self.backend = Setup().registry.backend(running.backend, running.server)
            self.pane = self.backend.open(
                agent.argv, cwd=str(agent.cwd), env=agent.env, size=self.size
            )
            stack.callback(self.backend.close, self.pane)
            self.target = running.target(self.pane)
            self._attached = fm_deliver.attach(self.target)
            self.wait_for(agent.recipe.ready, START_TIMEOUT)
            self._cleanup = stack.pop_all()
        return self

    def send(self, text: str, **options: Any) -> Any:
        return self._attached.send(text, **options)

    def screen(self, ansi: bool = False) -> str:
        return self._attached.peek(styled=ansi)

    def keys(self, *names: str) -> None:
        self._attached.key(*names)

    def type(self, text: str) -> None:
        self.keys(*text)

    def paste(self, text: str) -> None:
        def is_taken() -> bool:
            try:
                self.backend.paste(self.pane, text, self.backend.capture(self.pane))
            except fm_deliver.BackendError as error:
                # A backend may refuse while the agent redraws, and then nothing has gone in.
                if error.reason != "write_refused" or error.maybe_written:
                    raise
                return False
            return True

        self.wait(is_taken, "the pane to take a paste")

    def read(self) -> Any:
        return self._attached.read()
