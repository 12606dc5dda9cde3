"""A broken plugin is named and skipped, and the rest work."""

import threading

import pytest

from fm_deliver.plugin import Backend, BackendError, Capture
from fm_deliver.plugin.guard import Guarded
from tests.plugin.outsiders import HANG, backend_source, hook_source, install
from tests.support.command import report, run

AT_LOAD = {
    "missing": ("import no_such_module", "no_such_module"),
    "garbled": ("def (", "SyntaxError"),
    "exits": ("raise SystemExit(9)", "SystemExit"),
    "future": (backend_source("future") + "API_VERSION = 2", "wants plugin API 2"),
    "raises": (hook_source("return 1 / 0"), "ZeroDivisionError"),
    "junk": (hook_source("return ['junk']"), "register_backends"),
    "junk_paths": (hook_source("return [3]", "register_harnesses"), "register_harnesses"),
    "misspelt": (hook_source("return []", "register_backend"), "no hook register_backend"),
    "unmarked": ("def register_backends(): return []", "lacks @hookimpl"),
    "unspellable": (backend_source("a:b"), "'a:b'"),
    "a_clash": (backend_source("tmux"), "tmux already has the backend 'tmux'"),
    "pty": (backend_source("other"), "has the name of fm_deliver_pty"),
    "abstract": (backend_source("abstract", base="Backend"), "abstract class"),
}
IN_A_CALL = {
    "crashes": ("def panes(self): raise KeyError('x')", "KeyError('x')"),
    "stuck": (f"timeout = 0.1\ndef panes(self): {HANG}", "hung for 1.2 s"),
    "muddled": ("def capture(self, address): return Capture(screen=None)", "wrong result"),
}


def named(result, plugin, cause):
    lines = result.stderr.splitlines()
    return any(f"Skipped the plugin {plugin}:" in line and cause in line for line in lines)


def test_those_broken_at_load_are_named_and_a_send_goes_through(tmp_path, agent, tmux_target):
    sources = {name: source for name, (source, _) in AT_LOAD.items()}
    env = install(tmp_path, unversioned=backend_source("unversioned"), **sources)
    result = run("plugins", "--json", env=env)
    assert [name for name, (_, cause) in AT_LOAD.items() if not named(result, name, cause)] == []
    backends = {o["name"]: o["origin"] for o in result.objects if o["kind"] == "backend"}
    assert backends.items() >= {"tmux": "tmux", "unversioned": "unversioned"}.items()
    assert not backends.keys() & {"future", "other"}
    assert report("send", tmux_target, "Hello.", env=env)["outcome"] == "delivered"
    assert [event.text for event in agent.events("message")] == ["Hello."]


def test_a_hang_at_import_in_a_hook_or_in_a_constructor(tmp_path, config_folder):
    (config_folder / "config.toml").write_text("plugins.timeout = 1.5")
    sources = {
        "at_import": HANG,
        "in_hook": hook_source(HANG),
        "in_init": backend_source("in_init", f"def __init__(self, server): {HANG}"),
    }
    result = run("plugins", "--json", env=install(tmp_path, **sources))
    assert all(named(result, name, "hung for 1.5 s") for name in sources), result.stderr
    assert result.code == 0
    assert "claude" in {entry["name"] for entry in result.objects}


@pytest.mark.parametrize("words", [["list"], ["state", "%0"]], ids=["list", "bare address"])
def test_those_broken_in_a_call_spoil_no_other(tmp_path, agent, tmux_server, tmux_pane_id, words):
    sources = {name: backend_source(name, methods) for name, (methods, _) in IN_A_CALL.items()}
    default = f"def default_server(self): return {str(tmux_server.socket)!r}"
    env = install(tmp_path, sound=backend_source("sound", default, base="Tmux"), **sources)
    result = run(*words, "--json", env=env)
    assert (result.code, result.object["target"]) == (0, f"sound:{tmux_pane_id}")
    assert all(named(result, name, cause) for name, (_, cause) in IN_A_CALL.items()), result


def test_a_write_that_raises_is_unconfirmed_and_quotes_no_text(tmp_path, tmux_target):
    methods = "def paste(self, address, text, seen): raise ValueError(text)"
    env = install(tmp_path, leaky=backend_source("leaky", methods, base="Tmux"))
    result = run("send", "--json", tmux_target.replace("tmux", "leaky", 1), "a secret", env=env)
    assert (result.code, result.object["reason"]) == (3, "bad_plugin")
    assert "ValueError at" in result.stderr
    assert "secret" not in result.stdout + result.stderr


def test_no_key_follows_a_write_that_still_hangs():
    release, pressed = threading.Event(), []

    class Stuck(Backend):
        timeout = 0.01
        panes = capture = None

        def paste(self, address, text, seen):
            release.wait()

        def press(self, address, keys, seen):
            pressed.extend(keys)

    backend, seen = Guarded(Stuck(), "stuck", "stuck"), Capture(screen="")
    with pytest.raises(BackendError) as hung:
        backend.paste("1", "text", seen)
    with pytest.raises(BackendError) as refused:
        backend.press("1", ["Enter"], seen)
    release.set()
    assert (hung.value.maybe_written, refused.value.maybe_written, pressed) == (True, False, [])
