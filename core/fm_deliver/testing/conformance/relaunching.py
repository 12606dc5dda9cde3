"""Replacing an agent: a backend may be unable to, but must never end one and start none."""

import json
import shlex
import sys
from typing import cast

from fm_deliver.api.pane import Pane
from fm_deliver.model.backend import Backend, BackendSpec
from fm_deliver.model.reasons import Reason
from fm_deliver.model.target import Target
from fm_deliver.places.endpoint import Endpoint
from fm_deliver.places.setup import Setup
from fm_deliver.testing.conformance.bench import Bench, Fixtures

_AGENT = [sys.executable, "-m", "fm_deliver.testing.practice"]


def _setup_for(bench: Bench) -> Setup:
    """It can launch the practice agent, and knows the backend whether or not that is installed."""
    rules = bench.folder / "config/harnesses/practice.toml"
    rules.parent.mkdir(parents=True)
    rules.write_text(f"[launch]\ncommand = {json.dumps(_AGENT)}\n")
    setup, kind = (
        Setup(config=bench.folder / "config", state=bench.folder / "s"),
        type(bench.backend),
    )
    cast(dict[str, BackendSpec], setup.registry.backends)["candidate"] = BackendSpec(
        name="candidate",
        load=f"{kind.__module__}:{kind.__name__}",
        restarts=kind.restart is not Backend.restart,
    )
    return setup


class Relaunching(Fixtures):
    def test_a_relaunch_is_finished_or_refused_before_the_agent_is_stopped(
        self, bench: Bench
    ) -> None:
        script = f"{shlex.join(_AGENT)}; PS1='$ ' exec /bin/sh -i"
        address = bench.open(["/bin/sh", "-m", "-c", script], bench.folder)
        target = Target(backend="candidate", address=address)
        endpoint = Endpoint(_setup_for(bench), target, bench.backend, None)
        pane = Pane(endpoint)
        bench.until(lambda: pane.read().composer == "empty", "the practice agent's input box")
        before = endpoint.look().occupant
        result = pane.relaunch(args=(), timeout=self.patience)
        assert result.ok or result.reason is Reason.UNSUPPORTED, result.detail
        assert (endpoint.look().occupant != before) == result.ok
        assert pane.send("hello", wait=self.patience, timeout=self.patience).outcome == "delivered"
