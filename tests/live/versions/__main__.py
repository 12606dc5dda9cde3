"""Install releases of the agents, run the short live suite on each, and record the results."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from tests.live.lab.installation import install_release, newest_version
from tests.live.versions.releases import CHOSEN, SUPPORTED, VERSIONS, Release, Results, record

SUITE = Path(__file__).with_name("suite.py")


def _releases(word: str) -> list[Release]:
    asked = Release.parse(word)
    if word == "newest":
        return [Release(name, newest_version(name)) for name in VERSIONS]
    if asked.name not in VERSIONS:
        raise argparse.ArgumentTypeError(f"{word!r} names none of {', '.join(VERSIONS)}")
    return [asked] if asked.version else [each for each in SUPPORTED if each.name == asked.name]


def _results(report: Path) -> Results:
    results: Results = {}
    for case in ElementTree.parse(report).iter("testcase"):
        check, _, release = case.attrib["name"].removeprefix("test_").rstrip("]").partition("[")
        checks = results.setdefault(Release.parse(release), {})
        failed = case.find("failure") is not None or case.find("error") is not None
        # An error in clearing up is listed as a second case.
        checks[check] = checks.get(check, True) and not failed
    return results


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.live.versions", description=__doc__)
    parser.add_argument(
        "releases",
        nargs="*",
        type=_releases,
        metavar="AGENT | AGENT@VERSION | newest",
        help="by default, every supported release",
    )
    releases = [each for named in parser.parse_args().releases for each in named] or SUPPORTED
    for release in releases:
        try:
            install_release(*release)
        except subprocess.CalledProcessError:
            parser.exit(125, f"npm could not install {release}\n")
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.xml")
        isolated = [sys.executable, "-m", "tests.live.lab", "isolate", "--"]
        status = subprocess.run(
            [*isolated, sys.executable, "-m", "pytest", "-v", SUITE, f"--junitxml={report}"],
            env=os.environ | {CHOSEN: " ".join(map(str, releases))},
        ).returncode
        # Any other status means that the run was cut short.
        if status in (0, 1) and report.exists():
            record(_results(report))
    return status


if __name__ == "__main__":
    sys.exit(main())
