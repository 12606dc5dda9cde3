"""From a capture to a reading: processes first, then the frame, then what it holds."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress

from msgspec.structs import replace

from fm_deliver.composer.content import Content
from fm_deliver.composer.identify import Occupant, has_the_terminal, identify, is_agent
from fm_deliver.composer.locate import Located, locate
from fm_deliver.composer.marks import Surroundings
from fm_deliver.composer.prompts import is_shell_row, waiting_prompt
from fm_deliver.composer.views import other_conversation
from fm_deliver.model.capture import Capture
from fm_deliver.model.errors import InputError
from fm_deliver.model.harness import Harness
from fm_deliver.model.keys import parse_key
from fm_deliver.model.reading import Activity, Dialog, Layout, Reading
from fm_deliver.model.reasons import Reason
from fm_deliver.screen.grid import Grid


def read(
    capture: Capture,
    harnesses: Mapping[str, Harness],
    named: str | None = None,
    clients: Collection[str] = (),
) -> Reading:
    """Any screen gives a reading. Only a name that is not in `harnesses` is an error."""
    if named is not None and named not in harnesses:
        known = ", ".join(sorted(harnesses))
        raise InputError(Reason.UNKNOWN_HARNESS, f"No harness is named {named!r}. Use: {known}.")
    grid = Grid(capture)
    evidence: list[str] = []
    sought = {named: harnesses[named]} if named else harnesses
    occupant = identify(capture.foreground, sought, clients)
    name = named or occupant.harness
    if capture.dead or occupant.kind == "shell":
        evidence.append("the pane is dead" if capture.dead else "only a shell is in the foreground")
        reading = replace(_no_composer(grid, name, Reason.AGENT_GONE, "gone"), source="process")
    elif name is None and occupant.kind == "program":
        evidence.append("the foreground program is not an agent")
        reading = replace(_no_composer(grid, None, Reason.NO_AGENT), source="process")
    else:
        evidence.append(_how_known(occupant, named))
        # A fork may draw just what its parent does, and of equals the first is taken.
        candidates = [harnesses[name]] if name else sorted(harnesses.values(), key=_is_fork)
        reading = _read_screen(grid, capture, candidates, name, occupant, evidence)
        reading = _heed_multiplexer(reading, capture, evidence)
        reading = _heed_pane(reading, capture, harnesses.get(name or ""), evidence)
    return replace(reading, evidence=tuple(evidence))


def _is_fork(harness: Harness) -> bool:
    return harness.extends is not None


def _how_known(occupant: Occupant, named: str | None) -> str:
    if occupant.harness:
        return f"a foreground process is {occupant.harness}"
    return f"the agent was named as {named}" if named else "no process names an agent"


def _read_screen(
    grid: Grid,
    capture: Capture,
    candidates: list[Harness],
    name: str | None,
    occupant: Occupant,
    evidence: list[str],
) -> Reading:
    title = capture.title
    found = [each for harness in candidates if (each := locate(grid, harness, title, evidence))]
    found = [each for each in found if not _lacks_its_process(each, capture, evidence)]
    if occupant.kind != "agent":
        found = [each for each in found if not _may_be_a_shell(each)]
    if located := (found[0] if name and found else _recognise(found, candidates)):
        return _read_composer(located, evidence)
    evidence.append("no active input box was found")
    if occupant.kind != "agent" and (row := waiting_prompt(grid)) is not None:
        evidence.append(f"row {row} is a shell's prompt")
        return _no_composer(grid, name, Reason.AGENT_GONE, "gone")
    if dialog := _read_dialog(grid, candidates, name, evidence):
        return dialog
    if name is None:
        return _no_composer(grid, None, Reason.NO_AGENT)
    if view := other_conversation(candidates[0].composer, Surroundings(grid, None, "", title)):
        return _in_other_conversation(candidates[0], view, evidence)
    if occupant.kind == "agent" and (mark := _turn_mark(grid, capture, candidates[0])):
        evidence.append(f"busy mark '{mark}' shows")
        return _no_composer(grid, name, Reason.BUSY, "busy")
    return _no_composer(grid, name, Reason.NO_COMPOSER)


def _lacks_its_process(located: Located, capture: Capture, evidence: list[str]) -> bool:
    harness, frame = located.harness, located.frame
    if frame.rule.shape != "repeated":
        return False
    if capture.foreground and has_the_terminal(capture.foreground, harness):
        # With no rule over it, the prompt could be a quotation in a reply that is being printed.
        line_mode = capture.foreground[-1].line_mode
        if line_mode is False or (line_mode is None and (frame.top_edge or frame.cut_off)):
            return False
    evidence.append(f"no process shows that {harness.name} itself is reading at that prompt")
    return True


def _turn_mark(grid: Grid, capture: Capture, harness: Harness) -> str | None:
    """For an agent that takes its input box away during a turn."""
    rules, around = harness.activity, Surroundings(grid, None, "", None)
    if any(each.relays_to for each in capture.foreground or ()):
        return None
    for name, mark in rules.busy.items():
        if mark.where == "screen" and around.show(mark):
            return name
    foreground = capture.foreground
    if not (rules.hides_cursor and foreground and has_the_terminal(foreground, harness)):
        return None
    if grid.cursor_visible is False:
        return "hidden cursor"
    if not (foreground[-1].line_mode and grid.cursor):
        return None
    # It is in line mode while it starts too, and at a prompt that has no editor.
    sent = [y for y, row in enumerate(grid.rows) if harness.proof.sent.match(f"{row} ")]
    answering = sent and not all(grid.rows[sent[-1] : grid.cursor[1] + 1])
    return "line mode under a sent message" if answering else None


def _read_dialog(
    grid: Grid, candidates: list[Harness], name: str | None, evidence: list[str]
) -> Reading | None:
    from fm_deliver.composer.dialogs import find_dialog

    sightings = [(seen, each.name) for each in candidates if (seen := find_dialog(grid, each))]
    if not sightings:
        return None
    seen, owner = max(
        sightings,
        key=lambda entry: (entry[0].rule.question is not None, bool(entry[0].dialog.choices)),
    )
    evidence.append(f"{owner} dialog '{seen.dialog.kind}' at row {seen.row}")
    # Any agent can draw a numbered list. Only a known question says whose it is.
    harness = owner if seen.rule.question else name
    blocked = _no_composer(grid, harness, Reason.DIALOG, "blocked")
    layout = replace(
        blocked.layout,
        dialog_text=seen.text,
        around_command=seen.around_command,
        question_rows=seen.question_rows,
    )
    return replace(blocked, dialog=seen.dialog, layout=layout)


def _may_be_a_shell(located: Located) -> bool:
    """Only the cursor's column tells some prompts from a shell's."""
    frame, grid = located.frame, located.grid
    return frame.rule.shape == "line" and not grid.cursor and is_shell_row(grid.rows[frame.top])


def _points_into_a_dialog(located: Located, candidates: list[Harness]) -> bool:
    """A bare glyph may be another agent's pointer, or an arrow in what its dialog asks about."""
    from fm_deliver.composer.dialogs import find_dialog

    sightings = (find_dialog(located.grid, each) for each in candidates)
    return any(seen and seen.row >= located.frame.top for seen in sightings)


