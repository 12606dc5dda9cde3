import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from fm_deliver.delivery.message import lead_alters, payload_for, pieces_of
from fm_deliver.model.delivery_rules import CommandRules, Hazard, PasteRules, SplitRules
from fm_deliver.model.errors import InputError
from fm_deliver.model.harness import Harness
from fm_deliver.model.request import clean
from fm_deliver.model.rules import Pattern

HARNESS = Harness(
    name="model",
    paste=PasteRules(max_bytes=100, strips=Pattern("[\u200b\u00ad]")),
    commands=CommandRules(names=("new",)),
    hazards={
        "command": Hazard(pattern=Pattern("/"), cure="leading-space"),
        "shell": Hazard(pattern=Pattern("!"), cure="leading-space"),
        "quit": Hazard(pattern=Pattern(r"exit\Z"), cure="refuse", effect="quit"),
    },
)


def test_a_slash_goes_on_the_second_line_where_it_would_open_a_popup():
    harness = replace(HARNESS, paste=PasteRules(newline_before_slash=True))
    assert payload_for(" /new", harness, command=True) == "\n/new"
    assert payload_for("/tmp is full", harness, command=False) == "\n /tmp is full"
    assert payload_for("see /tmp first", harness, command=False) == "see /tmp first"


@pytest.mark.parametrize(
    "saved",
    [
        b"one\n\ntwo",
        b"\xef\xbb\xbfone\r\n\r\ntwo\r\n",
        b"\n \none\r\rtwo\n\n",
        b"\x1b[01;31m\x1b[Kone\x1b[m\x1b[K\n\n\x1b[38:2::1:2:3mtwo\x1b(B\x1b[m",
    ],
)
def test_text_as_people_save_it_is_the_same_message(saved):
    assert clean(saved) == "one\n\ntwo"


@pytest.mark.parametrize(
    ("message", "reason", "place"),
    [
        (" \n\t\u00a0\u200b", "blank_message", ""),
        (b"ab\xff", "invalid_utf8", "byte 3"),
        ("ab\udcff", "invalid_utf8", "byte 3"),
        ("one\nab\x1b[201~", "control_character", "line 2, column 3"),
        ("\x9b201~", "control_character", "U+009B"),
        ("x" * (2**20 + 1), "too_large", "1,048,576"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_bad_text_is_refused_with_its_place(message, reason, place):
    with pytest.raises(InputError) as refusal:
        clean(message)
    assert refusal.value.reason == reason
    assert place in refusal.value.detail


@pytest.mark.parametrize(
    ("text", "payload"),
    [
        ("Run the tests.", "Run the tests."),
        ("see @main.py", "see @main.py "),
        ("a\\", "a\\ "),
        ("!ls now", " !ls now"),
        ("/ne", " /ne "),
        ("/newer words", " /newer words"),
        ("a\u200bb \u200b", "ab"),
        ("\u200b!ls now", " !ls now"),
        ("exit early", "exit early"),
    ],
)
def test_spaces_keep_text_a_message(text, payload):
    assert payload_for(text, HARNESS, command=False) == payload


def test_what_no_space_cures_is_refused_unless_it_is_meant_as_a_command():
    with pytest.raises(InputError, match="would quit"):
        payload_for(" exit", HARNESS, command=False)
    assert payload_for("exit", HARNESS, command=True) == "exit"


@pytest.mark.parametrize("text", ["/new", " /NEW x", "/ new", "/new\nx", "\u200b\u200e/new"])
def test_a_real_command_is_refused(text):
    with pytest.raises(InputError, match="would run it as a command"):
        payload_for(text, HARNESS, command=False)


def test_text_that_the_agent_would_strip_to_nothing_is_blank():
    with pytest.raises(InputError, match="blank"):
        payload_for("\u00ad", HARNESS, command=False)


def leading_with(lead, **rules):
    slash = Hazard(pattern=Pattern("/"), cure="leading-space", lead=lead)
    return Harness(name="model", hazards={"slash": slash}, **rules)


@pytest.mark.parametrize("text", ["/ship it", " /ship it", "\ufeff\u200e /ship it"])
def test_the_lead_goes_before_any_slash_with_no_list_of_names(text):
    assert payload_for(text, leading_with("\x85"), command=False) == "\x85" + text


def test_only_a_lead_that_is_not_white_space_alters():
    assert lead_alters("/tmp is full", leading_with("\n\x85\x1f")) is None
    assert lead_alters("see /tmp", leading_with("\u2060")) is None
    assert "U+2060" in lead_alters("/tmp is full", leading_with("\u2060"))


def test_an_agent_with_commands_in_files_needs_more_than_a_space():
    commands = CommandRules(files=("~/.a/*.md",))
    with pytest.raises(InputError, match="would run it as a command"):
        payload_for("/ship it", leading_with(" ", commands=commands), command=False)
    assert payload_for("/a b", leading_with("\x85", commands=commands), command=False) == "\x85/a b"


@pytest.mark.parametrize(
    ("text", "payload"), [("/ne", "/ne "), ("/new", "/new"), ("/mo", "/mo"), ("/ne x", "/ne x")]
)
def test_a_space_keeps_the_popup_from_completing_a_misspelt_command(text, payload):
    rules = CommandRules(names=("new",), picked=("mo",), closes_popup=" ")
    assert payload_for(text, replace(HARNESS, commands=rules), command=True) == payload


PICTURES = leading_with(
    "\n\n\n",
    paste=PasteRules(
        split=SplitRules(up_to_bytes=40, chars=20, newlines=2),
        attaches=Pattern(r"/\w+\.png$"),
        attach_guard="\x85",
    ),
)


@pytest.mark.parametrize(
    ("text", "idle", "pieces"),
    [
        ("see\n/a.png\nok", True, ("see\n/a.p", "ng\nok")),
        ("see\n/a.png\nok", False, ("see\n/a.p", "ng\nok")),
        ("a\nb\nc\nd", False, ("a\nb\nc\nd",)),
        ("/ship it", True, ("\n\n\n/ship it",)),
        ("/a.png\nok", True, ("\n\n\n/a.png\x85\nok",)),
        ("x" * 40 + "\n/a.png\nok", True, ("x" * 40 + "\n/a.png\x85\nok",)),
    ],
)
def test_no_paste_holds_a_path_that_would_be_attached(text, idle, pieces):
    assert pieces_of(payload_for(text, PICTURES, command=False), PICTURES, idle=idle) == pieces


def test_a_harness_may_have_a_lower_limit():
    with pytest.raises(InputError, match="100 bytes for model"):
        payload_for("é" * 51, HARNESS, command=False)


@given(st.text("ab \n\t🙂", min_size=1, max_size=200))
def test_pieces_are_small_and_add_up(text):
    paste = PasteRules(split=SplitRules(up_to_bytes=1000, chars=20, newlines=2))
    pieces = pieces_of(text, replace(HARNESS, paste=paste))
    assert "".join(pieces) == text
    for piece in pieces:
        assert 0 < len(piece.replace("\t", "    ").encode("utf-16-le")) // 2 <= 20
        assert piece.count("\n") <= 2
