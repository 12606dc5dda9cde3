"""The tutorial, and every example that answers a dialog, on real Claude Code and Codex."""

import re
import subprocess
import sys

import pytest

from tests.docs.manual import PAGES, ROOT, blocks
from tests.live import staging
from tests.live.lab import Lab
from tests.live.lab.model import REPLY, TOOL_COMMAND, TOOL_FILE

TUTORIAL = ROOT / "docs/tutorial.md"
ANSWERS = [
    block
    for page in set(PAGES) - {TUTORIAL}
    for block in blocks(page, "sh", "python")
    if re.search(r"fm-deliver answer |\.answer\(", block.code)
]
NEEDS_PERMISSION = re.compile(r"Run: touch hello\.txt|Delete the build folder\.")
DRAFT = "half a thought"


@pytest.fixture(params=["claude", "codex"])
def reader(request):
    with Lab(request.param) as lab:
        staging.wait_empty(lab)
        yield lab


def run(lab, block):
    code = NEEDS_PERMISSION.sub("TOOL please", block.code.replace("%3", lab.pane))
    program = [sys.executable] if block.language == "python" else ["sh", "-e"]
    done = subprocess.run(
        [*program, "-c", code.replace("npm test", TOOL_COMMAND)],
        env=lab.home.env | {"TMUX": lab.show("#{socket_path},#{pid},0")},
        cwd=lab.home.project,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=180,
    )
    assert done.returncode == 0, f"{block.place}: {done.stdout}{done.stderr}"
    return done.stdout


def test_the_tutorial(reader):
    printed = []
    for block in blocks(TUTORIAL, "sh"):
        if block.note == "given: a draft":
            reader.type(DRAFT)
            reader.wait_for(DRAFT)
        if not block.note.startswith("not run: "):
            printed += run(reader, block).splitlines()
    assert {REPLY, "exit code 4"} <= set(printed)
    assert reader.agent.tool_ran
    assert reader.steady_reading().text == DRAFT

    staging.erase(reader, DRAFT)
    tasks = ["Name the largest file.", "Name the newest file."]
    reader.wait(lambda: reader.model.turns()[-2:] == tasks, "both tasks")
    assert [reader.model.times_received(text) for text in (DRAFT, "Run the tests.")] == [0, 0]


def test_each_answer_approves_the_tool(reader):
    assert ANSWERS
    for block in sorted(ANSWERS):
        if block.note == "given: a dialog":
            reader.submit(f"TOOL {staging.token()}")
            reader.wait_for(staging.permission_words(reader))
        run(reader, block)
        reader.wait(lambda: reader.agent.tool_ran, f"the tool that {block.place} approves")
        staging.wait_empty(reader)
        (reader.home.project / TOOL_FILE).unlink()
