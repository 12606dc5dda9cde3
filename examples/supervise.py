"""Wake a supervising agent when another agent opens a dialog, ends a turn or dies.

    fm-deliver watch &
    python supervise.py lead

Runs until it is stopped. Started again, it goes on from the first event that it had not passed on.
"""

import argparse
import shlex
import signal
import sys

import fm_deliver

ADVICE = {
    "dialog_opened": "See `fm-deliver state {0}`, then `fm-deliver answer {0} --expect ID LABEL`.",
    "turn_finished": "Read its work with `fm-deliver peek {0}`.",
    "turn_failed": "See `fm-deliver peek {0}`.",
    "agent_gone": "If it should run, try `fm-deliver relaunch {0} --resume`.",
}


def notice(event: fm_deliver.Event) -> str:
    advice = ADVICE[event.kind].format(shlex.quote(event.target or ""))
    return f"Event {event.seq}, {event.kind}, {event.name or event.target}: {event.detail} {advice}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("supervisor", help="the target of the agent to wake")
    parser.add_argument("--from-now", action="store_true", help="pass over earlier events")
    options = parser.parse_args()
    supervisor = fm_deliver.attach(options.supervisor)
    consumer = f"supervise {options.supervisor}"
    if options.from_now and (earlier := fm_deliver.events(consumer)):
        fm_deliver.acknowledge(earlier[-1].seq, consumer)
    print("Waiting for events. `fm-deliver watch` has to be running.", file=sys.stderr)

    for event in fm_deliver.follow_events(consumer):
        # Told of its own turns, the supervisor would wake itself without end.
        if event.kind in ADVICE and event.target != supervisor.full_target:
            # The id keeps a restart from telling it twice. Behind a draft, the notice is stored.
            id = f"event-{event.seq} for {options.supervisor}"
            receipt = supervisor.send(notice(event), id=id, durable=True)
            print(event.seq, event.kind, event.name or event.target, receipt.outcome, flush=True)
            if not receipt.ok:
                print(receipt.detail, file=sys.stderr)
                return receipt.exit_code
        fm_deliver.acknowledge(event.seq, consumer)
    return 0


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # It is safe to stop at any moment.
    try:
        sys.exit(main())
    except fm_deliver.Error as error:
        sys.exit(str(error))
