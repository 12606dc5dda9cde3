"""zellij's traps, on the stand-in and on the real program where it is built."""

import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

import fm_deliver
from fm_deliver.plugin import BackendError, run_program
from fm_deliver.testing.conformance.bench import Bench, Fixtures
from fm_deliver_zellij import wire
from fm_deliver_zellij.backend import Zellij
from fm_deliver_zellij.sessions import Session, server_of, sessions_in
from tests.multiplexers import zellij, zellij_stand_in
from tests.multiplexers.zellij import SESSION
from tests.support.needs import LAB_PREFIX
from tests.support.waiting import ended, until

OLD_ZELLIJ = LAB_PREFIX / "conda/bin/zellij"


@pytest.fixture(
    params=[pytest.param(zellij, marks=zellij.MARKS), zellij_stand_in], ids=["real", "stand-in"]
)
def start(request, home, monkeypatch):
    @contextmanager
    def start():
        env = {"HOME": str(home), "PATH": os.environ["PATH"]}
        with request.param.serve(home, env) as running:
            for name, value in running.env.items():
                monkeypatch.setenv(name, value)
            yield Zellij(running.server)

    return start


@pytest.fixture
def backend(start):
    with start() as backend:
        yield backend


@pytest.fixture
def probe(backend, home):
    return Bench(Fixtures(), backend, home).probe()


def bracketed(text):
    return f"\x1b[200~{text}\x1b[201~".encode()


def showing(backend, address, text):
    until(lambda: text in backend.capture(address).screen, repr(text))
    return backend.capture(address)


def failure(call, *arguments):
    with pytest.raises(BackendError) as caught:
        call(*arguments)
    return caught.value.reason, caught.value.maybe_written


def action(backend, *words):
    env = os.environ | {"ZELLIJ_SOCKET_DIR": backend.server}
    return run_program(["zellij", f"--session={SESSION}", "action", *words], timeout=20, env=env)


def fake_zellij(folder, monkeypatch, script):
    (folder / "zellij").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "zellij").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))


def test_no_process_has_the_text_or_the_keys_among_its_arguments(probe, monkeypatch):
    started, start = [], subprocess.Popen.__init__

    def noting(process, argv, **options):
        started.append(" ".join([*argv, *(options.get("env") or {}).values()]))
        start(process, argv, **options)

    monkeypatch.setattr(subprocess.Popen, "__init__", noting)
    word = os.urandom(8).hex()
    probe.paste(word)
    probe.paste(word * 5000)
    probe.press(*word)
    assert probe.received() == bracketed(word) + bracketed(word * 5000) + word.encode()
    assert started
    for spelling in (word, " ".join(map(str, word.encode()))):
        assert not [line for line in started if spelling in line]


def test_a_megabyte_is_one_paste_that_the_next_key_follows(probe):
    text = "".join(f"{number:06} 語\n" for number in range(100_000))
    probe.paste(text)
    intact = probe.received() == bracketed(text)
    assert intact


def test_a_sender_that_ends_partway_leaves_no_paste_open(backend, probe):
    text = "words " * 100_000
    message = wire.paste_message(int(probe.address.split(":")[1]), text)
    for end in (2, 4, 40_000, len(message) - 1):
        with socket.socket(socket.AF_UNIX) as link:
            link.connect(sessions_in(backend.server)[SESSION].socket)
            link.sendall(message[:end])
    assert probe.received() == b""
    with socket.socket(socket.AF_UNIX) as link:
        link.connect(sessions_in(backend.server)[SESSION].socket)
        link.sendall(message)
    until(lambda: (probe.folder / "input").stat().st_size, "the paste to start")
    intact = probe.received() == bracketed(text)
    assert intact


def test_writes_that_closely_follow_each_other_arrive_once_and_in_order(backend, probe):
    session, pane = sessions_in(backend.server)[SESSION], int(probe.address.split(":")[1])
    texts = [f"{number} " * (1 if number % 20 else 20_000) for number in range(100)]
    for text in texts:
        wire.send(session, wire.paste_message(pane, text), 20)
        wire.send(session, wire.keys_message(pane, b"\r"), 20)
    intact = probe.received() == b"".join(bracketed(text) + b"\r" for text in texts)
    assert intact


