"""Writes docs/support.md from the built-in plugins' own data: python -m tools.support_table"""

from collections.abc import Iterable, Sequence
from pathlib import Path

from fm_deliver.model.backend import CHECKS, Checked
from fm_deliver.plugin.installed import built_in_plugins
from fm_deliver.plugin.registry import Registry

PAGE = Path(__file__).parents[1] / "docs/support.md"

_TEMPLATE = """\
<!-- Generated from the plugins' own data by `python -m tools.support_table`. -->

# Backends and harnesses

The versions are those that a plugin was checked on, or written for if it is not verified.
`fm-deliver doctor` compares them with yours. To add another, see the [plugin API](plugin-api.md).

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
        backends=_table(("Backend", "Checked", "Versions"), backends),
        harnesses=_table(("Harness", "Agent", "Checked", "Versions"), harnesses),
    )


def _checked(checked: Checked) -> tuple[str, str]:
    return CHECKS[checked.how], ", ".join(checked.versions) or "-"


def _table(headings: Sequence[str], rows: Iterable[tuple[str, ...]]) -> str:
    lines = (headings, ["---"] * len(headings), *sorted(rows))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
