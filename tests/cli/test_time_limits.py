"""Every time limit takes a unit."""

import click
import msgspec
import pytest

from fm_deliver.cli import options
from fm_deliver.model.config import Config, HostConfig
from fm_deliver.model.errors import ConfigError
from fm_deliver.plugin.files import read_config

TABLES = {**msgspec.structs.asdict(Config()), "hosts": HostConfig()}
KEYS = [
    (name, field.name)
    for name, table in TABLES.items()
    for field in msgspec.inspect.type_info(type(table)).fields
    if isinstance(field.type, msgspec.inspect.FloatType) and field.name != "keep_days"
]


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("0", 0), ("0s", 0), ("1.5", 1.5), ("30s", 30), ("5m", 300), ("8h", 28800), ("1h30m", 5400)],
)
def test_an_option_takes_seconds_or_a_unit(text, seconds):
    assert options.SECONDS(text) == seconds


@pytest.mark.parametrize("text", ["", "m", "5 m", "5ms", "1h30", "-5m", "soon"])
def test_anything_else_is_refused_with_examples(text):
    with pytest.raises(click.BadParameter, match="30s, 5m or 8h"):
        options.SECONDS(text)


@pytest.mark.parametrize(("table", "key"), KEYS)
def test_each_config_key_in_seconds_takes_a_unit(tmp_path, table, key):
    header = "hosts.far" if table == "hosts" else table
    (tmp_path / "config.toml").write_text(f'[{header}]\n{key} = "5m"\n')
    found = getattr(read_config(tmp_path), table)
    assert getattr(found["far"] if table == "hosts" else found, key) == 300


@pytest.mark.parametrize("line", ['[send]\nwait = "soon"', '[journal]\nkeep_days = "5d"'])
def test_other_text_in_the_config_is_refused(tmp_path, line):
    (tmp_path / "config.toml").write_text(line)
    with pytest.raises(ConfigError):
        read_config(tmp_path)
