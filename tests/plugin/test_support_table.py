from tests.plugin.outsiders import backend_source, install
from tools.support_table import PAGE, render


def test_the_page_is_current():
    assert PAGE.read_text(encoding="utf-8") == render(), "Run: python -m tools.support_table"


def test_an_installed_outsider_is_left_out(tmp_path, monkeypatch):
    before = render()
    install(tmp_path, outsider=backend_source("outsider"))
    monkeypatch.syspath_prepend(tmp_path)
    assert render() == before