def _recognise(found: Iterable[Located], candidates: list[Harness]) -> Located | None:
    """Choose by the screen alone. A bare glyph comes last: a status line can start with one."""

    def signed(located: Located) -> bool:
        frame = located.frame
        if frame.rule.no_break_space and frame.glyph:
            first = frame.lines[0]
            if located.grid.has_no_break_space(first.y, first.start - 1):
                return True
        return located.around.show(located.harness.composer.signature)

    def telling(located: Located) -> bool:
        frame, grid = located.frame, located.grid
        unheld = not grid.cursor or located.harness.composer.cursor == "parked"
        if frame.rule.shape == "bare" and unheld and _points_into_a_dialog(located, candidates):
            return False
        return frame.distinctive

    def rank(located: Located) -> tuple[bool, int, bool]:
        frame = located.frame
        last_row = frame.lines[-1].y if frame.lines else frame.top
        return frame.rule.shape != "bare" or signed(located), last_row, signed(located)

    distinct = [each for each in found if signed(each) or telling(each)]
    return max(distinct, key=rank, default=None)


def _read_composer(located: Located, evidence: list[str]) -> Reading:
    grid, harness, around = located.grid, located.harness, located.around
    rules = harness.composer
    if rules.starting and all(map(around.show, rules.starting.values())):
        evidence.append("the agent is still loading")
        return _no_composer(grid, harness.name, Reason.NO_COMPOSER)
    content = located.interior.content(around)
    evidence.append(content.why)
    busy = _busy_mark(located)
    evidence.append(f"busy mark '{busy}' shows" if busy else "no busy mark shows")
    top = max(located.frame.top, 0)
    reading = Reading(
        harness=harness.name,
        composer="empty" if content.text is None else "pending",
        text=content.text,
        activity="busy" if busy else "idle",
        reason=content.reason,
        layout=Layout(
            history=tuple(grid.rows[:top]),
            cursor_at_end=content.cursor_at_end,
            clipped=content.clipped,
            debris=content.debris,
            stolen_keys="".join(
                each.keys for each in rules.key_thieves.values() if around.show(each)
            ),
            submit_key=_offered_key(harness, around),
            shows_every_turn=harness.activity.always_marked and content.text is None,
            failure=_failure(harness, around),
            interrupted=around.show(harness.activity.interrupted),
            key_mode=next(
                (name for name, mode in rules.key_modes.items() if around.show(mode)), None
            ),
        ),
    )
    if located.unfocused:
        evidence.append("the keyboard is in another conversation, beside the main one")
        reading = replace(
            reading,
            composer="unknown",
            text=None,
            reason=Reason.OTHER_CONVERSATION,
            layout=Layout(history=reading.layout.history),
        )
    elif view := _other_view(located, content):
        reading = _in_other_conversation(harness, view, evidence, busy=bool(busy))
    if not around.show(rules.beside_dialog):
        return reading
    from fm_deliver.composer.dialogs import find_dialog

    evidence.append("a dialog waits above the input box")
    seen = find_dialog(grid, harness, above=top)
    return replace(
        reading,
        composer="unknown",
        activity="blocked",
        reason=Reason.DIALOG,
        dialog=seen.dialog if seen else Dialog(kind="unknown"),
        layout=replace(reading.layout, beside_dialog=reading.text is not None),
    )