@pytest.mark.parametrize(("size", "sent"), [(1, True), (1_000_000, False)])
def test_a_write_to_a_stopped_server_says_whether_it_may_go_in(backend, probe, size, sent):
    session, text = sessions_in(backend.server)[SESSION], "words" * size
    message = wire.paste_message(int(probe.address.split(":")[1]), text)
    server = psutil.Process(server_of(session))
    server.suspend()
    until(lambda: server.status() == psutil.STATUS_STOPPED, "the server to stop")
    assert failure(wire.send, session, message, 0.3) == ("backend_timeout", sent)
    server.resume()
    if sent:
        until(lambda: (probe.folder / "input").stat().st_size, "the paste")
    assert probe.received() == (bracketed(text) if sent else b"")


@pytest.mark.parametrize(("reply", "reason"), [(b"", "backend_error"), (b"?", "backend_timeout")])
def test_a_write_is_not_done_until_the_server_has_answered_and_hung_up(home, reply, reason):
    session = Session("main", str(home / "main"), 0, 0)
    message = wire.paste_message(0, "private words")
    assert failure(wire.send, session, message, 20) == ("no_server", False)
    with socket.socket(socket.AF_UNIX) as listener, ThreadPoolExecutor() as pool:
        listener.bind(session.socket)
        assert failure(wire.send, session, message, 20) == ("no_server", False)
        listener.listen()
        writing = pool.submit(wire.send, session, message, 0.3 if reply else 20)
        with listener.accept()[0] as link:
            link.sendall(reply)
            link.recv(len(message) + 6, socket.MSG_WAITALL)
            if reply:
                writing.exception()
        error = writing.exception()
    assert (error.reason, error.maybe_written) == (reason, True)
    assert "private" not in str(error)


@pytest.mark.parametrize("keeps_namesake", [False, True])
def test_a_session_of_another_contract_is_refused(backend, probe, keeps_namesake):
    seen, known = probe.capture(), Path(backend.server, "contract_version_1", SESSION)
    other = Path(backend.server, "contract_version_2", SESSION)
    other.parent.mkdir()
    with socket.socket(socket.AF_UNIX) as bound:
        bound.bind(str(other))
    aside = known if keeps_namesake else known.rename(Path(backend.server, "aside"))
    try:
        for call in (
            backend.panes,
            probe.capture,
            lambda: backend.paste(probe.address, "words", seen),
            lambda: backend.press(probe.address, ["Enter"], seen),
            lambda: backend.open(["cat"], cwd="/"),
        ):
            with pytest.raises(BackendError, match=r"contract_version_2.*Upgrade") as caught:
                call()
            assert (caught.value.reason, caught.value.maybe_written) == ("unsupported", False)
    finally:
        other.unlink()
        aside.rename(known)
    assert probe.received() == b""


def test_an_exited_pane_gets_no_key(backend, home):
    runs = home / "runs"
    script = 'echo ran >> "$0"; echo ready; read line'
    action(backend, "new-tab", "--name=once", "--", "sh", "-c", script, str(runs))
    until(lambda: any("once" in pane.aliases for pane in backend.panes()), "the tab")
    address = backend.find(f"{SESSION}:once")
    alive = showing(backend, address, "ready")
    backend.press(address, ["Enter"], alive)
    until(lambda: backend.capture(address).dead, "the pane to be held")
    for seen in (alive, backend.capture(address)):
        for key in ("Enter", "Space", "Escape", "C-c"):
            assert failure(backend.press, address, [key], seen) == ("write_refused", False)
    assert fm_deliver.attach(f"zellij@{backend.server}:{address}").send("hi").reason == "agent_gone"
    assert backend.capture(address).dead
    assert runs.read_text() == "ran\n"
    # Unguarded, the same key does run it again.
    action(backend, "write", "--pane-id", f"terminal_{address.split(':')[1]}", "--", "13")
    until(lambda: runs.read_text() == "ran\nran\n", "the second run")


