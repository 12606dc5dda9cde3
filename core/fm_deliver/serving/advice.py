"""What to do after a result, in terms of tools. A result's `detail` speaks of commands."""

from fm_deliver.model.reasons import Reason
from fm_deliver.serving.tool import Fields

_BY_OUTCOME = {
    "done": "Nothing more is needed.",
    "delivered": "Don't send it again. `wait` tells you when the agent has finished.",
    "queued": "Don't send it again. The agent takes it up after its current step.",
    "stored": "Don't send it again. It is delivered once the agent can take it.",
    "failed": "The same call would fail again. Mend what `detail` names, or tell your user.",
    "deferred": "Make the same call again later.",
    "unconfirmed": "It may have taken effect. Look with `state` or `peek` before anything else.",
}
_PERSON_NEEDED = (Reason.DIALOG, Reason.DRAFT)


def next_step(tool: str, result: Fields) -> str:
    outcome, reason = result["outcome"], result["reason"]
    if reason == Reason.REPLIED:
        return _BY_OUTCOME["done"]
    if outcome == "unconfirmed" and "id" in result:
        if tool == "ask" and reason in (Reason.NO_REPLY, Reason.TURN_FAILED, Reason.AGENT_GONE):
            return "No reply came. Read `detail`, and check with `peek` before you ask anew."
        return (
            f"Don't send it as a new message. Call `{tool}` again with the same target and text "
            f"and the id {result['id']}: it goes in at most once."
        )
    if outcome == "deferred" and reason in _PERSON_NEEDED:
        return "`state` shows what is in the way. Tell your user, or call again once it has gone."
    return _BY_OUTCOME[outcome]
