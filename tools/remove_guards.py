"""Remove each safety guard in turn from a copy of the source, and see its tests fail.

    python tools/remove_guards.py [GUARD...]

Each test has to pass with every guard in place, and to fail at an assertion without its own.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[1]
RUN_SECONDS = 180


class Edit(NamedTuple):
    file: str
    old: str
    new: str


class Guard(NamedTuple):
    name: str
    edits: list[Edit]
    tests: list[str]


class Problem(Exception):
    pass


def with_rule(phase: str, sight: str, rule: str) -> Edit:
    """Open a route in the table of transitions."""
    end = "\nLEFT = "
    route = f"\nTRANSITIONS[Phase.{phase}][Sight.{sight}] = Rule({rule})\n"
    return Edit("delivery/transitions.py", end, route + end)


SEND = "tests/delivery/test_send.py::"
GUARDS = [
    Guard(
        "dialog",
        [with_rule("WAITING", "DIALOG", "now=Step.PASTE")],
        [SEND + "test_an_obstacle_defers_it_and_nothing_is_typed[order1-dialog]"],
    ),
    Guard(
        "draft",
        [with_rule("WAITING", "FOREIGN", "now=Step.PASTE")],
        [SEND + "test_an_obstacle_defers_it_and_nothing_is_typed[order0-draft]"],
    ),
    Guard(
        "live-agent",
        [Edit("composer/read.py", 'if capture.dead or occupant.kind == "shell":', "if False:")],
        [
            "tests/composer/test_situations.py::test_a_shell_or_a_dead_pane_is_gone_whatever_is_drawn[claude]"
        ],
    ),
    Guard(
        "live-agent-refusal",
        [with_rule("WAITING", "GONE", "now=Step.PASTE")],
        ["tests/cli/test_bad_input.py::test_a_shell_as_the_target[named]"],
    ),
    Guard(
        "exact-echo",
        [Edit("delivery/sight.py", "match self._echo(text, reading):", "match Echo.WHOLE:")],
        [SEND + "test_our_text_is_withdrawn_from_behind_a_persons"],
    ),
    Guard(
        "single-submit-key",
        [with_rule("SUBMITTED", "OURS", "now=Step.SUBMIT")],
        [SEND + "test_a_swallowed_key_is_pressed_again_only_by_resolve"],
    ),
    Guard(
        "proof",
        [with_rule("SUBMITTED", "EMPTY", "now=Step.SUCCEED")],
        [SEND + "test_an_emptied_composer_is_no_proof"],
    ),
    Guard(
        "lock",
        [Edit("places/locks.py", "fcntl.flock(descriptor, kind | fcntl.LOCK_NB)", "pass")],
        [
            "tests/delivery/test_guards.py::"
            "test_a_second_sender_is_kept_out_while_the_composer_is_still_empty"
        ],
    ),
    Guard(
        "journal-before-write",
        [
            Edit("sending/driver.py", "spent + self._note(write.then) <=", "spent <="),
            Edit(
                "sending/driver.py",
                "        self._noted = None\n",
                "        self._note(write.then)\n        self._noted = None\n",
            ),
        ],
        ["tests/delivery/test_guards.py::test_each_write_is_in_the_journal_before_it_is_made"],
    ),
]

# The package is installed from the checkout, which would win if PYTHONPATH were lost.
IMPORT_CHECK = """\
import subprocess, sys
from pathlib import Path
import fm_deliver

def test_the_copy_is_imported():
    code = "import fm_deliver; print(fm_deliver.__file__, end='')"
    in_a_child = subprocess.check_output([sys.executable, "-c", code], cwd="/", text=True)
    assert in_a_child == fm_deliver.__file__
    assert Path(in_a_child).is_relative_to(Path(__file__).parents[1])