def test_a_paste_does_not_rest_on_a_scrolled_screen(backend):
    address = backend.open(["sh", "-c", r"seq 200; printf '\033[?25lfoot'; cat"], cwd="/")
    showing(backend, address, "foot")
    action(backend, "scroll-up", "--pane-id", f"terminal_{address.split(':')[1]}")
    until(lambda: "foot" not in backend.capture(address).screen, "the scroll")
    old = backend.capture(address)
    assert failure(backend.paste, address, "early", old) == ("write_refused", False)
    backend.paste(address, "late", showing(backend, address, "foot"))
    assert "early" not in showing(backend, address, "late").screen


def test_the_echo_of_one_piece_is_no_scroll_that_stops_the_next(backend, monkeypatch):
    address = backend.open(["sh", "-c", r"printf '\033[?25lfoot'; cat"], cwd="/")
    seen = showing(backend, address, "foot")
    backend.paste(address, "first", seen)
    frames = iter([["foot"], ["foot", "first"]])
    with monkeypatch.context() as redrawing:
        redrawing.setattr(backend._client, "rows", lambda *pane: next(frames))
        backend.paste(address, "second", seen)
    assert "first" in showing(backend, address, "second").screen


def test_a_new_session_of_the_same_name_is_another_pane(start):
    with start() as backend:
        address = backend.open(["cat"], cwd="/")
        old = backend.capture(address)
    with start() as backend:
        assert backend.open(["cat"], cwd="/") == address
        assert backend.capture(address).identity != old.identity
        assert failure(backend.paste, address, "words", old) == ("write_refused", False)


def test_a_shell_that_took_over_is_seen_and_gets_nothing(backend):
    address = backend.open(["sh", "-i"], cwd="/", env={"PS1": "up>"})
    backend.press(address, [*"cat", "Enter"], showing(backend, address, "up>"))
    until(lambda: backend.capture(address).foreground[0].argv == ("cat",), "cat to start")
    seen = backend.capture(address)
    backend.press(address, ["C-d"], seen)
    pane = fm_deliver.attach(f"zellij@{backend.server}:{address}")
    until(lambda: pane.read().activity == "gone", "the shell")
    assert failure(backend.paste, address, "words", seen) == ("write_refused", False)


def test_a_program_knows_its_own_pane(backend):
    code = f"from {Zellij.__module__} import Zellij; print(Zellij().own_pane(), '.'); input()"
    env = {"ZELLIJ_SOCKET_DIR": backend.server}
    address = backend.open([sys.executable, "-c", code], cwd="/", env=env)
    assert f"{address} ." in showing(backend, address, " .").screen


@pytest.mark.zellij
@pytest.mark.parametrize("start", [zellij], indirect=True, ids=["real"])
def test_focus_takes_a_person_who_has_not_typed_to_another_tab(backend):
    def is_shown(address):
        return f"terminal_{address.split(':')[1]}" in action(backend, "list-clients").stdout.split()

    first, second = f"{SESSION}:0", backend.open(["cat"], cwd="/")
    until(lambda: is_shown(first), "the focus to stay")
    for address in (second, second, first):
        assert fm_deliver.attach(f"zellij@{backend.server}:{address}").focus().ok
        until(lambda address=address: is_shown(address), "the focus to move")
    assert failure(backend.focus, f"{SESSION}:99") == ("no_pane", False)


def test_focus_with_nobody_attached_is_no_success(home, monkeypatch):
    fake_zellij(home, monkeypatch, "[ $1 = --version ] && echo zellij 0.45.1 || echo CLIENT_ID")
    (home / "contract_version_1").mkdir()
    with socket.socket(socket.AF_UNIX) as bound:
        bound.bind(str(home / "contract_version_1/main"))
    backend = Zellij(str(home))
    monkeypatch.setattr(backend, "_pane", lambda *pane: None)
    with pytest.raises(BackendError, match="Attach to zellij session main"):
        backend.focus("main:0")


