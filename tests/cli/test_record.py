import json
from pathlib import Path

import fm_deliver
from fm_deliver.api.captures import classify_file
from fm_deliver.places.setup import Setup
from tests.support.command import report, run


def test_a_recording_is_private_and_says_so(agent, tmux_target, shows, typed, tmp_path):
    agent.type("a draft 字")
    shows("a draft")
    result = run("record", "--json", tmux_target, tmp_path / "v1.2", "--scenario", "Typed.")
    assert (result.code, "may be private" in result.stderr) == (0, True)
    screen, sidecar = Path(result.object["file"]), Path(result.object["sidecar"])
    assert [path.stat().st_mode & 0o777 for path in (screen, sidecar)] == [0o600, 0o600]
    facts = json.loads(sidecar.read_text())
    expected = {"harness": "practice", "backend": "tmux", "cols": 80, "scenario": "Typed."}
    assert {key: facts[key] for key in expected} == expected
    assert facts["truth"] == {
        "composer": "pending",
        "text": "a draft 字",
        "busy": False,
        "dialog": False,
        "alive": True,
    }
    assert report("classify", screen)["text"] == "a draft 字"
    assert typed() == []


def test_it_reads_back_as_it_read_live(
    agent, tmux_server, tmux_pane_id, tmux_target, shows, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)

    def reason():
        live = fm_deliver.attach(tmux_target).read()
        file = Path(fm_deliver.record(tmux_target).file)
        saved = classify_file(file, Setup(), harness=None, plain=False)
        for field in ("harness", "composer", "text", "activity", "reason", "dialog"):
            assert getattr(saved, field) == getattr(live, field)
        return saved.reason

    assert reason() == "placeholder"
    agent.open_dialog()
    shows("1. Yes")
    assert reason() == "dialog"
    tmux_server.run("copy-mode", "-t", tmux_pane_id)
    assert reason() == "copy_mode"


def test_nothing_is_overwritten_or_half_saved(tmux_target, tmp_path):
    folder = tmp_path / "cases"
    folder.mkdir()
    (folder / "mine.json").write_text("mine")
    for name in ("mine", "missing/case", ""):
        assert report("record", tmux_target, f"{folder}/{name}", code=1)["reason"] == "bad_file"
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"mine.json": "mine"}


def test_either_file_may_be_named(tmux_target, tmp_path):
    for name in ("one.ansi", "two.json"):
        saved = report("record", tmux_target, str(tmp_path / name))
        stem = tmp_path / name[:3]
        assert (saved["file"], saved["sidecar"]) == (f"{stem}.ansi", f"{stem}.json")
