from tests.plugin.outsiders import backend_source, install
from tests.support.command import run


def test_backends_are_asked_at_once(tmp_path):
    # Each answers only once the other has been asked too.
    meet = """
        def panes(self):
            __import__("outside_meeting").both.wait(self.timeout)
            return []
    """
    meeting = "import threading\nboth = threading.Barrier(2)"
    sources = {name: backend_source(name, meet) for name in ("one", "two")}
    result = run("list", "--json", env=install(tmp_path, meeting=meeting, **sources))
    assert result == (0, "", "")


def test_a_server_that_fails_is_named_beside_the_others(tmp_path, tmux_pane_id, inside):
    hung = "def panes(self): raise BackendError(Reason.BACKEND_TIMEOUT, 'No answer.')"
    patchy = """
        def panes(self): return [PaneInfo(address="bad"), *super().panes()]
        def capture(self, address):
            if address == "bad": raise BackendError(Reason.BACKEND_ERROR, "No screen.")
            return super().capture(address)
    """
    env = install(
        tmp_path,
        hung=backend_source("hung", hung),
        patchy=backend_source("patchy", patchy, base="Tmux"),
    )
    result = run("list", "--json", env=env | inside)
    assert [(o.get("target") or o["backend"], o["reason"]) for o in result.objects] == [
        (f"tmux:{tmux_pane_id}", "placeholder"),
        (f"patchy:{tmux_pane_id}", "placeholder"),
        ("hung", "backend_timeout"),
        ("patchy", "backend_error"),
    ]
    assert result.code == 1
