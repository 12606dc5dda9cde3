"""The backend against replies that a real herdr gave."""

import json
from pathlib import Path

import pytest

import fm_deliver
from fm_deliver_herdr.backend import Herdr
from tests.multiplexers.stand_ins.bench import fails
from tests.multiplexers.stand_ins.server import StandIn

FOLDER = Path(__file__).parents[1] / "fixtures/herdr"
WRITES = ("pane.send_input", "pane.send_keys", "pane.send_text")
CHANGES = (*WRITES, "pane.close", "pane.move", "server.live_handoff")
STATES = {
    "busy": ("empty", "busy", "busy"),
    "draft": ("pending", "idle", "idle"),
    "permission": ("unknown", "blocked", "blocked"),
    "picker": ("unknown", "blocked", "idle"),
}


def lines_of(name):
    return list(map(json.loads, (FOLDER / f"{name}.jsonl").read_text("utf-8").splitlines()))


def exchanges_of(name):
    return [(line["request"], line["reply"]) for line in lines_of(name) if "request" in line]


def key_of(request):
    params = request["params"]
    return request["method"], params.get("pane_id"), params.get("source")


class Replay(StandIn):
    """A recording is cut into scenes at each change and each note.

    A request gets the last reply that it had by the end of the present scene. A write ends one.
    """

    def __init__(self, path, name):
        self.replies = {key_of(asked): reply for asked, reply in exchanges_of("empty-server")}
        self.replies["agent.list", None, None] = {"result": {"type": "agent_list", "agents": []}}
        self.asked, self._lines = [], iter(lines_of(name)[1:])
        self.next_scene()
        super().__init__(path, {})

    def next_scene(self):
        for line in self._lines:
            if "note" in line:
                return
            self.replies[key_of(line["request"])] = line["reply"]
            if line["request"]["method"] in CHANGES:
                self.change = line
                return

    def _answer(self, request, session):
        self.asked.append(request)
        if request["method"] not in WRITES:
            return self.frame(self.replies[key_of(request)])
        reply = self.change["reply"]
        self.next_scene()
        return self.frame(reply)


@pytest.fixture
def replay(home, monkeypatch):
    # The recorded processes are not on this machine.
    monkeypatch.setattr("fm_deliver_herdr.backend.start_of", lambda pid: None)
    servers = []

    def start(name):
        servers.append(server := Replay(home / "herdr.sock", name))
        return server, Herdr(server.path)

    yield start
    for server in servers:
        server.stop()


def attach(server, pane):
    return fm_deliver.attach(f"herdr@{server.path}:{pane}")


def test_every_recording_is_replayed():
    source = Path(__file__).read_text("utf-8")
    by_state = {f"{agent}-{state}" for agent in ("claude", "codex") for state in STATES}
    names = {path.stem for path in FOLDER.glob("*.jsonl")} - by_state
    assert [name for name in names if f'"{name}"' not in source] == []


@pytest.mark.parametrize("state", STATES)
@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_an_agents_state(replay, agent, state):
    server, backend = replay(f"{agent}-{state}")
    reading = attach(server, "w1:p1").read()
    told = backend.capture("w1:p1").agent_activity
    assert (reading.harness, reading.composer, reading.activity, told) == (agent, *STATES[state])


@pytest.mark.parametrize(
    ("name", "pane", "key"),
    [
        ("claude-send", "w1:p1", "enter"),
        ("codex-send", "w1:p1", "tab"),
        ("send-practice", "w3:p1", "enter"),
    ],
)
def test_a_send_makes_one_call_between_its_last_look_and_the_key(replay, name, pane, key):
    server, _ = replay(name)
    receipt = attach(server, pane).send("Run the tests.")
    written = [each["params"] for each in server.asked if each["method"] in WRITES]
    assert receipt.outcome == "delivered"
    assert written == [
        {"pane_id": pane, "text": "Run the tests."},
        {"pane_id": pane, "keys": [key]},
    ]
    submit = next(at for at, each in enumerate(server.asked) if "keys" in each["params"])
    assert server.asked[submit - 2]["method"] == "pane.read"


