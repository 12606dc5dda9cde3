"""What is particular to Aider: a prompt like a shell's, typed answers, and one log for all runs."""

import sys
from datetime import datetime

import pytest
from msgspec.structs import replace

from fm_deliver.composer.read import read
from fm_deliver.control.pressing import Grip
from fm_deliver.delivery.message import payload_for
from fm_deliver.delivery.progress import Progress
from fm_deliver.delivery.sight import Outgoing
from fm_deliver.delivery.transitions import Phase, Sight
from fm_deliver.model.capture import Process
from fm_deliver.model.request import Terms
from fm_deliver.model.session_log import RunningAgent
from fm_deliver.model.target import Target
from fm_deliver.places.endpoint import Endpoint
from fm_deliver.places.setup import Setup
from fm_deliver_pty.backend import Pty
from tests.composer.screens import EDGE_CASES, HARNESSES, load, processes, with_rows
from tests.delivery.world import pending
from tests.harnesses.recordings import FOLDER, reader, told
from tests.support.waiting import until

AIDER = Process(argv=("python", "/opt/bin/aider"))
PYTHON = Process(argv=("python3",))
HISTORY = (FOLDER / "aider-turns.txt").read_bytes()
STARTED = datetime.fromisoformat(HISTORY.split(b"started at ")[1][:19].decode()).timestamp()


def screen(name):
    return load(EDGE_CASES / f"strangers/aider/{name}.ansi").capture


def log_in(folder, history, since=STARTED - 1):
    (folder / ".git").mkdir(exist_ok=True)
    (folder / ".aider.chat.history.md").write_bytes(history)
    agent = RunningAgent(processes=(AIDER,), cwd=str(folder / "src"), env={}, since=since)
    return reader("aider").owned_by(agent)


@pytest.mark.parametrize("named", [None, "aider"])
@pytest.mark.parametrize(
    "foreground",
    [
        None,
        processes(["bash"]),
        processes(["sh", "-c", "read -p '> '"]),
        processes(["ssh", "host"]),
        (PYTHON,),
        (AIDER, PYTHON),
        (AIDER, replace(PYTHON, redirected=True)),
        (replace(AIDER, relays_to=(PYTHON,)),),
    ],
)
def test_the_prompt_counts_only_while_aider_itself_reads(foreground, named):
    idle = screen("idle-files")
    assert read(replace(idle, foreground=(AIDER,)), HARNESSES, named).composer == "empty"
    assert read(replace(idle, foreground=foreground), HARNESSES, named).composer == "unknown"


def test_a_prompt_under_a_sent_message_is_another_programs():
    idle = screen("idle-interrupted")
    y = idle.cursor[1]
    below = with_rows(idle, {y - 3: "─" * idle.cols, y - 2: "> /run node", y - 1: "Welcome"})
    assert read(below, HARNESSES).composer == "unknown"


@pytest.mark.parametrize(
    ("name", "question", "subject"),
    [
        ("dialog-commands", "Run shell commands?", "echo one\necho two"),
        ("dialog-output", "Add command output to the chat?", ""),
        ("dialog-file", "Add file to the chat?", "notes.txt"),
    ],
)
def test_a_dialog_is_the_last_line(name, question, subject):
    capture = screen(name)
    dialog = read(capture, HARNESSES).dialog
    assert (dialog.question, dialog.subject, dialog.subject_cut) == (question, subject, False)
    assert dialog.choices == ("Yes", "No", "Don't ask again")
    answered = replace(capture, cursor=(0, capture.cursor[1] + 1))
    assert read(answered, HARNESSES).dialog is None


def uncoloured(text, line_mode):
    rows = text.split("\n")
    return replace(
        screen("idle-files"),
        screen=text,
        cursor=(len(rows[-1]), len(rows) - 1),
        foreground=(replace(AIDER, line_mode=line_mode),),
    )


@pytest.mark.parametrize(
    ("text", "line_mode", "composer", "activity"),
    [
        ("Aider\n\n> ", False, "empty", "idle"),
        ("> hi\n\nDone.\n\nmain.py\nask> ", False, "empty", "idle"),
        ("Aider\n\n> mine\n> ", False, "pending", "idle"),
        ("Aider\n\n> ", None, "unknown", "unknown"),
        ("> hi\n\nIt says:\n\n> ", True, "unknown", "unknown"),
        ("> hi\n\nIt says", True, "unknown", "busy"),
        ("$ aider\n\nAider\n", True, "unknown", "unknown"),
    ],
)
def test_without_colour_the_terminals_mode_decides(text, line_mode, composer, activity):
    reading = read(uncoloured(text, line_mode), HARNESSES)
    assert (reading.composer, reading.activity) == (composer, activity)


