import json
import subprocess
import sys
from pathlib import Path

from tools.reference import FOLDER, PAGES

GENERATE = """import json; from tools.reference import PAGES
print(json.dumps({path.name: page() for path, page in PAGES.items()}))"""


def test_the_generated_pages_are_current():
    # In a process of its own, because click keeps the help option that another test gave a command.
    argv, root = [sys.executable, "-c", GENERATE], Path(__file__).parents[2]
    pages = json.loads(subprocess.check_output(argv, cwd=root, timeout=120))
    for path in PAGES:
        assert path.read_text(encoding="utf-8") == pages[path.name], "Run: make docs"


def test_only_generated_pages_say_that_they_are():
    marked = {page for page in FOLDER.iterdir() if page.read_text().startswith("<!-- Generated")}
    assert marked == {page for page in PAGES if page.parent == FOLDER}
