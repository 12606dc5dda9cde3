"""No command acts on what an earlier one kept, unless it would have found the same."""

import os
import re
import stat
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import entry_points

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from fm_deliver.model.errors import ConfigError
from fm_deliver.model.rules import Pattern
from fm_deliver.places.setup import Setup
from fm_deliver.plugin import cache, harness_files
from fm_deliver.plugin.cache import cache_folder, remembered
from fm_deliver.plugin.files import read_toml
from fm_deliver.plugin.installed import installed_plugins
from tests.plugin.outsiders import install
from tests.support.command import run


def rewrite(path, text):
    """An edit that leaves size, time and inode as they were."""
    before = path.stat()
    path.write_text(text)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size


def kept(value):
    return remembered("slot", "input", lambda: value)


def outside_package(folder, title):
    folder.mkdir()
    install(folder, own="")
    (folder / "outside_own.py").write_text(
        "from fm_deliver.plugin import hookimpl\n@hookimpl\n"
        f"def register_harnesses(): return [{str(folder / 'owl.toml')!r}]\n"
    )
    (folder / "owl.toml").write_text(f"title = {title!r}")
    return folder


def test_a_result_is_kept_privately():
    assert (kept("first"), kept("second")) == ("first", "first")
    (entry,) = cache_folder().iterdir()
    assert [stat.S_IMODE(each.stat().st_mode) for each in (entry.parent, entry)] == [0o700, 0o600]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:-3]),
        lambda path: path.write_bytes(path.read_bytes().replace(b"first", b"worst")),
        lambda path: path.write_bytes(b"\xff" * 2_000_000),
        lambda path: path.chmod(0o666),
        lambda path: (path.unlink(), os.mkfifo(path, 0o600)),
        lambda path: (path.unlink(), path.mkdir(0o700)),
        lambda path: path.symlink_to(path.rename(path.parent.parent / "elsewhere")),
    ],
    ids=["empty", "cut", "changed", "huge", "shared", "pipe", "folder", "link"],
)
def test_a_spoilt_entry_is_worked_out_again(spoil):
    kept("first")
    (entry,) = cache_folder().iterdir()
    spoil(entry)
    assert kept("second") == "second"
    assert list(cache_folder().iterdir()) == [entry]


def test_another_users_entry_is_not_believed(monkeypatch):
    kept("first")
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    assert kept("second") == "second"


def test_a_command_works_with_no_place_for_a_cache():
    usual = run("plugins")
    assert run("plugins", env={"XDG_CACHE_HOME": os.devnull}) == usual
    assert (usual.code, usual.stderr) == (0, "")


def test_racing_writers_each_get_their_own_result():
    def echo(number):
        return remembered("slot", number % 3, lambda: [number % 3] * 2000)

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(echo, range(150))) == [[n % 3] * 2000 for n in range(150)]
    assert len(list(cache_folder().iterdir())) == 1


@pytest.mark.parametrize(("owner", "name"), [(cache, "_FORMAT"), (sys, "version")])
def test_another_format_or_python_starts_afresh(monkeypatch, owner, name):
    kept("first")
    monkeypatch.setattr(owner, name, "another")
    assert kept("second") == "second"


def test_an_upgrade_checks_kept_tables_by_its_own_rules(config_folder, monkeypatch):
    (config_folder / "harnesses/owl.toml").write_text('title = "Owl"')
    assert "owl" in Setup().registry.harnesses

    class Stricter(harness_files.Harness, frozen=True, kw_only=True):
        title: int = 0

    monkeypatch.setattr(harness_files, "Harness", Stricter)
    with pytest.raises(ConfigError, match="title"):
        Setup().registry.harness("owl")


@pytest.mark.parametrize("value", ["2026-12-01", "inf", "1.0", str(2**70), '"\\u0000\\n"'])
def test_values_are_the_same_the_second_time(tmp_path, value):
    path = tmp_path / "a.toml"
    path.write_text(f"z = {value}\na = 1")
    assert repr(read_toml(path)) == repr(read_toml(path))


def test_an_override_edited_within_the_same_instant_counts(config_folder):
    path = config_folder / "harnesses/claude.toml"
    path.write_text('title = "One"')
    assert Setup().registry.harness("claude").title == "One"
    rewrite(path, 'title = "Two"')
    assert Setup().registry.harness("claude").title == "Two"
    path.unlink()
    assert Setup().registry.harness("claude").title == "Claude Code"


@pytest.mark.parametrize("broken", ["process.names = ['a(']", "process.names = ['ab'}"])
def test_an_override_that_breaks_is_named_every_time(config_folder, broken):
    path = config_folder / "harnesses/claude.toml"
    path.write_text("process.names = ['ab']")
    Setup().registry.harness("claude")
    rewrite(path, broken)
    for _ in range(2):
        with pytest.raises(ConfigError, match=re.escape(str(path))):
            Setup().registry.harness("claude")


def test_a_plugin_is_seen_to_come_change_break_and_go(tmp_path):
    folder = tmp_path / "site"

    def plugins():
        return run("plugins", env={"PYTHONPATH": str(folder)})

    assert "owl" not in plugins().stdout
    outside_package(folder, "Owl")
    assert "owl" in plugins().stdout
    rewrite(folder / "owl.toml", "name = 'emus'")
    assert "emus" in plugins().stdout
    (points,) = folder.glob("*/entry_points.txt")
    rewrite(points, points.read_text().replace("outside_own", "outside_non"))
    assert "outside_non" in "".join(plugins()[1:])
    points.unlink()
    assert "outside" not in "".join(plugins()[1:])


def test_two_environments_share_a_cache_and_keep_their_own_plugins(tmp_path, monkeypatch):
    sites = {title: outside_package(tmp_path / title, title) for title in ("One", "Two")}
    for title in ("One", "Two", "One"):
        with monkeypatch.context() as patch:
            patch.syspath_prepend(sites[title])
            assert Setup().registry.harness("owl").title == title
            del sys.modules["outside_own"]


def test_entry_points_are_read_as_the_standard_library_reads_them(tmp_path, monkeypatch):
    files = {
        "far/my_owl-1.dist-info": "[fm_deliver]\nhidden = old",
        "near/My.Owl-2.dist-info": "[a]\r\nx = y\r\n\r\n[fm_deliver]\r\n# no\r\nowl=new.one:x [e]",
        "near/emu.egg-info": "[fm_deliver]\nemu = emu\n[fm_deliver.other]\nno = no\n",
    }
    for name, text in files.items():
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "entry_points.txt").write_text(text)
        monkeypatch.syspath_prepend((tmp_path / name).parent)
    expected = {(point.name, point.module) for point in entry_points(group="fm_deliver")}
    assert set(installed_plugins()) == expected > {("owl", "new.one"), ("emu", "emu")}


PIECES = [*"ab-/?*+|.^$()", "{0}", "{,2}", "[ab]", "(?i)", "(?#)", "(?<=a)", r"\b"]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=4).map("".join), st.text("abA-/", max_size=3))
def test_a_pattern_that_is_spared_compiling_would_not_have_matched(rest, text):
    for source in (rest, "a" + rest, "ab" + rest):
        try:
            with warnings.catch_warnings(action="ignore"):
                compiled = re.compile(source, re.MULTILINE)
        except re.error:
            assume(False)
        for way in ("search", "match", "fullmatch"):
            assert repr(getattr(Pattern(source), way)(text)) == repr(getattr(compiled, way)(text))