def test_an_empty_server(replay):
    _, backend = replay("empty-server")
    assert (backend.version(), backend.panes()) == ("0.8.2", [])


def with_processes(server, *panes):
    """For a recording in which they were not asked for."""
    reply = next(r for q, r in exchanges_of("shell-prompt") if q["method"] == "pane.process_info")
    server.replies |= {("pane.process_info", pane, None): reply for pane in panes}


def test_herdrs_name_for_an_agent(replay):
    server, backend = replay("agent-name")
    with_processes(server, "w1:p1")
    assert backend.find("reviewer") == "w1:p1"


def test_a_closed_pane(replay):
    server, backend = replay("closed-pane")
    seen = backend.capture("w1:p3")
    backend.close("w1:p3")
    server.next_scene()
    server.next_scene()
    server.next_scene()
    for call in (lambda: backend.paste("w1:p3", "secret", seen), lambda: backend.capture("w1:p3")):
        with fails("no_pane"):
            call()


def test_a_moved_pane_is_followed(replay):
    server, backend = replay("pane-moved")
    server.next_scene()
    with_processes(server, "w4:p1")
    assert backend.find("w2:p2") == "w4:p1"


def test_on_another_machine_the_same_pid_proves_no_handoff(replay):
    server, backend = replay("live-handoff")
    before = backend.capture("w3:p1")
    server.next_scene()
    told = server.replies["pane.get", "w3:p1", None]["result"]["pane"]["terminal_id"]
    assert before.identity != backend.capture("w3:p1").identity == told


def test_a_restart_changes_the_identity(replay):
    server, backend = replay("restart")
    before = backend.capture("w3:p1")
    for _ in range(3):
        server.next_scene()
    with fails("write_refused"):
        backend.press("w3:p1", ["Enter"], before)
    assert backend.capture("w3:p1").identity != before.identity


def test_the_live_screen_of_a_pane_that_is_scrolled_back(replay):
    _, backend = replay("scrolled-back")
    assert backend.capture("w2:p1").screen.endswith("99\n100\n$ ")


def test_a_shells_prompt(replay):
    server, _ = replay("shell-prompt")
    pane = attach(server, "w2:p1")
    assert (pane.read().activity, pane.peek()) == ("gone", "$")
    server.next_scene()
    assert pane.peek() == "$ ls"


def test_many_keys_go_in_the_request_that_took_them_all(replay):
    [taken] = (asked for asked, reply in exchanges_of("too-many-keys") if "result" in reply)
    server, backend = replay("send-practice")
    backend.press("w3:p1", ["Up"] * 2000, backend.capture("w3:p1"))
    assert server.asked[-1] | {"id": "t"} == taken


@pytest.mark.parametrize("refusal", [r for _, r in exchanges_of("errors") if "error" in r])
def test_a_refusal_gives_its_code_and_not_its_words(replay, refusal):
    server, backend = replay("send-practice")
    seen, code = backend.capture("w3:p1"), refusal["error"]["code"]
    server.change = {"reply": refusal}
    with fails("backend_error", maybe_written=not code.startswith("invalid"), saying=f"({code})"):
        backend.paste("w3:p1", "secret", seen)


@pytest.mark.parametrize(
    ("name", "own"), [("open-from-outside", None), ("open-from-inside", "w1:p2")]
)
def test_a_new_pane(replay, monkeypatch, home, name, own):
    server, backend = replay(name)
    [(asked, reply)] = (it for it in exchanges_of(name) if it[0]["method"] == "layout.apply")
    opened = reply["result"]["layout"]["focused_pane_id"]
    server.replies["pane.get", opened, None] = {"error": {"code": "pane_not_found"}}
    if own:
        with_processes(server, own)
        monkeypatch.setenv("HERDR_SOCKET_PATH", server.path)
        monkeypatch.setenv("HERDR_PANE_ID", own)
    assert backend.open(["cat"], cwd=str(home)) == opened
    [ours] = (each["params"] for each in server.asked if each["method"] == "layout.apply")
    place = "workspace_id" if own else "tab_id"
    assert ours[place] == asked["params"][place]
