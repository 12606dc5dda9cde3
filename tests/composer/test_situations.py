"""Recordings altered into situations that were not recorded."""

import pytest
from msgspec.structs import replace

import fm_deliver
from fm_deliver.composer.read import read
from fm_deliver.model.capture import Capture
from fm_deliver.model.errors import InputError
from tests.composer import screens
from tests.composer.screens import AGENTS, CAPTURES, HARNESSES, processes, screen, with_rows

every_agent = pytest.mark.parametrize("agent", AGENTS)


def verdict(capture, named=None):
    reading = read(capture, HARNESSES, named)
    return reading.composer, reading.activity, reading.reason


@every_agent
def test_a_shell_or_a_dead_pane_is_gone_whatever_is_drawn(agent):
    idle = screen(f"{agent}/idle-fresh")
    for capture in (replace(idle, foreground=processes(["-zsh"])), replace(idle, dead=True)):
        assert verdict(capture, agent) == ("unknown", "gone", "agent_gone")


@every_agent
def test_a_pane_that_takes_no_keys_is_not_empty(agent):
    idle = screen(f"{agent}/idle-fresh")
    stopped = tuple(replace(each, stopped=True) for each in idle.foreground)
    assert verdict(replace(idle, foreground=stopped)) == ("unknown", "unknown", "suspended")
    assert verdict(replace(idle, scrolled=True)) == ("unknown", "idle", "copy_mode")
    assert verdict(replace(idle, input_off=True)) == ("unknown", "idle", "input_off")


@every_agent
def test_a_viewer_showing_a_saved_screen_is_no_agent(agent):
    viewed = replace(screen(f"{agent}/idle-fresh"), foreground=processes(["less", agent]))
    assert verdict(viewed) == ("unknown", "unknown", "no_agent")
    assert verdict(viewed, agent)[0] == "empty"


@every_agent
@pytest.mark.parametrize("case", ["idle-after-turn", "draft-multiline"])
def test_an_inner_tmux_changes_nothing(agent, case):
    direct = screen(f"{agent}/{case}")
    status = '\x1b[0;30;42m[0] 0:agent*      "host" 17:21 25-Dec-26'
    wrapped = with_rows(direct, {40: status}, foreground=processes(["ssh", "host"]), rows=41)
    assert verdict(wrapped) == verdict(direct)
    assert read(wrapped, HARNESSES).text == read(direct, HARNESSES).text


@every_agent
@pytest.mark.parametrize("prompt", ["$ ", "❯ ", "me@host:~/x$ ", "me@mac x % ", "[me@host x]# "])
def test_a_prompt_under_an_intact_frame_is_gone(agent, prompt):
    idle = screens.no_processes(screen(f"{agent}/idle-fresh"))
    left = with_rows(idle, {40: "\x1b[0m" + prompt}, cursor=(len(prompt), 40), cursor_visible=True)
    for capture in (left, screens.plain(left)):
        assert verdict(capture, agent) == ("unknown", "gone", "agent_gone")


@every_agent
def test_a_draft_with_the_cursor_at_its_start_is_pending(agent):
    for path in (CAPTURES / agent).glob("draft-[sp]*.ansi"):
        draft = screens.load(path)
        x, y = draft.capture.cursor
        text = draft.truth["text"]
        home = replace(
            draft.capture,
            screen=draft.capture.screen.replace("\x1b[7m", ""),
            cursor=(x - len(text), y),
        )
        reading = read(home, HARNESSES)
        assert (reading.composer, reading.text) == ("pending", text)
        assert reading.layout.cursor_at_end is False


@pytest.mark.parametrize("recording", screens.load_all(CAPTURES, "dialog-*"), ids=screens.name_of)
def test_a_dialog_needs_no_rule_to_stop_a_send(recording):
    ruleless = {name: replace(harness, dialogs={}) for name, harness in HARNESSES.items()}
    assert read(recording.capture, ruleless).composer == "unknown"


