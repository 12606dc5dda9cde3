import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import fm_deliver
from fm_deliver.fleet.when_claims import Claim, KilledWhens
from fm_deliver.places.setup import Setup
from tests.launching.pupil import Pupil
from tests.support.command import EXECUTABLE, report, run
from tests.support.needs import ROOT
from tests.support.practice_log import FILES, log_of, use_reader
from tests.support.sshd import HOST, Sshd
from tests.support.waiting import until

QUICK = {"every": 0.01, "timeout": 60}
# Kills itself just before or after one of the steps around the action.
DYING = """
import os, pkgutil, sys
import fm_deliver
owner, name, count, side, *action = sys.argv[1:]
owner = pkgutil.resolve_name(owner)
real, calls = getattr(owner, name), []
def deadly(*args, **options):
    calls.append(1)
    due = len(calls) == int(count)
    if due and side == "before": os.kill(os.getpid(), 9)
    result = real(*args, **options)
    if due: os.kill(os.getpid(), 9)
    return result
setattr(owner, name, deadly)
fm_deliver.when(action, succeeds=["true"], looks=1, id=os.environ.get("KEY"))
"""
CLAIM = "fm_deliver.fleet.when_claims:Claim"


class Tally:
    def __init__(self, path):
        self.path = path
        path.touch()
        self.argv = self.then(":")

    def then(self, script):
        return ["sh", "-c", f'printf x >> "$0"; {script}', str(self.path)]

    @property
    def count(self):
        return len(self.path.read_text())


@pytest.fixture
def tally(tmp_path):
    return Tally(tmp_path / "tally")


def endings():
    return [e.reason for e in fm_deliver.events("test") if e.kind == "when_ended"]


def is_waiting():
    return Setup().journal.database.query("SELECT 1 FROM whens WHERE step = 'waiting'")


def test_it_fires_only_after_yeses_in_a_row(tally, tmp_path):
    looks = Tally(tmp_path / "looks")
    all_but_the_third = looks.then('test "$(cat "$0")" != xxx')
    assert fm_deliver.when(tally.argv, succeeds=all_but_the_third, **QUICK).ok
    assert (looks.count, tally.count, endings()) == (6, 1, ["fired"])


def test_words_stay_words_and_json_stays_json():
    words = ["$(echo no)", "a b", ";", "--json"]
    result = run("when", "--json", "--succeeds=true", "--looks=1", "--", "printf", "[%s]", *words)
    assert (result.object["status"], result.stderr) == (0, "[$(echo no)][a b][;][--json]")


def test_an_id_fires_once_and_no_id_fires_anew(tally):
    runs = [fm_deliver.when(tally.argv, succeeds=["true"], id="k", **QUICK) for _ in range(2)]
    assert ([(r.ok, r.replayed) for r in runs], tally.count) == ([(True, False), (True, True)], 1)
    with pytest.raises(fm_deliver.InputError, match="another condition"):
        fm_deliver.when(["true"], succeeds=["true"], id="k")
    for _ in range(2):
        fm_deliver.when(tally.argv, succeeds=["true"], **QUICK)
    assert (tally.count, endings()) == (3, ["fired"] * 3)


def test_several_at_once_fire_once(tally):
    words = ["when", "--id=k", "--succeeds=true", "--every=0.05", "--", *tally.argv]
    with ThreadPoolExecutor() as pool:
        codes = {result.code for result in pool.map(lambda _: run(*words), range(4))}
    assert (codes - {4}, tally.count, endings()) == ({0}, 1, ["fired"])


def test_two_at_once_without_an_id_fire_once(tally, monkeypatch):
    held, both = Claim.held, threading.Barrier(2)

    def once_both_have_begun(*args):
        both.wait(60)
        return held(*args)

    monkeypatch.setattr(Claim, "held", once_both_have_begun)
    with ThreadPoolExecutor() as pool:
        runs = [
            pool.submit(fm_deliver.when, tally.argv, succeeds=["true"], every=0.2) for _ in "ab"
        ]
    assert ({run.result().exit_code for run in runs} - {4}, tally.count) == ({0}, 1)


def test_only_a_killed_one_is_reported_as_killed():
    sweep = [KilledWhens(Setup().journal) for _ in range(3)]
    with subprocess.Popen([EXECUTABLE, "when", "--succeeds=false", "--", "true"]) as process:
        until(is_waiting, "it to wait")
        sweep.pop().tick()
        while_it_lived = endings()
        process.kill()
    for duty in sweep:
        duty.tick()
    assert (while_it_lived, endings()) == ([], ["killed"])


def test_a_watch_reports_a_killed_one():
    with subprocess.Popen([EXECUTABLE, "when", "--succeeds=false", "--", "true"]) as process:
        until(is_waiting, "it to wait")
        process.kill()
    fm_deliver.watch(once=True)
    assert endings() == ["killed"]


def test_its_event_names_the_pane_as_other_events_do(
    tmux_server, tmp_path, config_folder, monkeypatch
):
    monkeypatch.setenv("TMUX", f"{tmux_server.socket},{tmux_server.pid},0")
    Pupil(tmp_path, config_folder, tmux_server)
    launched = fm_deliver.launch("practice", name="api")
    assert fm_deliver.when(["true"], target="api", state="idle", **QUICK).harness == "practice"
    (event,) = fm_deliver.events()
    pane = tmux_server.target(launched.target.split(":")[-1])
    assert (event.target, event.name, event.harness) == (pane, "api", "practice")


