"""The real kitty on a display of its own, through the example plugin as pip installed it."""

import subprocess
from contextlib import ExitStack, contextmanager

import pytest

from tests.multiplexers.running import Running
from tests.support.needs import EXAMPLES
from tests.support.waiting import until

MARKS = [pytest.mark.kitty]
OPTIONS = (
    *("remember_window_size=no", "initial_window_width=120c", "initial_window_height=40c"),
    "tab_bar_style=hidden",
    # Drawing is done in software, so there is little of it.
    *("font_size=4", "repaint_delay=500", "cursor_blink_interval=0"),
)


@contextmanager
def started(argv, **options):
    with subprocess.Popen(argv, stdin=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def kitty_at(socket, env, control="socket-only"):
    xvfb = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "800x600x24"]
    with started(xvfb, env=env, stdout=subprocess.PIPE, text=True) as display:
        number = display.stdout.readline().strip()
        assert number, "Xvfb did not start."
        options = [f"--override={each}" for each in (*OPTIONS, f"allow_remote_control={control}")]
        argv = ["kitty", "--config=NONE", *options, f"--listen-on=unix:{socket}", "cat"]
        with started(argv, env={**env, "DISPLAY": f":{number}", "LP_NUM_THREADS": "0"}) as kitty:
            until(lambda: answers(socket), "kitty to answer", timeout=60)
            yield kitty


def answers(socket):
    from fm_deliver_kitty.backend import Kitty

    from fm_deliver.plugin import BackendError

    try:
        return Kitty(str(socket)).panes()
    except BackendError as error:
        return error.reason == "access_denied"


@contextmanager
def serve(folder, env):
    with ExitStack() as stack:
        stack.enter_context(pytest.MonkeyPatch.context()).syspath_prepend(EXAMPLES)
        stack.enter_context(kitty_at(folder / "kitty", env))
        yield Running("kitty", str(folder / "kitty"), {"PYTHONPATH": str(EXAMPLES)})
