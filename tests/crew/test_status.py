import random
import string
import tracemalloc

import pytest

from fm_deliver.crew import decisions as status

CORR = "corr=00ff00ff00ff00ff"
ASKED = "needs-decision [key=api]: old\n"
STILL_OPEN = {"api": ("needs-decision", "old")}


@pytest.fixture
def fold(tmp_path):
    def of(text):
        (log := tmp_path / "t1.status").write_bytes(text.encode(errors="surrogateescape"))
        return status.fold(log)

    return of


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("needs-decision [key=api]: which?", {"api": ("needs-decision", "which?")}),
        ("needs-decision: [key=api] which?", {"api": ("needs-decision", "which?")}),
        (f"needs-decision [{CORR}] [key=api]: x", {"api": ("needs-decision", "x")}),
        (f"needs-decision [key=api] [at=10:00] [{CORR}]: x", {"api": ("needs-decision", "x")}),
        (f"needs-decision {CORR} [key=api]: x", {"api": ("needs-decision", "x")}),
        (f"needs-decision {CORR}f [key=api]: x", {}),
        (f"{ASKED}{CORR} resolved [key=api]: x", STILL_OPEN),
        (f"{ASKED}resolved foo=bar [key=api]: x", STILL_OPEN),
        ("blocked [key=a]: [key=b] x", {"a": ("blocked", "[key=b] x")}),
        ("blocked: see [key=b]", {"default": ("blocked", "see [key=b]")}),
        ("blocked: x", {"default": ("blocked", "x")}),
        ("blocked [key=a b]: x", {}),
        (f"{ASKED}done: shipped", STILL_OPEN),
        (f"{ASKED}resolved: x", STILL_OPEN),
        (f"{ASKED}resolved [key=api]: x", {}),
        (f"{ASKED}captain-held [key=api]: x", {}),
        ("blocked [key=pending-reply-1]: x", {}),
        (
            "blocked [key=pending-reply-1]: pending-reply-late: x\n"
            "resolved [key=pending-reply-1]: x",
            {"pending-reply-1": ("blocked", "pending-reply-late: x")},
        ),
        (
            "blocked [key=pending-reply-1]: pending-reply-late: x\n"
            "resolved [key=pending-reply-1]: answered: x\n"
            "captain-held [key=pending-reply-1]: tracked by x",
            {"pending-reply-1": ("blocked", "pending-reply-late: x")},
        ),
        ("blocked [key=db] no access", {"db": ("blocked", "blocked [key=db] no access")}),
        ("blocked [key=db] since noon: no access", {"db": ("blocked", "no access")}),
        ("blocked [key=db]:", {"db": ("blocked", "")}),
        ("blocked since noon [key=db]: x", {}),
        (f"{ASKED}resolved [key=api] by phone", {}),
        (f"{ASKED}resolved [key=api] by phone\r", {}),
        ("blocked: caf\udce9", {"default": ("blocked", "caf\ufffd")}),
    ],
)
def test_each_form_of_line(fold, text, expected):
    assert fold(f"{text}\n") == expected


def test_opening_again_replaces_the_note_and_moves_it_last(fold):
    opened = fold(f"{ASKED}blocked: x\nblocked [key=api]: new\n")
    assert list(opened.items()) == [("default", ("blocked", "x")), ("api", ("blocked", "new"))]


def reference(lines):
    """The same rules, a word at a time. None of the generated tags holds a colon."""
    opened = []
    for line in lines:
        head, colon, note = line.partition(":")
        words = head.split("[")[0].split()
        if not colon or not words or words[1:] not in ([], [CORR]):
            continue
        verb, key, note = words[0], "default", note.strip()
        if "[key=" in head:
            key = head.split("[key=")[1].split("]")[0]
        elif note.startswith("[key="):
            key, note = note.removeprefix("[key=").split("]", 1)
            note = note.strip()
        if not key or set(key) - set(string.ascii_letters + string.digits + "._-"):
            continue
        owned = note.startswith("pending-reply-") and ":" in note
        if key.startswith("pending-reply-") and not owned:
            continue
        if verb in ("needs-decision", "blocked", "resolved", "captain-held"):
            opened = [entry for entry in opened if entry[0] != key]
        if verb in ("needs-decision", "blocked"):
            opened.append((key, (verb, note)))
    return opened


def random_line(rng):
    verbs = ["needs-decision", "blocked", "resolved", "captain-held"] * 3
    verbs += ["done", "paused", "blockedx", f"{CORR} resolved"]
    keys = [f" [key={key}]" for key in ("a", "b", "c.d_E-1", "a b", "", "é", "pending-reply-1")]
    notes = ["", " x: y", " é\u2028blocked: z", " a\rresolved: b", " see [key=b]"]
    notes += [" answered: x", " tracked by x", " pending-reply-late: x"]
    return "".join(
        [
            rng.choice(verbs),
            rng.choice(["", "", "", f" {CORR}", " corr=00ff", " foo=bar"]),
            *rng.sample([*keys, f" [{CORR}]", " [at=1]"], rng.randrange(4)),
            rng.choice([":", ":", ":", " and more:"]),
            rng.choice(["", "", rng.choice(keys)]),
            rng.choice(notes),
        ]
    )


@pytest.mark.parametrize("seed", range(4))
def test_the_fold_agrees_with_a_plain_model_however_the_file_was_saved(fold, seed):
    rng = random.Random(seed)
    for count in [*range(1, 100), 4000]:
        lines = [random_line(rng) for _ in range(count)]
        text = rng.choice(["", "\ufeff"])
        text += "".join(line + rng.choice(["\n", "\r\n", "\n\n", "\r\n \r\n"]) for line in lines)
        text += random_line(rng)[: rng.randrange(80)]
        assert list(fold(text).items()) == reference(lines)


@pytest.mark.parametrize("filler", ["x" * 50, "blocked [key=a]: " + "x" * 32 + "\n"])
def test_memory_is_far_below_the_size_of_the_log(tmp_path, filler):
    log = tmp_path / "t1.status"
    log.write_text(f"blocked: {filler * 80_000}\n{ASKED}")
    tracemalloc.start()
    opened = status.fold(log)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert {"default", "api"} <= opened.keys()
    assert peak < log.stat().st_size / 4


@pytest.mark.parametrize(
    ("text", "paused"),
    [
        ("", False),
        ("paused: for CI\n", True),
        ("\ufeffpaused [at=1]: for CI\r\n\r\n", True),
        ("paused: for CI\nworking: again\n", False),
        ("paused: for CI\nworking: aga", True),
        ("working: x\npaused: for", False),
        ("note: paused: x\n", False),
        pytest.param("working: x\n" * 20_000 + "paused: for CI\n", True, id="long"),
    ],
)
def test_a_pause_lasts_until_the_next_whole_line(home, text, paused):
    home.path("t1", ".status").write_bytes(text.encode())
    assert status.is_paused(home, "t1") is paused


def test_a_task_with_no_log_is_not_paused(home):
    assert not status.is_paused(home, "t1")
