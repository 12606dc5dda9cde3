"""Renders docs/support.md from the built-in plugins' own data and the results on each release."""

from pathlib import Path

from fm_deliver.model.backend import CHECKS, Checked
from fm_deliver.plugin.installed import built_in_plugins
from fm_deliver.plugin.registry import Registry
from tests.live.versions.releases import Results, recorded
from tools.markdown import table

PAGE = Path(__file__).parents[1] / "docs/support.md"

_TEMPLATE = """\
<!-- Generated from the plugins' own data and the recorded results, by `make docs`. -->

# Backends and harnesses

The versions are those that a plugin was checked on, or written for if it is not verified.
`fm-deliver doctor` compares them with yours. You can add a
[backend](writing-a-backend.md) or a [harness](new-agent.md) of your own.

## Backends

{backends}

## Harnesses

{harnesses}

[Notes on ten agents](reference/agents.md) says what is different about some of them.

## Older and newer releases

Claude Code, Codex, OpenCode and Pi are supported from the oldest release in this table on.
Each release here was run against a fake model, by
[`make test-versions`](../tests/live/README.md#other-releases). The releases between them were
not run.

{releases}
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
        releases=_releases(recorded()),
    )


def _releases(results: Results) -> str:
    checks = list(dict.fromkeys(check for each in results.values() for check in each))
    words = {True: "passed", False: "**failed**", None: "not run"}
    rows = [
        (f"`{release.name}`", release.version, *(words[found.get(check)] for check in checks))
        for release, found in results.items()
    ]
    return table(("Harness", "Version", *(c.replace("_", " ").capitalize() for c in checks)), rows)


def _checked(checked: Checked) -> tuple[str, str]:
    return CHECKS[checked.how], ", ".join(checked.versions) or "-"
