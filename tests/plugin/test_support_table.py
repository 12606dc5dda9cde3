from tests.plugin.outsiders import backend_source, install
from tools.support_table import render


def test_an_installed_outsider_is_left_out(tmp_path, monkeypatch):
    before = render()
    install(tmp_path, outsider=backend_source("outsider"))
    monkeypatch.syspath_prepend(tmp_path)
    assert render() == before
