"""Renders docs/support.md from the built-in plugins' own data."""

from pathlib import Path

from fm_deliver.model.backend import CHECKS, Checked
from fm_deliver.plugin.installed import built_in_plugins
from fm_deliver.plugin.registry import Registry
from tools.markdown import table

PAGE = Path(__file__).parents[1] / "docs/support.md"

_TEMPLATE = """\
<!-- Generated from the plugins' own data by `make docs`. -->

# Backends and harnesses

The versions are those that a plugin was checked on, or written for if it is not verified.
`fm-deliver doctor` compares them with yours. You can add a
[backend](writing-a-backend.md) or a [harness](mending-a-harness.md#a-new-agent) of your own.

## Backends

{backends}

## Harnesses

{harnesses}
"""


def render() -> str:
    registry = Registry(built_in_plugins())
    backends = [(f"`{n}`", *_checked(spec.checked)) for n, spec in registry.backends.items()]
    harnesses = [(f"`{n}`", h.title, *_checked(h.checked)) for n, h in registry.harnesses.items()]
    if registry.problems:
        raise SystemExit(f"A built-in plugin is broken: {registry.problems}")
    return _TEMPLATE.format(
        backends=table(("Backend", "Checked", "Versions"), sorted(backends)),
        harnesses=table(("Harness", "Agent", "Checked", "Versions"), sorted(harnesses)),
    )


def _checked(checked: Checked) -> tuple[str, str]:
    return CHECKS[checked.how], ", ".join(checked.versions) or "-"
