"""Having the fake model raise an agent's permission dialog, or ask its questions."""

from tests.live.lab.model import shell_call
from tests.live.lab.protocols import Reply
from tests.live.lab.requests import shell_tool

ASKING_TOOLS = {
    "claude": "AskUserQuestion",
    "codex": "request_user_input",
    "gemini": "ask_user",
    "grok": "ask_user_question",
    "kimi": "AskUserQuestion",
    "opencode": "question",
}
SEVERAL = {"gemini": "multiSelect", "claude": "multiSelect", "opencode": "multiple"}


def latest_request(lab):
    return next(request for request in reversed(lab.model.requests) if request.main)


def running(lab, command):
    """The call of a shell command. The agent must have had a turn, which shows its tools."""
    return shell_call(shell_tool(latest_request(lab).body), command)


def question(lab, words, *labels, several=False):
    options = [{"label": label, "description": f"Take {label}"} for label in labels]
    asked = {"question": words, "header": words.split()[-1].strip("?"), "options": options}
    if lab.name == "codex":
        return asked | {"id": asked["header"]}
    kind = {"type": "choice"} if lab.name == "gemini" else {}
    return asked | kind | {SEVERAL.get(lab.name, "multi_select"): several}


def asking(lab, *questions):
    return Reply(tool=ASKING_TOOLS[lab.name], arguments={"questions": list(questions)})