def test_a_missing_pane_or_session_is_no_pane(backend):
    seen = backend.capture(backend.open(["cat"], cwd="/"))
    for address in (f"{SESSION}:99", "other:0", f"{SESSION}:plugin_0", "0"):
        assert failure(backend.capture, address) == ("no_pane", False)
        assert failure(backend.paste, address, "words", seen) == ("no_pane", False)


@pytest.mark.parametrize(
    ("number", "reason"), [(signal.SIGSTOP, "backend_timeout"), (signal.SIGKILL, "no_server")]
)
def test_a_hung_or_dead_server_is_not_a_missing_pane(backend, number, reason):
    address = backend.open(["cat"], cwd="/")
    seen = backend.capture(address)
    server = psutil.Process(server_of(sessions_in(backend.server)[SESSION]))
    server.send_signal(number)
    if number == signal.SIGSTOP:
        until(lambda: server.status() == psutil.STATUS_STOPPED, "the server to stop")
        backend.timeout = 0.3
    else:
        until(lambda: ended(server.pid) and not listening(backend), "the server to end")
    assert failure(backend.capture, address) == (reason, False)
    assert failure(backend.paste, address, "words", seen) == (reason, False)


def listening(backend):
    return zellij_stand_in.listens(f"{backend.server}/contract_version_1/{SESSION}")


def test_no_socket_is_no_server_without_running_zellij(home, monkeypatch):
    monkeypatch.setenv("PATH", str(home))
    assert failure(Zellij(str(home)).panes) == ("no_server", False)
    assert failure(Zellij(str(home)).capture, "main:0") == ("no_server", False)


@pytest.mark.parametrize("reply", ["Unknown action", '{"id": 1}', '[{"id": "one"}]'])
def test_a_senseless_reply_is_an_error(home, monkeypatch, reply):
    fake_zellij(home, monkeypatch, f"[ $1 = --version ] && echo zellij 0.44.0 || echo '{reply}'")
    (home / "contract_version_1").mkdir()
    with socket.socket(socket.AF_UNIX) as bound:
        bound.bind(str(home / "contract_version_1/main"))
    assert failure(Zellij(str(home)).panes) == ("backend_error", False)
    assert failure(Zellij(str(home)).capture, "main:0") == ("backend_error", False)


@pytest.mark.parametrize("drop", ["exit 0", "echo There is no active session! >&2; exit 1"])
def test_a_dropped_call_is_made_again_and_never_means_gone(home, monkeypatch, drop):
    script = f"""[ $1 = --version ] && echo zellij 0.45.1 && exit
        [ -e {home}/well ] && echo '[]' && exit
        [ -e {home}/mending ] && : > {home}/well
        {drop}"""
    fake_zellij(home, monkeypatch, script)
    (home / "contract_version_1").mkdir()
    with socket.socket(socket.AF_UNIX) as bound:
        bound.bind(str(home / "contract_version_1/main"))
    backend = Zellij(str(home))
    backend.timeout = 0.3
    assert failure(backend.panes) == ("backend_timeout", False)
    (home / "mending").touch()
    assert Zellij(str(home)).panes() == []


@pytest.mark.lab
def test_the_real_0_43_is_refused(home, monkeypatch):
    env = {"HOME": str(home), "PATH": os.environ["PATH"]}
    with zellij.serve(home, env, OLD_ZELLIJ) as running:
        monkeypatch.setenv("PATH", running.env["PATH"])
        backend = Zellij(running.server)
        assert backend.version() == "0.43.1"
        assert failure(backend.panes) == ("backend_too_old", False)
        assert failure(lambda: backend.open(["cat"], cwd="/")) == ("backend_too_old", False)
        command = [sys.executable, "-m", "fm_deliver", "send", running.target(f"{SESSION}:0"), "hi"]
        done = run_program(command, timeout=30)
        assert done.code == 1
        assert "zellij 0.43.1" in done.stderr
        assert "0.44 or later" in done.stderr
        # The session stays old after the command is upgraded.
        fake_zellij(home, monkeypatch, "echo zellij 0.45.1")
        assert failure(Zellij(running.server).capture, f"{SESSION}:0") == ("backend_too_old", False)
