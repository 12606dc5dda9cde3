"""Run real coding agents offline, against a fake model (Linux only).

`isolate` and `run` exit with COMMAND's status, or 125 if the lab itself failed.
`run` gives COMMAND the agent's HOME, and LAB_TARGET, LAB_PANE, LAB_MODEL_URL and TMUX.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from tests.live.lab.extras import EXTRAS
from tests.live.lab.installation import install, install_extra
from tests.live.lab.isolation import isolate
from tests.live.lab.recipes import RECIPES
from tests.live.lab.session import COLOUR_MODES, TERMINAL_COLOURS, Lab
from tests.live.lab.waiting import LabError


def _size(text: str) -> tuple[int, int]:
    cols, rows = text.split("x")
    return int(cols), int(rows)


def _agent(name: str) -> str:
    if name not in RECIPES | EXTRAS:
        raise argparse.ArgumentTypeError(f"{name!r} is none of {', '.join(RECIPES | EXTRAS)}")
    return name


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m tests.live.lab", description=__doc__)
    actions = parser.add_subparsers(dest="action", required=True)
    installing = actions.add_parser(
        "install", help="install the pinned programs under $FM_LAB_PREFIX"
    )
    installing.add_argument("names", nargs="*", type=_agent, metavar="AGENT", help="these too")
    actions.add_parser("isolate", help="-- COMMAND...: run it with no network")
    run = actions.add_parser("run", help="AGENT [options] -- COMMAND...: run it beside an agent")
    run.add_argument("name", type=_agent)
    run.add_argument("--size", type=_size, default=Lab.size, metavar="COLSxROWS")
    run.add_argument("--theme", choices=TERMINAL_COLOURS, default=Lab.theme)
    run.add_argument("--colours", choices=COLOUR_MODES, default=Lab.colours)
    run.add_argument(
        "--no-report-colours",
        dest="report_colours",
        action="store_false",
        help="leave colour queries unanswered, as a plain detached tmux does",
    )
    run.add_argument("--trust-dialog", action="store_true", help="stop at the trust dialog")
    run.add_argument("--tmux", dest="tmux_binary", type=Path, default=Lab.tmux_binary)
    return parser


def _run_beside_agent(command: list[str], options: dict[str, Any]) -> int:
    with Lab(**options) as lab:
        lab.settle(quiet=0.8)
        env = (
            os.environ
            | lab.home.env
            | {
                "PATH": f"{lab.home.bin}:{os.environ['PATH']}",
                "TMUX": f"{lab.server.socket},{lab.show('#{pid}')},0",
                "LAB_TARGET": lab.target,
                "LAB_PANE": lab.pane,
                "LAB_MODEL_URL": lab.model.url,
            }
        )
        return subprocess.run(command, env=env).returncode


def main(argv: list[str]) -> int:
    parser = _parser()
    split = argv.index("--") if "--" in argv else len(argv)
    options, command = vars(parser.parse_args(argv[:split])), argv[split + 1 :]
    action = options.pop("action")
    if action != "install" and not command:
        parser.error(f"{action} needs a command after --")
    try:
        if action == "install":
            install()
            for name in EXTRAS.keys() & options["names"]:
                install_extra(name)
            return 0
        isolate()
        if action == "isolate":
            os.execvp(command[0], command)
        return _run_beside_agent(command, options)
    except (LabError, OSError, subprocess.CalledProcessError) as error:
        print(f"lab: {error}", file=sys.stderr)
        return 125


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
