"""`reply` and `transcript` of turns that a person began, in each real agent's own log."""

import json

from tests.live.screens import PERMISSION
from tests.live.staging import press_until_gone, token, wait_idle
from tests.live.tiers import in_ci


@in_ci("pi")
def test_a_persons_turns_are_read_whole_with_their_tool_call(last_lab):
    lab = last_lab

    def reply():
        return lab.home.fm("reply", lab.target, "--json").json.get("reply")

    lab.submit(long := f"LINES 200 {token()}")
    lab.wait(lambda: lab.model.long_replies and reply() == lab.model.long_replies[-1], "the reply")
    wait_idle(lab)
    printed = lab.home.fm("reply", lab.target)
    assert (printed.exit_code, printed.stdout) == (0, f"{lab.model.long_replies[-1]}\n")

    lab.submit(tool := f"TOOL {token()}")
    if lab.name in PERMISSION:
        lab.wait_for(PERMISSION[lab.name])
        assert lab.home.fm("reply", lab.target).exit_code == 4
        press_until_gone(lab, "Enter", PERMISSION[lab.name])
    lab.wait(lambda: reply() == "Done.", "the reply after the tool")
    lines = lab.home.fm("transcript", lab.target, "--last", "5", "--json").stdout.splitlines()
    rows = [json.loads(line) for line in lines]
    assert [(row["role"], row["text"].strip()) for row in rows] == [
        ("user", long),
        ("assistant", lab.model.long_replies[-1]),
        ("user", tool),
        ("tool", "touch made-by-tool.txt"),
        ("assistant", "Done."),
    ]
    assert all(row["time"] for row in rows)
