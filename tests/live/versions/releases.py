"""Which releases are supported, and what the suite last found on each."""

import json
from pathlib import Path
from typing import NamedTuple

RESULTS = Path(__file__).with_name("results.json")
CHOSEN = "FM_RELEASES"
"""The variable that tells the suite which releases to run on."""


class Release(NamedTuple):
    name: str
    version: str

    def __str__(self) -> str:
        return f"{self.name}@{self.version}"

    @classmethod
    def parse(cls, text: str) -> "Release":
        name, _, version = text.partition("@")
        return cls(name, version)


# The oldest supported, a middle and the newest release.
VERSIONS = {
    "claude": ("2.1.193", "2.1.311", "2.1.358"),
    "codex": ("0.142.2", "0.165.0", "0.177.3"),
    "opencode": ("1.17.11", "1.18.32", "1.19.5"),
    "pi": ("0.80.10", "0.99.1", "1.11.0"),
}
SUPPORTED = tuple(Release(name, each) for name, versions in VERSIONS.items() for each in versions)

Results = dict[Release, dict[str, bool]]
"""Whether each check passed."""


def recorded() -> Results:
    return {Release.parse(key): checks for key, checks in json.loads(RESULTS.read_bytes()).items()}


def record(results: Results) -> None:
    """Keep the latest results of each supported release."""
    known = recorded() | results
    kept = {str(release): known[release] for release in SUPPORTED if release in known}
    RESULTS.write_text(json.dumps(kept, indent=2) + "\n")