def test_without_colour_two_commands_are_two_dialogs():
    asked = "\n\n{}\nRun shell command? (Y)es/(N)o [Yes]: "
    one, other = (read(uncoloured(asked.format(c), False), HARNESSES).dialog for c in ("ls", "rm"))
    assert (one.subject, other.subject, one.subject_cut) == ("ls", "rm", True)
    assert one.id != other.id


@pytest.mark.parametrize(("name", "second"), [("aider", "M-Enter"), ("codex", "Enter")])
def test_a_command_gets_the_second_key_where_enter_adds_a_line(name, second):
    outgoing = Outgoing("/exit", HARNESSES[name], Terms(wait=1, timeout=1, command=True))
    left, pressed = pending("/exit \n"), Progress(phase=Phase.SUBMITTED, presses=1)
    assert (outgoing.sight(left, pressed) is Sight.OURS_AFTER_EARLY_KEY) == (name == "aider")
    assert outgoing.submit_key(left, pressed) == second


@pytest.mark.skipif(sys.platform != "linux", reason="The mode is read through /proc.")
def test_an_interrupt_spares_what_was_typed_ahead():
    script = "trap 'read -r line; echo \"kept: $line\"' INT; echo ready; while :; do sleep 9; done"
    pty = Pty()
    address = pty.open(["sh", "-c", script], cwd="/")
    try:
        grip = Grip(Endpoint(Setup(), Target(backend="pty", address=address), pty), None)
        until(lambda: len(grip.look().capture.foreground or ()) == 2, "the sleep")
        grip.press(["a", "b"])
        until(lambda: "ab" in grip.look().capture.screen, "the echo")
        assert grip.signal_for_ctrl_c()
        grip.press(["Enter"])
        until(lambda: "kept: ab" in grip.look().capture.screen, "the line")
    finally:
        pty.close(address)


@pytest.mark.parametrize("cols", range(20, 60))
def test_a_question_may_wrap(cols):
    line = "Run shell command? (Y)es/(N)o/(S)kip all [Yes]: "
    rows = ["", *(line[at : at + cols] for at in range(0, len(line), cols))]
    cursor = (len(line) % cols, 1 + len(line) // cols)
    capture = replace(screen("dialog-file"), screen="\n".join(rows), cols=cols, cursor=cursor)
    dialog = read(capture, HARNESSES).dialog
    assert (dialog.question, dialog.choices) == ("Run shell command?", ("Yes", "No", "Skip all"))


@pytest.mark.parametrize("text", ["/tmp is full", "!ls", "{", "{python"])
def test_a_space_keeps_text_from_running(text):
    assert payload_for(text, HARNESSES["aider"], command=False) == f" {text} "


def test_the_history_tells_each_turn(tmp_path):
    events, _ = log_in(tmp_path, HISTORY).after(0)
    done = ("Done.", "finished")
    assert told(events) == [
        *("hello\n\n> two", "one\n\n> quoted\n\n#### head\n\nend", "finished"),
        *("STALL 60", "interrupted", "SLOW 60", "interrupted"),
        *(" /tmp is full", *done, " !touch ran", *done, " {", *done, "a\tb", *done),
        *("two commands", "```bash\necho one\n\necho two\n```", "finished", "see notes.txt", *done),
        *("both", "```bash\necho a\n```\n\n```bash\necho b\n```", "finished"),
        *("l1 is long enough\nl2 is long enough\nl3\nl4\nl5\nl6\nsay wond", *done),
        *("line 0", *done, "in multi", *done),
        *("FAIL 401", "failed", "FAIL 400", "failed", "retried", *["failed"] * 4, *done),
    ]
    causes = [event.cause for event in events if event.kind == "failed"]
    assert causes == ["login", "context_full", *["rate_limit"] * 4]


def test_a_reply_waits_for_the_note_that_ends_it(tmp_path):
    cut = HISTORY.index(b"> Tokens")
    log = log_in(tmp_path, HISTORY[:cut])
    events, position = log.after(0)
    assert told(events) == ["hello\n\n> two"]
    costs = b"> Tokens: 2k sent, 1k cache write, 1k cache hit, 9 received.\nCost: $0.01.  \n"
    log_in(tmp_path, HISTORY[:cut] + costs)
    assert [event.kind for event in log.after(position)[0]] == ["reply", "finished"]


def test_a_history_that_another_run_writes_is_nobodys(tmp_path):
    log = log_in(tmp_path, HISTORY)
    later = f"\n# aider chat started at {datetime.fromtimestamp(STARTED + 60)}\n\n".encode()
    assert log_in(tmp_path, HISTORY + later) is None
    with pytest.raises(OSError, match="Another run"):
        log.last()
    with pytest.raises(OSError, match="alone"):
        log.candidates(RunningAgent(processes=(), cwd=str(tmp_path), env={}, since=STARTED))
    assert log_in(tmp_path, HISTORY + later, since=STARTED + 59).last() is None