@pytest.mark.parametrize(
    ("name", "kind", "first_choice", "count", "selected"),
    [
        ("claude/dialog-permission", "permission", "Yes", 4, 0),
        ("claude/dialog-permission-pasted", "permission", "Yes", 4, None),
        ("claude/dialog-trust", "trust", "No, exit", 2, 0),
        ("codex/dialog-permission", "permission", "Yes, proceed", 3, 0),
        ("codex/dialog-picker", "model", "GPT-6.3-Astra", 8, 0),
        ("gemini/dialog-picker", "model", "Auto", 2, 1),
        ("grok/dialog-trust", "trust", "Yes, proceed", 2, None),
        ("kimi/dialog-trust", "trust", "Trust this folder", 2, 0),
        ("opencode/dialog-permission", "permission", "Allow once", 3, 0),
        ("pi/dialog-trust", "trust", "Trust", 5, 0),
    ],
)
def test_a_dialog_is_named_with_its_choices(name, kind, first_choice, count, selected):
    dialog = read(screen(name), HARNESSES).dialog
    assert (dialog.kind, dialog.choices[0]) == (kind, first_choice)
    assert (len(dialog.choices), dialog.selected) == (count, selected)


def test_a_composer_under_a_dialog_keeps_its_text():
    reading = read(screen("claude/dialog-permission-pasted"), HARNESSES)
    assert (reading.text, reading.layout.beside_dialog) == ("please hold on", True)


def test_a_reply_that_quotes_a_dialog_changes_nothing():
    reply = [
        "● It asks:",
        "  Do you want to proceed?",
        "  ❯ 1. Yes",
        "    2. No",
        "  ✻ Thinking… (esc to interrupt)",
        "  Send or clear your message to answer",
    ]
    quoted = with_rows(screen("claude/draft-short"), dict(enumerate(reply, 29)))
    for capture in (quoted, screens.no_cursor(quoted)):
        assert verdict(capture) == ("pending", "idle", "draft")


def test_a_reply_that_starts_like_the_status_row_is_not_busy():
    quoted = with_rows(screen("codex/idle-after-turn"), {8: "• Working (3s • esc to interrupt)"})
    assert verdict(quoted) == ("empty", "idle", "placeholder")


def test_a_survey_steals_digits():
    survey = {32: "● How is Claude doing this session? (optional)", 33: "  1: Bad    2: Fine"}
    reading = read(with_rows(screen("claude/idle-after-turn"), survey), HARNESSES)
    assert (reading.composer, reading.layout.stolen_keys) == ("empty", "0123456789")


def test_a_full_width_rule_in_a_draft_is_text():
    rows = {33: "\x1b[39mabove", 34: "", 35: "─" * 120, 36: "\x1b[7m \x1b[0m"}
    draft = with_rows(screen("pi/draft-multiline"), rows, cursor=(0, 36))
    assert read(draft, HARNESSES).text == "above\n\n" + "─" * 120 + "\n"


def test_a_tall_footer_changes_nothing():
    footer = ["  → main", "  ────────────", "", "  ❯ 1. task", "  $ 0.12", "", "  > x", "  y"]
    tall = with_rows(screen("claude/idle-fresh"), dict(enumerate(footer, 39)), foreground=None)
    assert verdict(tall) == ("empty", "idle", "empty")


def test_half_blocks_around_a_parked_composer():
    rows = [" " + "▄" * 40, "  → Add a follow-up", " " + "▀" * 40, "  Auto"]
    assert verdict(Capture(screen="\n".join(rows))) == ("empty", "idle", "placeholder")


def test_text_in_plain_is_unproven():
    draft = screens.plain(screen("claude/draft-short"))
    assert verdict(draft)[::2] == (
        "pending",
        "unproven_draft",
    )


def test_a_footer_can_vouch_for_a_suggestion():
    assert verdict(screens.plain(screen("claude/idle-ghost")))[::2] == ("empty", "placeholder")


def test_an_unknown_harness_is_an_error():
    with pytest.raises(InputError, match="claude"):
        read(Capture(screen=""), HARNESSES, "clod")


