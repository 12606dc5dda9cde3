import os
from pathlib import Path

from click.testing import CliRunner

from fm_deliver import Pane
from fm_deliver.cli.installation import demo_command as command
from tests.support.command import run


def test_it_needs_no_multiplexer_and_leaves_the_users_files_out(config_folder, tmp_path):
    (config_folder / "config.toml").write_text("not TOML")
    result = run("demo", "--json", env={"PATH": str(tmp_path)})
    assert result.code == 0, result
    assert [(s["scene"], s["receipt"]["reason"], s["ok"]) for s in result.objects] == [
        ("delivery", "in_history", True),
        ("draft", "draft", True),
        ("dialog", "dialog", True),
    ]
    assert not any(Path(os.environ["XDG_STATE_HOME"]).iterdir())


def test_it_shows_each_screen_in_plain_text():
    result = run("demo")
    assert result.code == 0, result
    for shown in ("> Run the tests.", "❯ I was in the middle", "❯ 1. Yes"):
        assert shown in result.stdout
    assert "\x1b" not in result.stdout


def test_it_fails_when_a_send_does_harm(monkeypatch):
    careful_send = Pane.send

    def careless_send(pane, *args, **options):
        pane.key("Enter")
        return careful_send(pane, *args, **options)

    monkeypatch.setattr(Pane, "send", careless_send)
    result = CliRunner().invoke(command, standalone_mode=False)
    assert result.return_value == 1
    assert "FAILED  The dialog is still open" in result.stdout
