"""`classify` keeps its harnesses between calls, and still heeds every change to them."""

import subprocess
import sys

import pytest

import fm_deliver
from fm_deliver.api.captures import kept_registry
from fm_deliver.plugin.files import config_folder
from tests.composer.screens import ROOT, screen

IDLE = screen("claude/idle-after-turn")


def classify(harness="claude"):
    return fm_deliver.classify(IDLE.screen, harness=harness, cursor=IDLE.cursor)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def test_it_is_loaded_once_while_nothing_changes(monkeypatch):
    kept_registry()
    # Other tests may be writing in the working folder.
    monkeypatch.setattr(sys, "path", [each for each in sys.path if "site-packages" in each])
    assert kept_registry() is kept_registry()


def test_an_override_counts_as_it_is_added_edited_and_removed():
    override = config_folder() / "harnesses/claude.toml"
    mark = "[activity.busy.mine]\nwhere = 'top-edge'\npattern = '{}'\n"
    assert classify().activity == "idle"
    write(override, mark.format("─"))
    assert classify().activity == "busy"
    write(override, mark.format("━"))
    assert classify().activity == "idle"
    write(override, "[")
    with pytest.raises(fm_deliver.ConfigError):
        classify()
    override.unlink()
    assert classify().activity == "idle"


def test_a_plugin_counts_as_it_is_installed_and_disabled(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(fm_deliver.InputError):
        classify("newcomer")
    rules = (ROOT / "harnesses/fm_deliver_harnesses/claude.toml").read_text(encoding="utf-8")
    write(tmp_path / "kept_newcomer/__init__.py", "")
    write(tmp_path / "kept_newcomer/newcomer.toml", rules.replace('name = "claude"\n', "", 1))
    write(tmp_path / "new-1.dist-info/entry_points.txt", "[fm_deliver]\nnew = kept_newcomer\n")
    assert classify("newcomer").composer == "empty"
    write(config_folder() / "config.toml", "[plugins]\ndisabled = ['new']\n")
    with pytest.raises(fm_deliver.InputError):
        classify("newcomer")


@pytest.mark.parametrize("tick", [0, 3600], ids=["written long ago", "written just now"])
def test_a_plugins_own_files_count_as_they_are_edited_and_added(tmp_path, monkeypatch, tick):
    monkeypatch.setattr("fm_deliver.api.captures._TICK_SECONDS", tick)
    monkeypatch.syspath_prepend(tmp_path)
    package = tmp_path / f"kept_edited_{tick}"
    rules = (ROOT / "harnesses/fm_deliver_harnesses/claude.toml").read_text(encoding="utf-8")
    rules = rules.replace('name = "claude"\n', "", 1)
    write(package / "__init__.py", "")
    write(package / "edited.toml", rules)
    write(tmp_path / "new-1.dist-info/entry_points.txt", f"[fm_deliver]\nnew = {package.name}\n")
    assert classify("edited").activity == "idle"
    mark = "\n[activity.busy.mine]\nwhere = 'top-edge'\npattern = '─'\n"
    write(package / "edited.toml", rules + mark)
    assert classify("edited").activity == "busy"
    write(package / "added.toml", rules)
    assert classify("added").activity == "idle"


def test_an_idle_screen_loads_neither_the_emulator_nor_the_dialog_reader():
    program = f"""
import sys, fm_deliver
print(fm_deliver.classify(sys.stdin.buffer.read(), harness="claude", cursor={IDLE.cursor}).reason)
print(*{{"pyte", "regex", "wcwidth", "fm_deliver.composer.dialogs"}} & set(sys.modules))
"""
    output = subprocess.check_output([sys.executable, "-c", program], input=IDLE.screen.encode())
    assert output.decode().split() == [classify().reason]
