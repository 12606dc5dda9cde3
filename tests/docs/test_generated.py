import pytest

from tools.reference import FOLDER, PAGES


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_a_generated_page_is_current(path):
    assert path.read_text(encoding="utf-8") == PAGES[path](), "Run: make docs"


def test_every_reference_page_is_generated():
    assert set(FOLDER.iterdir()) <= set(PAGES)
