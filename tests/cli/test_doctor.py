"""PATH holds only the test's own scripts, so no real agent is run."""

import pytest

import fm_deliver
from fm_deliver.places.locks import watching
from fm_deliver.places.setup import Setup
from fm_deliver.plugin.files import config_folder
from tests.journal.filling import add_receipts
from tests.plugin.outsiders import backend_source, install
from tests.support.command import run


@pytest.fixture
def folders(tmp_path):
    made = [tmp_path / name for name in ("first", "second", "links")]
    for folder in made:
        folder.mkdir()
    return made


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def doctor(folders, *args, env=None):
    return run("doctor", *args, env={"PATH": ":".join(map(str, folders))} | (env or {}))


def findings(result):
    return {(found["kind"], found["name"]): found for found in result.objects}


def test_versions_are_set_against_those_checked(folders):
    first, second, links = folders
    checked = Setup().registry.harness("codex").checked.versions[0]
    script(first / "codex", f'[ "$1" = --version ] && echo codex-cli {checked}')
    (links / "codex").symlink_to(first / "codex")
    script(first / "claude", "echo '999.0.1 (Claude Code)'")
    script(second / "claude", "echo 0.0.1")
    script(first / "pi", "echo 0.0.1 >&2")
    script(first / "grok", "echo needs node 22.1; exit 1")
    result = doctor(folders, "--json")
    found = {name: each for (kind, name), each in findings(result).items() if kind == "harness"}
    assert result.code == 0, result
    assert (found["codex"]["status"], found["codex"]["version"]) == ("ok", checked)
    assert found["claude"]["copies"] == [
        {"path": str(first / "claude"), "version": "999.0.1"},
        {"path": str(second / "claude"), "version": "0.0.1"},
    ]
    for name, words in (("claude", "newer"), ("pi", "older"), ("grok", "did not print a version")):
        assert (found[name]["status"], words in found[name]["notes"][0]) == ("warning", True)
    assert found["gemini"]["status"] == "absent"
    assert f"{second}/claude 0.0.1" in doctor(folders).stdout


def test_a_harness_says_how_to_ask(folders, config_folder):
    script(folders[0] / "own-cli", '[ "$1" = about ] && echo v3.1')
    rules = '[program]\nnames = ["own-cli"]\nversion_args = ["about"]'
    (config_folder / "harnesses/own.toml").write_text(rules)
    own = findings(doctor(folders, "--json"))["harness", "own"]
    assert (own["version"], own["verified"], own["status"]) == ("3.1", False, "warning")


def test_a_program_that_only_shares_a_backends_name_is_never_run(folders, tmp_path):
    script(folders[0] / "orca", f": > {tmp_path}/ran")
    assert ("backend", "orca") in findings(doctor(folders, "--json"))
    assert not (tmp_path / "ran").exists()


def test_every_fault_is_reported_with_its_remedy(folders, config_folder, tmp_path):
    (config_folder / "harnesses/claude.toml").write_text("[submit")
    old = """
        def version(self): return "mux 0.9"
        def panes(self): raise BackendError(Reason.BACKEND_TOO_OLD, "Upgrade to 1.0.")
    """
    env = install(tmp_path, gone="import no_such_module", old=backend_source("old", old))
    result = doctor(folders, "--json", env=env)
    faults = {
        kind: each for (kind, _), each in findings(result).items() if each["status"] == "problem"
    }
    assert (result.code, set(faults)) == (1, {"config", "plugin", "backend"})
    assert "claude.toml" in faults["config"]["notes"][0]
    assert "plugins.disabled" in faults["plugin"]["notes"][0]
    backend = faults["backend"]
    assert (backend["version"], backend["notes"][0]) == ("0.9", "Upgrade to 1.0.")


def test_a_malformed_config_does_not_stop_it(folders, config_folder):
    (config_folder / "config.toml").write_text("[send")
    found = findings(doctor(folders, "--json"))
    assert found["config", str(config_folder)]["status"] == "problem"
    assert ("harness", "claude") in found


