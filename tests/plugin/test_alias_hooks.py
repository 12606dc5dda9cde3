"""The hooks beyond backends and harnesses, as an outsider uses them."""

from tests.plugin.outsiders import install
from tests.support.command import run

HEAD = "from fm_deliver.plugin import *\n"
BROKEN = """
class Chore:
    def tick(self): raise KeyError
    def finish(self): pass
@hookimpl
def find_alias(word): raise KeyError(word)
@hookimpl
def list_aliases(): return ["no alias"]
@hookimpl
def register_duties(): return [Chore()]
"""
NAMING = """
@hookimpl
def list_aliases(): return [Alias(name="pet", target={target!r})]
@hookimpl
def find_alias(word): return list_aliases()[0] if word == "pet" else None
"""


def test_a_broken_plugin_is_named_and_the_others_still_work(
    tmp_path, agent, tmux_server, tmux_target
):
    env = install(tmp_path, broken=HEAD + BROKEN, naming=HEAD + NAMING.format(target=tmux_target))
    env["TMUX"] = f"{tmux_server.socket},{tmux_server.pid},0"
    sent = run("send", "pet", "hello", env=env)
    listed = run("list", "--json", env=env)
    watched = run("watch", "--once", env=env)
    assert (agent.messages(), listed.object["name"]) == (["hello"], "pet")
    for result, part in ((sent, "find_alias"), (listed, "list_aliases"), (watched, "job")):
        assert result.code == 0
        assert result.stderr.count(f"Skipped the plugin broken: Its {part}") == 1
    assert "duty_failed" in [event["kind"] for event in run("events", "--json").objects]


def test_a_word_that_two_plugins_know_is_refused(tmp_path, agent, tmux_target):
    source = HEAD + NAMING.format(target=tmux_target)
    result = run("send", "--json", "pet", "hello", env=install(tmp_path, a=source, b=source))
    assert (result.object["reason"], agent.pastes()) == ("ambiguous_target", [])