@pytest.mark.parametrize(
    ("agent", "rows"),
    [
        (
            "claude",
            ["─" * 60, " What do you want to do?", "", " ❯ 1. Switch to extra usage", "   2. Stop"],
        ),
        (
            "codex",
            ["  Approaching rate limits", "", "› 1. Switch model", "  2. Keep current model"],
        ),
    ],
)
def test_a_usage_limit_is_a_dialog(agent, rows):
    capture = Capture(screen="\n".join(rows), foreground=processes([agent]))
    for seen in (capture, screens.no_processes(capture)):
        assert verdict(seen) == ("unknown", "blocked", "dialog")


def test_braille_dots_over_the_composer_are_not_text():
    idle = screen("codex/idle-fresh")
    dots = "anything  \x1b[38;2;90;90;90m⠁   ⠄  ⢀"
    dotted = replace(idle, screen=idle.screen.replace("anything", dots))
    assert dotted != idle
    assert verdict(dotted) == ("empty", "idle", "placeholder")


def test_a_new_glyph_is_unknown_until_an_override_names_it(config_folder):
    idle = screen("claude/idle-fresh")
    updated = idle.screen.replace("❯", "▸")
    facts = {"cursor": idle.cursor, "foreground": [["claude"]]}
    assert fm_deliver.classify(updated, **facts).composer == "unknown"
    override = config_folder / "harnesses/claude.toml"
    override.write_text('composer.frames.rules.glyphs = "▸"\n', encoding="utf-8")
    assert fm_deliver.classify(updated, **facts).composer == "empty"


@every_agent
@pytest.mark.parametrize("foreground", [(), processes(["docker", "run", "-it", "box"])])
def test_a_sandbox_leaves_the_screen_to_name_the_agent(agent, foreground):
    reading = read(replace(screen(f"{agent}/idle-fresh"), foreground=foreground), HARNESSES)
    assert (reading.harness, reading.composer) == (agent, "empty")


@pytest.mark.parametrize(
    ("header", "footer", "composer"),
    [
        ("loading", "? for shortcuts", "unknown"),
        ("~/demo", "? for shortcuts", "unknown"),
        ("~/demo", "? for shortcuts        100% context left", "empty"),
    ],
)
def test_codex_takes_no_message_until_its_session_exists(header, footer, composer):
    rows = (
        f"  >_ OpenAI Codex (v0.177.3)\n     {header}\n\n› Ask Codex to do anything\n\n  {footer}"
    )
    assert read(Capture(screen=rows), HARNESSES, "codex").composer == composer


def test_a_first_run_theme_chooser_is_a_dialog():
    rows = " Choose the text style\n\n ❯ 1. Dark mode ✔\n   2. Light mode\n\n" + "╌" * 60
    capture = Capture(screen=rows, foreground=processes(["claude"]))
    assert verdict(capture) == ("unknown", "blocked", "dialog")


@pytest.mark.parametrize(
    ("text", "footer", "composer"),
    [
        ("x" * 12, "Enter:send", "pending"),
        ("x" * 11, "Enter:send", "unknown"),
        ("x" * 12, "Esc:close", "unknown"),
        ("", "Enter:send", "unknown"),
    ],
)
def test_only_a_full_row_excuses_a_hidden_cursor(text, footer, composer):
    rows = f" ╭{'─' * 16}╮\n │ ❯ {text:12} │\n ╰{'─' * 16}╯\n {footer}"
    capture = Capture(screen=rows, styled=True, cursor=(0, 0), cursor_visible=False)
    assert read(capture, HARNESSES, "grok").composer == composer


@pytest.mark.parametrize("first", ["❯\xa0", "  "], ids=["only-the-edge", "rows-of-text-too"])
def test_a_draft_taller_than_the_pane_is_found_by_its_caret_where_there_is_no_cursor(first):
    def shown(end):
        rows = [f"{first}one", "  two", f"  three{end}", "─" * 40, "  ⏸ manual mode on"]
        return Capture(screen="\n".join(rows), styled=True, foreground=processes(["claude"]))

    reading = read(shown("\x1b[7m \x1b[0m"), HARNESSES)
    assert (reading.composer, reading.text) == ("pending", "one\ntwo\nthree")
    assert reading.layout.clipped
    for no_caret in ("", "\x1b[7m selected\x1b[0m"):
        assert verdict(shown(no_caret)) == ("unknown", "unknown", "no_composer")
