"""Give each line of a file to an agent in a git worktree of its own, and collect the answers.

    python spread_tasks.py tasks.txt --agents 3 -- --permission-mode acceptEdits > answers.jsonl

Prints one JSON object for each task, as it ends. Exits 1 unless every task was answered.
"""

import argparse
import json
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

import fm_deliver

HOUR = 3600


def work(name: str, task: str, harness: str, args: list[str]) -> dict[str, object]:
    row = {"name": name, "task": task, "worktree": None, "answer": None, "problem": None}
    try:
        pane = fm_deliver.launch(harness, name=name, worktree=True, args=args)
    except fm_deliver.Error as error:
        return row | {"problem": error.detail}
    row["worktree"] = pane.launched.cwd if pane.launched is not None else None

    reply = pane.ask(task, timeout=HOUR)
    if reply.reason == "dialog":
        sys.stderr.write(f"{name} waits at a dialog. See `fm-deliver peek {name}`.\n")
        # Under the same id, a task that has gone in is not sent again.
        reply = pane.ask(task, id=reply.id, wait=HOUR, timeout=HOUR, dialog=HOUR)
    if not reply.ok:
        return row | {"problem": reply.detail}  # The agent stays, for a person to look at.
    if not (ended := pane.exit()).ok:
        sys.stderr.write(f"{name} may still be running. {ended.detail}\n")
    return row | {"answer": reply.reply}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("file", type=Path, help="one task on each line, in UTF-8")
    parser.add_argument("args", nargs="*", help="after --, arguments for each agent")
    parser.add_argument("--harness", default="claude", help="the kind of agent (claude)")
    parser.add_argument("--agents", type=int, default=3, help="how many work at once (3)")
    parser.add_argument(
        "--prefix", default=time.strftime("task-%m%d-%H%M%S"), help="of the names and branches"
    )
    options = parser.parse_intermixed_args()
    try:
        lines = options.file.read_text(encoding="utf-8-sig").split("\n")
    except (OSError, UnicodeError) as error:
        sys.exit(f"Can't read {options.file} as UTF-8 text, so nothing was started: {error}")
    tasks = [line.strip() for line in lines if line.strip()]
    if not tasks or options.agents < 1:
        parser.error("give at least one task and one agent")

    code = 0
    with ThreadPoolExecutor(options.agents) as pool:
        jobs = [
            pool.submit(work, f"{options.prefix}-{number}", task, options.harness, options.args)
            for number, task in enumerate(tasks, 1)
        ]
        for job in as_completed(jobs):
            row = job.result()
            print(json.dumps(row), flush=True)
            code = 1 if row["problem"] else code
    return code


if __name__ == "__main__":
    # Ctrl-C ends this at once, and not after the last task. The agents go on in their panes.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(main())
