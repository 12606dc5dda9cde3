import pytest

import fm_deliver
from fm_deliver import ConfigError
from fm_deliver.places.setup import Setup


def harnesses():
    return Setup().registry.harnesses


@pytest.mark.parametrize(
    "encode", [str.encode, lambda s: s.replace("\n", "\r\n").encode("utf-8-sig")]
)
def test_an_override_changes_only_what_it_names(config_folder, encode):
    before = harnesses()["opencode"]
    text = '\n[submit]\nkey = "F9"\nmid_turn = true\n'
    (config_folder / "harnesses/opencode.toml").write_bytes(encode(text))
    after = harnesses()["opencode"]
    assert (after.submit.key, after.submit.mid_turn) == ("F9", True)
    assert repr(after.composer) == repr(before.composer)


def test_false_removes_a_table(config_folder):
    (config_folder / "harnesses/claude.toml").write_text("[paste]\nsplit = false\n")
    assert harnesses()["claude"].paste.split is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[submit\n", "line 1"),
        ("[submit]\nkye = 'Tab'\n", "kye"),
        ("[submit]\nkey = 'Entre'\n", "Entre"),
        ("[proof]\nqueued = '('\n", "proof.queued"),
        ("name = 3\n", "name"),
    ],
)
def test_a_malformed_override_names_its_file_and_cause(config_folder, text, cause):
    (config_folder / "harnesses/claude.toml").write_text(text)
    with pytest.raises(ConfigError, match=rf"claude\.toml.*{cause}"):
        harnesses()


@pytest.mark.parametrize("agent", ["claude", "gemini", "grok", "kimi", "pi"])
def test_an_override_of_a_released_hazard_loads(config_folder, agent):
    override = '[hazards]\nplugin_command = false\ncommand = { cure = "refuse" }\n'
    (config_folder / "harnesses" / f"{agent}.toml").write_text(override)
    hazards = fm_deliver.Setup().registry.harness(agent).hazards
    assert (hazards["command"].cure, "plugin_command" in hazards) == ("refuse", False)
