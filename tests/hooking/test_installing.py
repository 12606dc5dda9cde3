import json
import re
import stat

import pytest

from fm_deliver.hooking.installing import install, settings_file, uninstall
from fm_deliver.hooking.json_text import Document
from fm_deliver.model.errors import InputError
from fm_deliver.places.setup import Setup
from fm_deliver_harnesses.logs import codex
from tests.support.command import run

PROGRAM = ["/opt/my tools/fm-deliver"]
COMMAND = "'/opt/my tools/fm-deliver' hook claude"
THEIRS = '{"hooks": [{"type": "command", "command": "say done // now"}]}'
WITH_CONTENT = [
    '{"theme":"dark"}',
    '{\n  "z": 1,\n  "a": "é"\n}\n',
    '\ufeff{\r\n\t"z": 1,\r\n\r\n\t"a": [1,2]\r\n}\r\n',
    '// mine\n{\n    "z": 1 // why\n    /* "hooks": {} */\n}',
    '{\n  "z": 1, // why\n}\n',
    f'{{\n  "hooks": {{\n    "Stop": [\n      {THEIRS}\n    ]\n  }},\n  "z": 1\n}}\n',
    f'{{"hooks": {{"PreToolUse": [{THEIRS}]}}}}',
]
EMPTY = ["", "\ufeff\n", "{}", "{\n}\n", '{"hooks": {}}', '{\n  "hooks": {"Stop": [ ]}\n}']


class Settings:
    def __init__(self, name="claude"):
        self.setup = Setup()
        self.harness = self.setup.registry.harness(name)
        self.path = settings_file(self.harness.hook)

    def write(self, text):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_bytes(text if isinstance(text, bytes) else text.encode())

    def read(self):
        return self.path.read_bytes().decode()

    def install(self, program=PROGRAM):
        return install(self.setup, self.harness, program)

    def uninstall(self):
        return uninstall(self.setup, self.harness)

    def commands(self):
        groups = Document(self.read()).root.value["hooks"]["Stop"]
        return [hook["command"] for group in groups for hook in group["hooks"]]


@pytest.fixture(autouse=True)
def _usual_folders(monkeypatch):
    for variable in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "PI_CODING_AGENT_DIR"):
        monkeypatch.delenv(variable, raising=False)


@pytest.mark.parametrize("before", WITH_CONTENT + EMPTY)
def test_twice_is_once_and_uninstall_restores_the_bytes(before):
    settings = Settings()
    settings.write(before)
    assert settings.install()
    after = settings.read()
    assert settings.commands()[-1] == COMMAND
    rest = iter(after)
    assert all(character in rest for character in before)
    assert "\r\n" not in before or "\n" not in after.replace("\r\n", "")
    assert (settings.install(), settings.read()) == (False, after)
    assert (settings.uninstall(), settings.read()) == (True, before)
    assert (settings.uninstall(), settings.read()) == (False, before)


@pytest.mark.parametrize("before", WITH_CONTENT)
def test_uninstall_keeps_an_edit_that_came_later(before):
    settings = Settings()
    settings.write(before)
    settings.install()
    settings.write(settings.read() + "\n// later\n")
    settings.uninstall()
    kept = settings.read().removesuffix("\n// later\n")
    assert kept in (before, before.replace("1, //", "1 //"))


def test_install_completes_a_hook_that_would_make_the_agent_stand_still():
    settings = Settings()
    settings.write(json.dumps({"hooks": {"Stop": [{"hooks": [{"command": COMMAND}]}]}}))
    assert settings.install()
    assert settings.commands() == [COMMAND]
    assert "asyncRewake" in settings.read()
    settings.write(settings.read().replace("604800", "3600"))
    assert not settings.install()


def test_uninstall_keeps_a_hook_that_was_put_beside_ours():
    settings = Settings()
    hooks = [{"command": COMMAND}, {"command": "theirs"}]
    settings.write(json.dumps({"hooks": {"Stop": [{"hooks": hooks}]}}, indent=2))
    settings.uninstall()
    assert settings.read() == json.dumps({"hooks": {"Stop": [{"hooks": hooks[1:]}]}}, indent=2)


def test_the_entry_is_indented_as_the_file_is():
    settings = Settings()
    settings.write('{\n    "z": 1\n}\n')
    settings.install()
    assert settings.read() == json.dumps(json.loads(settings.read()), indent=4) + "\n"


def test_an_install_from_elsewhere_replaces_the_old_one():
    settings = Settings()
    settings.install()
    settings.install(["/new/fm-deliver"])
    assert settings.commands() == ["/new/fm-deliver hook claude"]


def test_a_link_and_the_mode_stay(tmp_path):
    settings, real = Settings(), tmp_path / "dotfile"
    real.write_text("{}")
    real.chmod(0o640)
    settings.path.parent.mkdir()
    settings.path.symlink_to(real)
    settings.install()
    assert settings.path.is_symlink()
    assert COMMAND in real.read_text()
    assert stat.S_IMODE(real.stat().st_mode) == 0o640


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b'{\n  "a": 1\n  "b": 2\n}', "not JSON at line 3, column 3"),
        (b"[]", "not a JSON object"),
        (b'{"hooks": null}', "`hooks` is not an object"),
        (b'{"hooks": {"Stop": {}}}', "`Stop` is not a list"),
        ("{}".encode("utf-16"), "not saved as UTF-8"),
    ],
)
def test_a_broken_file_is_named_and_untouched(text, cause):
    settings = Settings()
    settings.write(text)
    for edit in (settings.install, settings.uninstall):
        with pytest.raises(InputError, match=cause):
            edit()
    assert settings.path.read_bytes() == text


def test_somebody_elses_extension_is_untouched():
    settings = Settings("pi")
    settings.write("// mine")
    for edit in (settings.install, settings.uninstall):
        with pytest.raises(InputError, match="did not write it"):
            edit()
    assert settings.read() == "// mine"


@pytest.mark.parametrize(
    ("name", "variable", "file"),
    [
        ("claude", "CLAUDE_CONFIG_DIR", "settings.json"),
        ("codex", "CODEX_HOME", "hooks.json"),
        ("pi", "PI_CODING_AGENT_DIR", "extensions/fm-deliver.js"),
    ],
)
def test_a_new_file_comes_and_goes_in_that_folder(name, variable, file, tmp_path, monkeypatch):
    monkeypatch.setenv(variable, str(tmp_path))
    settings = Settings(name)
    assert (settings.install(), settings.install()) == (True, False)
    # A prompt hook would make each send wait for the agent's log.
    assert not re.search(codex.HOOK, (tmp_path / file).read_text())
    assert settings.uninstall()
    assert not (tmp_path / file).exists()


def test_the_command_says_which_file_it_changed():
    told = run("hook", "claude", "--install", "--json").object
    assert (told["file"], told["changed"]) == (str(Settings().path), True)
    assert Settings().commands()[0].endswith("/fm-deliver hook claude")