"""


def copy_source(source: Path, copy: Path) -> None:
    caches = shutil.ignore_patterns("__pycache__")
    for folder in ("core", "tests"):
        shutil.copytree(source / folder, copy / folder, symlinks=True, ignore=caches)
    shutil.copy(source / "pyproject.toml", copy)
    (copy / "tests/test_copy.py").write_text(IMPORT_CHECK)


def apply(edit: Edit, copy: Path) -> None:
    path = copy / "core/fm_deliver" / edit.file
    text = path.read_text(encoding="utf-8") if path.exists() else ""
    if text.count(edit.old) != 1:
        raise Problem(f"its patch no longer applies: {edit.file} must have {edit.old!r} once")
    path.write_text(text.replace(edit.old, edit.new), encoding="utf-8")


def run_tests(tests: list[str], copy: Path) -> dict[str, str | None]:
    """Each test's failed assertion, or None if it passed. Any other end is a `Problem`."""
    report = copy / "report.xml"
    pytest = [sys.executable, "-m", "pytest", "-q", "--tb=short", f"--junitxml={report}"]
    try:
        done = subprocess.run(
            [*pytest, "tests/test_copy.py", *tests],
            cwd=copy,
            env={**os.environ, "PYTHONPATH": str(copy / "core"), "PYTEST_ADDOPTS": ""},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=RUN_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise Problem(f"its tests did not end within {RUN_SECONDS} s") from None
    if done.returncode not in (0, 1) or not report.exists() or " deselected in " in done.stdout:
        raise Problem(f"its tests could not run:\n{done.stdout}")
    results: dict[str, str | None] = {}
    for case in ElementTree.parse(report).iter("testcase"):
        failure = case.find("failure")
        said = None if failure is None else failure.attrib["message"]
        asserted = said is None or said.startswith(("assert ", "AssertionError"))
        # An executable that crashes fails an assertion too, on its exit code.
        if case.find("error") is not None or not asserted or "Traceback" in (said or ""):
            raise Problem(f"a test failed for an unrelated reason:\n{done.stdout}")
        results[case.attrib["name"]] = said
    if results.pop("test_the_copy_is_imported"):
        raise Problem(f"the tests did not import the copy:\n{done.stdout}")
    return results


def check(guard: Guard, source: Path) -> str:
    """Says what was seen. Without edits, the tests have to pass."""
    with tempfile.TemporaryDirectory(prefix="fm-guard-") as folder:
        copy = Path(folder).resolve()
        copy_source(source, copy)
        for edit in guard.edits:
            apply(edit, copy)
        results = run_tests(guard.tests, copy)
    failed = [f"{name}: {said.splitlines()[0]}" for name, said in results.items() if said]
    if not guard.edits and failed:
        raise Problem("tests fail already:\n" + "\n".join(failed))
    if guard.edits and len(failed) < len(results):
        passed = (name for name, said in results.items() if not said)
        raise Problem(f"its removal went unnoticed by {', '.join(passed)}")
    return "\n    ".join(["noticed by", *failed]) if failed else f"{len(results)} tests pass"


def main(names: list[str]) -> int:
    known = {guard.name: guard for guard in GUARDS}
    if unknown := [name for name in names if name not in known]:
        print(f"No guard is named {unknown[0]!r}. Use: {', '.join(known)}.", file=sys.stderr)
        return 2
    guards = [known[name] for name in names or known]
    intact = Guard("nothing removed", [], [test for guard in guards for test in guard.tests])
    code = 0
    with tempfile.TemporaryDirectory(prefix="fm-guards-") as folder, ThreadPoolExecutor(2) as pool:
        # One snapshot, so that an edit to the checkout meanwhile can't pass for a removal.
        copy_source(ROOT, Path(folder))
        runs = [(guard, pool.submit(check, guard, Path(folder))) for guard in [intact, *guards]]
        for guard, run in runs:
            try:
                print(f"{guard.name}: {run.result()}", flush=True)
            except Problem as problem:
                print(f"FAILED {guard.name}: {problem}", flush=True)
                code = 1
    return code


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
