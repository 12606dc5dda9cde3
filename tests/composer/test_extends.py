"""A harness file that is laid over another."""

import pytest

from fm_deliver.model.errors import ConfigError
from fm_deliver.plugin.registry import Registry


def harnesses(folder, **files):
    for name, text in files.items():
        (folder / f"{name}.toml").write_text(text)
    return Registry([("harnesses", "fm_deliver_harnesses")], folder).harnesses


def test_a_fork_has_its_parents_rules_and_not_its_identity(tmp_path):
    known = harnesses(
        tmp_path,
        a='extends = "b"\ndialogs.menu = false',
        b='extends = "kilo"\nexit.command = "/bye"',
    )
    fork = known["a"]
    assert (fork.exit.command, fork.launch.command) == ("/bye", ("kilo",))
    assert fork.dialogs.keys() == known["opencode"].dialogs.keys() - {"menu"}
    assert (fork.title, fork.process.names, fork.checked.how) == ("", (), "unverified")


@pytest.mark.parametrize("parent", ['"nobody"', '"a"', '"b"', "[1]"])
def test_a_parent_that_is_missing_or_its_own_child_is_named(tmp_path, parent):
    with pytest.raises(ConfigError, match="`extends` names"):
        harnesses(tmp_path, a=f"extends = {parent}", b='extends = "a"')
