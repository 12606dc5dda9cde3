"""Our text leaves the composer in modes where Backspace erases nothing."""

import pytest
from msgspec.structs import replace

from fm_deliver.composer.read import read
from fm_deliver.delivery.machine import Machine
from fm_deliver.delivery.progress import Progress
from fm_deliver.delivery.transitions import Phase
from fm_deliver.model.capture import Capture
from fm_deliver.model.request import Terms
from fm_deliver.plugin.installed import built_in_plugins
from fm_deliver.plugin.registry import Registry
from tests.delivery.world import pending

HARNESSES = Registry(built_in_plugins()).harnesses
REFUSED = Progress(phase=Phase.REFUSED, presses=1, refused=True)
KNOCKED = Progress(phase=Phase.KNOCKED, knocking=True, probed=True)
HEARD = replace(KNOCKED, phase=Phase.HEARD)


def keys_for(name, text, progress, reading):
    machine = Machine(text, Terms(wait=3, timeout=9), HARNESSES, 0, (name, progress))
    machine.progress = progress
    steps = (machine.decide(reading, tick / 2) for tick in range(30))
    return " ".join(next(filter(None, steps)).keys)


@pytest.mark.parametrize(
    ("footer", "mode"),
    [
        ("NORMAL · ⚠ 1 warning", "vim_normal"),
        ("NORMAL", "vim_normal"),
        ("INSERT · ⚠ 1 warning", None),
    ],
)
def test_the_footer_names_the_mode(footer, mode):
    screen = f"• Done.  NORMAL\n\n› ¬\n\n  model default · ~/demo\n{footer:>60}"
    reading = read(Capture(screen=screen, cursor=(3, 2)), HARNESSES, "codex")
    assert (reading.text, reading.layout.key_mode) == ("¬", mode)


@pytest.mark.parametrize(
    ("text", "progress", "shown", "mode", "keys"),
    [
        ("a\nb", KNOCKED, "¬", None, "Left Left Left Delete C-e"),
        ("a\nb", KNOCKED, "¬", "vim_normal", "Left Left Left x C-e"),
        ("a\nb", replace(KNOCKED, phase=Phase.LEFT_EDITED), "¬¬", "vim_normal", "X X"),
        ("ab", Progress(phase=Phase.PROBING, probed=True), "¬", None, "Left Left Left Delete C-e"),
        ("ab", Progress(phase=Phase.PROBING, probed=True), "ab¬", "vim_normal", "X"),
        ("ab", REFUSED, "ab", "vim_normal", "X X X"),
        ("a\nb", REFUSED, "a\nb", "vim_normal", "i Backspace Backspace Backspace Backspace"),
        ("a\nb", Progress(phase=Phase.PASTED), "a\nb", "vim_normal", "Tab"),
    ],
)
def test_a_mode_that_shows_has_its_own_keys(text, progress, shown, mode, keys):
    assert keys_for("codex", text, progress, pending(shown, key_mode=mode)) == keys


def test_where_backspace_may_only_move_the_rows_after_the_cursor_go_too():
    keys = keys_for("claude", "a\nb", REFUSED, pending("a\nb", cursor_at_end=False))
    assert keys == "Delete " * 4 + "Backspace " * 4 + "Delete C-k Delete C-k Delete C-k"


def test_a_knock_that_outlasts_its_erasure_is_not_left_as_a_draft():
    keys = keys_for("codex", "a\nb", HEARD, pending("¬", cursor_at_end=False))
    assert keys == "Delete Backspace"


def test_a_padded_paste_is_taken_from_before_a_persons_key():
    shown = pending("[Pasted Content 1001 chars]x")
    keys = keys_for("codex", "বাংলা লেখা", Progress(phase=Phase.PASTED), shown)
    assert keys == "Left Backspace Right"