def test_what_has_not_met_the_real_program_is_labelled(folders, tmp_path):
    env = install(tmp_path, mock=backend_source("mock", spec="checked=Checked(how='stand-in')"))
    for result in (doctor(folders, env=env), run("plugins", env=env)):
        lines = result.stdout.splitlines()
        labelled = {w for line in lines if "not verified on the real" in line for w in line.split()}
        assert labelled & {"mock", "agy", "cursor", "claude", "tmux"} == {"mock", "agy", "cursor"}


def test_a_build_counts_only_where_one_was_checked(folders, tmp_path):
    cases = {
        "same": ("0.1.0+ec4cbd4", "0.1.0+ec4cbd4"),
        "other": ("0.1.0+0a1b2c3", "0.1.0+ec4cbd4"),
        "any": ("0.1.0+0a1b2c3", "0.1.0"),
        "wordy": ("master", "3.3a"),
    }
    sources = {
        name: backend_source(
            name,
            f"def version(self): return {told!r}",
            spec=f"checked=Checked(how='live', versions=({checked!r},))",
        )
        for name, (told, checked) in cases.items()
    }
    found = findings(doctor(folders, "--json", env=install(tmp_path, **sources)))
    assert [found["backend", name]["version"] for name in cases] == [v for v, _ in cases.values()]
    warned = {name for name in cases if "not a build" in str(found["backend", name]["notes"])}
    assert warned == {"other", "wordy"}
    assert found["backend", "cmux-tui"]["notes"] == ["It is not running."]


def journal_finding(folders):
    return findings(doctor(folders, "--json"))["journal", str(Setup().state)]


def test_it_makes_no_journal_and_finds_damage_deep_in_a_large_one(folders):
    assert journal_finding(folders)["status"] == "ok"
    assert not Setup().journal.database.path.exists()
    with add_receipts(map(str, range(5000))).open("r+b") as file:
        file.seek(100 * 4096)
        file.write(b"?" * 4096)
    found = journal_finding(folders)
    assert (found["status"], "is damaged" in found["notes"][0]) == ("problem", True)


def test_it_tells_of_stored_messages_that_nobody_will_deliver(folders, agent, tmux_target, shows):
    agent.type("draft")
    shows("draft")
    fm_deliver.send(tmux_target, "hello", durable=True)
    alone = journal_finding(folders)
    assert (alone["status"], "1. No watch is running" in alone["notes"][0]) == ("warning", True)
    with watching(Setup().state):
        assert journal_finding(folders)["status"] == "ok"
        fm_deliver.send(tmux_target, "late", id="late", durable=True, ttl=1e-6)
        fm_deliver.watch(once=True)
        assert "unconfirmed: 1 (late)" in journal_finding(folders)["notes"][1]


def test_it_names_the_override_files_that_change_nothing(folders, monkeypatch):
    monkeypatch.setenv("PATH", str(folders[0]))
    config = config_folder()
    ignored = ["harnesses/claude.TOML", "harnesses/pi.toml.txt", "harnesses/Codex.toml"]
    ignored += ["harnesses/old/pi.toml", "harness/pi.toml", "gemini.toml"]
    fine = [
        "harnesses/kimi.toml",
        "harnesses/.kimi.toml.swp",
        "harnesses/kimi.toml~",
        "config.toml",
    ]
    for name in (*ignored, *fine):
        (config / name).parent.mkdir(parents=True, exist_ok=True)
        (config / name).write_text("")
    found = {each.name: each for each in fm_deliver.doctor() if each.kind == "config"}
    assert set(found) == {str(config), *(str(config / name) for name in ignored)}
    assert str(config / "harnesses/claude.toml") in found[str(config / ignored[0])].notes[0]


def test_a_trial_needs_an_agent_that_starts(folders, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(folders[0]))
    for name, reason in (("nobody", "unknown_harness"), ("pi", "program_missing")):
        with pytest.raises(fm_deliver.InputError) as raised:
            fm_deliver.doctor(try_harness=name)
        assert raised.value.reason == reason
    script(folders[0] / "pi", "echo needs node 22; exit 1")
    (folders[0] / "env").symlink_to("/usr/bin/env")
    last = fm_deliver.doctor(try_harness="pi")[-1]
    assert (last.name, last.status, "It exited" in last.notes[0]) == ("start", "problem", True)
    [recording] = tmp_path.glob("pi-*.ansi")
    assert "needs node 22" in recording.read_text()