@pytest.mark.ssh
def test_a_pane_on_another_host(tmux_target, tally):
    with Sshd() as sshd:
        words = [tmux_target, "--host", HOST, "--is=idle", "--looks=1", "--", *tally.argv]
        ended = report("when", *words, env=sshd.client_env)
    assert (ended["host"], tally.count, endings()) == (HOST, 1, ["fired"])


@pytest.mark.ssh
def test_a_failed_turn_on_another_host_runs_nothing(agent, tmux_server, config_folder, tally):
    use_reader(config_folder)
    address = tmux_server.open(agent.argv, env={FILES: str(log_of(agent))})
    target = f"tmux@{tmux_server.socket}:{address}"
    agent.reply("Error 429")
    assert fm_deliver.attach(target).ask("one", wait=60).reason == "turn_failed"
    shared = {name: os.environ[name] for name in ("XDG_CONFIG_HOME", "XDG_STATE_HOME")}
    with Sshd({**shared, "PYTHONPATH": str(ROOT)}) as sshd:
        words = [target, "--host", HOST, "--is=idle", "--looks=1", "--", *tally.argv]
        ended = report("when", *words, env=sshd.client_env, code=1)
    assert (ended["reason"], tally.count, endings()) == ("turn_failed", 0, ["turn_failed"])


def test_other_endings(tally):
    for _ in range(2):
        failed = fm_deliver.when(tally.then("exit 7"), succeeds=["true"], id="k", **QUICK)
        assert (failed.exit_code, failed.status) == (1, 7)
    for check in (["false"], ["sleep", "600"]):
        assert fm_deliver.when(tally.argv, succeeds=check, looks=1, timeout=0.1).exit_code == 4
    assert fm_deliver.when(tally.argv, succeeds=["sh", "-c", "exit 2"], **QUICK).exit_code == 1
    assert endings() == ["action_failed", "timed_out", "timed_out", "check_failed"]
    assert tally.count == 1


def test_a_pane(agent, tmux_server, tmux_pane_id, tmux_target, tally):
    def when(state, **limits):
        return fm_deliver.when(tally.argv, target=tmux_target, state=state, **QUICK | limits)

    agent.busy()
    assert when("busy").ok
    assert when("idle", timeout=0.3).reason == "timed_out"
    agent.release()
    assert run("when", tmux_target, "--is=idle", "--every=0.01", "--", *tally.argv).code == 0
    with pytest.raises(fm_deliver.Error, match="%99"):
        fm_deliver.when(tally.argv, target=tmux_server.target("%99"), state="gone")
    with ThreadPoolExecutor() as pool:
        blocked, gone = pool.submit(when, "blocked"), pool.submit(when, "gone")
        until(lambda: len(is_waiting()) == 2, "both to wait")
        tmux_server.run("kill-pane", "-t", tmux_pane_id)
    assert (blocked.result().reason, gone.result().reason) == ("agent_gone", "fired")
    assert (tally.count, len(endings())) == (3, 5)


@pytest.mark.parametrize("id", ["k", None])
@pytest.mark.parametrize(
    ("moment", "count", "reasons"),
    [
        (f"{CLAIM} note 2 before", 1, ["killed", "fired"]),
        (f"{CLAIM} note 2 after", 0, ["end_not_seen"]),
        ("subprocess:Popen __init__ 2 after", 1, ["end_not_seen"]),
        (f"{CLAIM} end 1 before", 1, ["end_not_seen"]),
        ("fm_deliver.journal.events record 1 after", 1, ["end_not_seen"]),
    ],
)
def test_killed_around_its_action_it_never_fires_twice(tally, moment, count, reasons, id):
    argv = ["env", *["KEY=k"] * bool(id), sys.executable, "-c", DYING, *moment.split(), *tally.argv]
    # The action inherits the pipe, so this waits for it too.
    assert subprocess.run(argv, stdout=subprocess.PIPE).returncode == -signal.SIGKILL
    rerun = fm_deliver.when(tally.argv, succeeds=["true"], looks=1, id=id)
    if not rerun.ok:
        assert fm_deliver.when(tally.argv, succeeds=["true"], looks=1, id=id).exit_code == 3
    assert (rerun.reason, tally.count, endings()) == (reasons[-1], count, reasons)


@pytest.mark.parametrize(
    ("check", "code", "reason"), [("false", 4, "interrupted"), ("true", 3, "end_not_seen")]
)
def test_interrupted(tally, check, code, reason):
    argv = [EXECUTABLE, "when", "--json", "--looks=1", "--succeeds", check, "--"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*argv, *tally.then("read _")], **pipes) as process:
        until(is_waiting if check == "false" else lambda: tally.count, "the moment")
        process.terminate()
        ended = json.loads(process.stdout.read())
    assert (process.returncode, ended["reason"], endings()) == (code, reason, [reason])


@pytest.mark.parametrize(
    ("words", "code", "reason"),
    [
        (["--", "true"], 2, "bad_argument"),
        (["--is=idle", "%1"], 2, "bad_argument"),
        (["--succeeds='", "--", "true"], 2, "bad_argument"),
        (["--succeeds=true", "--every=nan", "--", "true"], 1, "bad_argument"),
        (["--succeeds=true", "--timeout=2", "--", "true"], 1, "bad_argument"),
        (["--succeeds=true", "--", "echo hello"], 1, "program_missing"),
    ],
)
def test_bad_input(words, code, reason):
    assert report("when", *words, code=code)["reason"] == reason
    assert endings() == []
