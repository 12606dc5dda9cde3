"""What a pane shows, in words for people, and what to do if that is in the way."""

from fm_deliver.model.reading import Reading
from fm_deliver.model.reasons import Reason

_LOOK = "`fm-deliver state TARGET --explain` shows what was seen."
START_AN_AGENT = (
    "Start one with `fm-deliver relaunch TARGET --as HARNESS`. To resume one that fm-deliver "
    "launched or sent to there, run `fm-deliver relaunch TARGET --resume`."
)
_CAUSE_AND_ADVICE = {
    Reason.EMPTY: ("The input box is empty.", _LOOK),
    Reason.PLACEHOLDER: ("The input box is empty.", _LOOK),
    Reason.DRAFT: ("There is a draft in the input box.", "Try again once it is sent or cleared."),
    Reason.UNPROVEN_DRAFT: (
        "The input box shows text, and it is not clear whether that is a draft or a suggestion.",
        "Try again once it has gone.",
    ),
    Reason.SHELL_MODE: ("The input box is in shell mode.", "Try again once it has left that mode."),
    Reason.DIALOG: (
        "A {kind}dialog is open.",
        "Read it with `fm-deliver state TARGET`, answer it, then try again.",
    ),
    Reason.NO_COMPOSER: (
        "The agent's input box was not found, or is not active. A dialog may be open.",
        _LOOK,
    ),
    Reason.OTHER_CONVERSATION: (
        "The pane shows another conversation: a subagent, a side chat or a list of sessions.",
        "Try again once it is back in the main conversation.",
    ),
    Reason.COPY_MODE: ("The pane is in copy mode or scrolled back.", "Leave that, then try again."),
    Reason.INPUT_OFF: ("The pane's input is turned off.", "Turn it on, then try again."),
    Reason.SUSPENDED: ("The agent is suspended.", "Run `fg` in its pane, then try again."),
    Reason.AGENT_GONE: (
        "No agent runs there: only a shell or a dead pane is left.",
        START_AN_AGENT,
    ),
    Reason.NO_AGENT: ("No known agent runs there.", "Check the target with `fm-deliver list`."),
}


def obstacle_words(reason: Reason, reading: Reading | None) -> tuple[str, str]:
    """The cause and the advice. The advice may have a TARGET, for `with_target` to fill in."""
    cause, advice = _CAUSE_AND_ADVICE.get(reason, ("The pane is not ready.", _LOOK))
    kind = f"{reading.dialog.kind} " if reading and reading.dialog else ""
    return cause.format(kind=kind), advice


def summary(reading: Reading) -> str:
    """What the agent is doing, and the state of its input box or of whatever is in its place."""
    shown, _ = obstacle_words(reading.reason, reading)
    if reading.harness is None:
        return shown
    if reading.activity == "unknown":
        return f"{reading.harness} may be idle or busy. {shown}"
    return f"{reading.harness} is {reading.activity}. {shown}"
