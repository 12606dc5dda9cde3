"""One agent writes and another reviews, until the reviewer approves.

    fm-deliver launch claude --name writer
    fm-deliver launch codex --name reviewer
    python write_and_review.py writer reviewer "Add a --verbose flag."

Exits 0 on approval, 5 if the rounds run out, and otherwise as `fm-deliver ask` does.
"""

import argparse
import sys

import fm_deliver

HOUR = 3600
NO_AGREEMENT = 5

WRITE = "Do this task. Don't commit. End with a summary of your changes.\n\n{task}"
REVISE = "A reviewer read your changes. Fix each point, or say why it is wrong.\n\n{review}"
REVIEW = """\
Review the uncommitted changes in this repository, and change nothing. List what must be fixed.
If nothing must, end with a line that holds only the word APPROVED.

The task: {task}

Its author says: {summary}"""


def ask(role: str, pane: fm_deliver.Pane, text: str) -> str:
    print(f"Asking the {role}. Answer any dialog in {pane.target}.", file=sys.stderr)
    reply = pane.ask(text, wait=HOUR, timeout=HOUR, dialog=HOUR)
    if not reply.ok:
        print(f"The {role} gave no reply. {reply.detail}", file=sys.stderr)
        sys.exit(reply.exit_code)
    print(f"## The {role}\n\n{reply.reply}\n", flush=True)
    return reply.reply or ""


def approves(review: str) -> bool:
    last_line = review.strip().rpartition("\n")[2]
    return last_line.strip(" *_`.") == "APPROVED"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("writer", help="the target of the agent that writes")
    parser.add_argument("reviewer", help="the target of an agent in the same directory")
    parser.add_argument("task")
    parser.add_argument("--rounds", type=int, default=5, help="the most reviews (5)")
    options = parser.parse_args()
    if options.rounds < 1 or not options.task.strip():
        parser.error("give a task, and at least one round")
    writer, reviewer = fm_deliver.attach(options.writer), fm_deliver.attach(options.reviewer)
    if writer.full_target == reviewer.full_target:
        parser.error("the writer and the reviewer are the same pane")

    request = WRITE.format(task=options.task)
    for number in range(1, options.rounds + 1):
        summary = ask("writer", writer, request)
        review = ask("reviewer", reviewer, REVIEW.format(task=options.task, summary=summary))
        if approves(review):
            print(f"Approved in round {number}.", file=sys.stderr)
            return 0
        request = REVISE.format(review=review)
    print("The rounds ran out without approval. Read the last review.", file=sys.stderr)
    return NO_AGREEMENT


if __name__ == "__main__":
    try:
        sys.exit(main())
    except fm_deliver.Error as error:
        sys.exit(f"{error} Nothing was typed.")
    except KeyboardInterrupt:
        sys.exit("Stopped. An agent that was asked goes on with its turn.")
