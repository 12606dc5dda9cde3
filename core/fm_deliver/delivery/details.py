"""A receipt's line for people: what happened, whether anything was typed, and what to do next."""

from fm_deliver.delivery.progress import Verdict
from fm_deliver.model.reading import Reading
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import as_argument

_MOST_QUOTED = 500
_SHORTEST_HIDDEN = 8
_RETRY = "Try again."
_LOOK = "`fm-deliver state --explain` shows what was seen."

_CAUSE_AND_ADVICE = {
    Reason.IN_HISTORY: ("The message is in the conversation.", ""),
    Reason.IN_QUEUE: ("The message is in the agent's queue.", ""),
    Reason.IN_LOG: ("The message is in the agent's session log.", ""),
    Reason.COMMAND_RAN: ("The agent took the command.", ""),
    Reason.DRAFT: ("A draft is in the composer.", "Try again once it is sent or cleared."),
    Reason.UNPROVEN_DRAFT: (
        "The composer shows text that may be a draft or a suggestion (unproven).",
        "Try again once it has gone.",
    ),
    Reason.SHELL_MODE: ("The composer is in shell mode.", "Try again once it has left that mode."),
    Reason.DIALOG: ("A {kind}dialog is open.", "Answer it, then try again."),
    Reason.NO_COMPOSER: ("No composer has the keyboard; a dialog may be open.", _LOOK),
    Reason.OTHER_CONVERSATION: (
        "The pane shows another conversation: a subagent, a side chat or a list of sessions.",
        "Try again once it is back in the main conversation.",
    ),
    Reason.COPY_MODE: ("The pane is in copy mode or scrolled back.", "Leave that, then try again."),
    Reason.INPUT_OFF: ("The pane's input is turned off.", "Turn it on, then try again."),
    Reason.SUSPENDED: ("The agent's process is stopped.", "Continue it, then try again."),
    Reason.AGENT_GONE: (
        "No agent runs there: only a shell or a dead pane is left.",
        "Start or resume the agent.",
    ),
    Reason.NO_AGENT: ("No known agent runs there.", "Check the target."),
    Reason.PANE_REPLACED: ("Another agent is in that pane now.", "Check the target."),
    Reason.BUSY: ("The agent is in a turn.", "Try again after it."),
    Reason.TYPING: ("Somebody is typing in the pane.", "Try again once they have stopped."),
    Reason.HOOK_REFUSED: ("One of the agent's hooks refused the message.", ""),
    Reason.NO_ECHO: ("The paste never showed whole in the composer.", _RETRY),
    Reason.WRITE_REFUSED: ("The pane stopped taking input during the paste.", _RETRY),
    Reason.FOREIGN_TEXT: ("Somebody else's text is in the composer.", "Try again later."),
    Reason.STILL_IN_COMPOSER: ("The submit key left the text in the composer.", ""),
    Reason.NO_PROOF: ("The message has shown in neither the history nor the queue.", ""),
    Reason.MAY_HAVE_ANSWERED_DIALOG: ("The forced submit key may have answered a dialog.", ""),
    Reason.NOT_SUBMITTED: ("The earlier attempt never reached the conversation.", _RETRY),
    Reason.COMMAND_REJECTED: ("The agent has no such command.", "Check its spelling."),
    Reason.CANCELLED: ("The message was cancelled.", ""),
    Reason.INTERRUPTED: ("The sender has not finished, or was stopped.", _RETRY),
}


def detail_for(verdict: Verdict, id: str, reading: Reading | None = None) -> str:
    cause, advice = _cause_and_advice(verdict, reading)
    return detail_from(cause, verdict, id, advice)


def with_alteration(detail: str, change: str | None) -> str:
    return f"{detail} It is not exactly the text that was given: {change}." if change else detail


def refusal_detail(words: str, text: str) -> str:
    """A hook may quote the message, which a receipt never holds."""
    words, text = " ".join(words.split()), " ".join(text.split())
    words = (words.replace(text, "…") if len(text) >= _SHORTEST_HIDDEN else words)[:_MOST_QUOTED]
    said = f': "{words}"' if words else ""
    return f"One of the agent's hooks refused the message{said}. The agent won't act on it."


def detail_from(cause: str, verdict: Verdict, id: str, advice: str = "") -> str:
    match verdict.outcome:
        case "unconfirmed":
            resolve = f"fm-deliver resolve {as_argument(id)}"
            return f"{cause} Text may have been typed: don't resend it, run `{resolve}`."
        case "failed" | "deferred":
            return f"{cause} Nothing was sent. {advice}".rstrip()
    return cause


def still_in_doubt(verdict: Verdict, id: str, reading: Reading | None) -> str:
    """After a recovery that settled nothing, so that a second one is not the only advice."""
    return (
        f"{_cause_and_advice(verdict, reading)[0]} Text may have been typed: don't resend it "
        f"unseen. `fm-deliver resolve {as_argument(id)}` tries again. If that can't tell, look "
        "with `fm-deliver peek`, and use a new id only if the agent doesn't have the message."
    )


def _cause_and_advice(verdict: Verdict, reading: Reading | None) -> tuple[str, str]:
    cause, advice = _CAUSE_AND_ADVICE.get(verdict.reason, ("The pane is not ready.", _LOOK))
    kind = f"{reading.dialog.kind} " if reading and reading.dialog else ""
    return cause.format(kind=kind), advice


def in_own_queue(id: str) -> str:
    return (
        "The message went to the agent's own queue, and is not in its log yet. It may still "
        f"arrive, even after a cancel: don't resend it, run `fm-deliver resolve {as_argument(id)}`."
    )


def with_stash(detail: str, key: str) -> str:
    return (
        f"{detail} The draft is in the agent's stash. It comes back after the next message, "
        f"or with {key} in an empty composer."
    )


def how_to_cancel(id: str) -> str:
    """For a stored message that was given up, and keeps its text."""
    word = as_argument(id)
    return (
        f"`fm-deliver cancel --show {word}` prints its text, "
        f"and `fm-deliver cancel {word}` drops it."
    )