def _failure(harness: Harness, around: Surroundings) -> str | None:
    mark = harness.activity.failed
    found = next(around.matches(mark), None) if mark else None
    return (found.groupdict().get("words") or found[0]) if found else None


def _offered_key(harness: Harness, around: Surroundings) -> str | None:
    hint = harness.composer.key_hint
    for found in around.matches(hint) if hint else ():
        with suppress(InputError):
            return parse_key(
                (found.groupdict().get("key") or "")
                .replace(" ", "")
                .replace("^", "C-")
                .replace("⌥", "M-")
            )
    return None


def _other_view(located: Located, content: Content) -> str | None:
    lines = located.frame.lines
    # Where styles are lost, a placeholder shows only by the cursor that stands before it.
    if lines and (content.text is None or located.grid.cursor == (lines[0].start, lines[0].y)):
        located.around.note_placeholder(" ".join(line.text for line in lines if line.text))
    return other_conversation(located.harness.composer, located.around)


def _in_other_conversation(
    harness: Harness, view: str, evidence: list[str], *, busy: bool = False
) -> Reading:
    """Its text, its rows and its being at rest say nothing about the main conversation."""
    evidence.append(f"another conversation is in view: {view}")
    reading = Reading(
        harness=harness.name,
        composer="unknown",
        activity="busy" if busy else "unknown",
        reason=Reason.OTHER_CONVERSATION,
    )
    if harness.composer.other_conversations[view].blocks:
        return replace(reading, activity="blocked", dialog=Dialog(kind="sessions"))
    return reading


def _busy_mark(located: Located) -> str | None:
    rules, show = located.harness.activity, located.around.show
    marks = rules.busy if located.around.title else rules.busy | rules.busy_untitled
    for name, mark in marks.items():
        if show(mark) and not (mark.where == "title" and show(rules.stale_title)):
            return name
    return None


def _heed_multiplexer(reading: Reading, capture: Capture, evidence: list[str]) -> Reading:
    """Its word lags behind the screen, and it may call any screen that it doesn't know idle."""
    told = capture.agent_activity
    if reading.reason is not Reason.NO_COMPOSER or told not in ("busy", "blocked"):
        return reading
    evidence.append(f"the multiplexer says that the agent is {told}")
    return replace(reading, activity=told)


def _heed_pane(
    reading: Reading, capture: Capture, harness: Harness | None, evidence: list[str]
) -> Reading:
    """Whatever is drawn, keys may not be reaching the agent."""
    processes = capture.foreground or ()
    if harness and any(each.stopped and is_agent(each, harness) for each in processes):
        evidence.append("the agent's process is stopped")
        reading = replace(reading, activity="unknown", source="process", reason=Reason.SUSPENDED)
    elif capture.scrolled:
        evidence.append("the pane is in copy mode or scrolled back")
        reading = replace(reading, reason=Reason.COPY_MODE)
    elif capture.input_off:
        evidence.append("the pane's input is off")
        reading = replace(reading, reason=Reason.INPUT_OFF)
    else:
        return reading
    return replace(reading, composer="unknown", layout=replace(reading.layout, beside_dialog=False))


def _no_composer(
    grid: Grid, name: str | None, reason: Reason, activity: Activity = "unknown"
) -> Reading:
    return Reading(
        harness=name,
        composer="unknown",
        activity=activity,
        reason=reason,
        layout=Layout(history=tuple(grid.rows)),
    )
