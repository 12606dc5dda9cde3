"""A receipt's line for people: what happened, whether anything was typed, and what to do next."""

from fm_deliver.delivery.progress import Verdict
from fm_deliver.model.obstacles import obstacle_words
from fm_deliver.model.reading import Reading
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import as_argument, with_target

_MOST_QUOTED = 500
_SHORTEST_HIDDEN = 8
_RETRY = "Try again."

_CAUSE_AND_ADVICE = {
    Reason.IN_HISTORY: ("The message is in the conversation.", ""),
    Reason.IN_QUEUE: ("The message is in the agent's queue.", ""),
    Reason.IN_LOG: ("The message is in the agent's session log.", ""),
    Reason.COMMAND_RAN: ("The agent took the command.", ""),
    Reason.PANE_REPLACED: (
        "Another agent is in that pane now.",
        "Check the target with `fm-deliver list`.",
    ),
    Reason.BUSY: ("The agent is busy.", "Try again after `fm-deliver wait TARGET`."),
    Reason.TYPING: ("Somebody is typing in the pane.", "Try again once they have stopped."),
    Reason.HOOK_REFUSED: ("One of the agent's hooks refused the message.", ""),
    Reason.NO_ECHO: ("The pasted text did not fully appear in the input box.", _RETRY),
    Reason.WRITE_REFUSED: ("The pane stopped taking input during the paste.", _RETRY),
    Reason.FOREIGN_TEXT: ("Somebody else's text is in the input box.", "Try again later."),
    Reason.STILL_IN_COMPOSER: (
        "The submit key was pressed, but the text is still in the input box.",
        "",
    ),
    Reason.NO_PROOF: (
        "The message has not appeared in the conversation or in the agent's queue.",
        "",
    ),
    Reason.MAY_HAVE_ANSWERED_DIALOG: (
        "The send was forced while the agent was busy, and its submit key may have answered a "
        "dialog.",
        "",
    ),
    Reason.NOT_SUBMITTED: ("The earlier attempt never reached the conversation.", _RETRY),
    Reason.COMMAND_REJECTED: ("The agent has no such command.", "Check its spelling."),
    Reason.CANCELLED: ("The message was cancelled.", ""),
    Reason.INTERRUPTED: ("The send is still running, or was stopped before it finished.", _RETRY),
}


def detail_for(verdict: Verdict, id: str, reading: Reading | None = None) -> str:
    cause, advice = _cause_and_advice(verdict.reason, reading)
    return with_target(detail_from(cause, verdict, id, advice), reading.target if reading else None)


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
    cause, _ = _cause_and_advice(verdict.reason, reading)
    detail = (
        f"{cause} Text may have been typed: don't resend it yet. "
        f"Run `fm-deliver resolve {as_argument(id)}` to check again. If that can't tell, look "
        "with `fm-deliver peek TARGET`. Use a new id only if the agent doesn't have the message."
    )
    return with_target(detail, reading.target if reading else None)


def _cause_and_advice(reason: Reason, reading: Reading | None) -> tuple[str, str]:
    return _CAUSE_AND_ADVICE.get(reason) or obstacle_words(reason, reading)


def in_own_queue(id: str) -> str:
    return (
        "The message went to the agent's own queue, and is not in its session log yet. It may "
        "still arrive, even after a cancel: don't resend it, run `fm-deliver resolve "
        f"{as_argument(id)}`."
    )


def with_stash(detail: str, key: str) -> str:
    return (
        f"{detail} The draft is in the agent's stash. It comes back after the next message, or "
        f"with {key} in an empty input box."
    )


def how_to_cancel(id: str) -> str:
    """For a stored message that was given up, and keeps its text."""
    word = as_argument(id)
    return (
        f"`fm-deliver cancel --show {word}` prints its text, "
        f"and `fm-deliver cancel {word}` drops it."
    )
