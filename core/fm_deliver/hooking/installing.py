"""Putting the hook in an agent's settings, and taking it out again."""

import json
import os
import re
import shlex
import stat
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from fm_deliver.hooking.json_text import Addition, Document, Node, added, taken_back
from fm_deliver.hooking.turn_end import note_hook, rules_of
from fm_deliver.model.errors import InputError
from fm_deliver.model.harness import Harness, HookRules
from fm_deliver.model.reasons import Reason
from fm_deliver.model.request import digest_of
from fm_deliver.places.locks import lock
from fm_deliver.places.setup import Setup
from fm_deliver.plugin.files import anchored, sync
from fm_deliver.sending.send import hooks_folder

_LOCK_SECONDS = 10


class _Undo(msgspec.Struct):
    """A file doesn't show whether it, or an empty list in it, was there before the hook."""

    digest: str
    additions: list[Addition]
    created: bool


def settings_file(rules: HookRules) -> Path:
    folder = os.getenv(rules.variable) or f"~/{rules.folder}"
    return Path(anchored(os.path.expanduser(folder)), rules.file)


def note_of(setup: Setup, rules: HookRules) -> Path:
    """It exists from an install until the uninstall."""
    return hooks_folder(setup) / digest_of(os.path.realpath(settings_file(rules)))[:32]


def install(setup: Setup, harness: Harness, program: Sequence[str]) -> bool:
    """`program` starts fm-deliver. False if the hook was there already."""
    rules, argv = rules_of(setup, harness), [*program, "hook", harness.name]
    with _editing(setup, rules) as (path, note, old):
        if rules.script:
            _check_own_script(rules, old)
            new = rules.script.replace("{argv}", json.dumps(argv))
            note.touch()
        else:
            entry = json.loads(rules.entry.replace("{command}", json.dumps(shlex.join(argv))))
            if old is not None and _is_whole(_hooks_in(old, rules, harness), entry["hooks"][0]):
                return False
            rest = None if old is None else _without_hook(old, rules, harness, note)
            additions = _additions(rest or "", rules.event, entry)
            new = added(rest or "", additions)
            _write(note, msgspec.json.encode(_Undo(digest_of(new), additions, rest is None)))
        if new != old:
            _write(path, new.encode())
        return new != old


def uninstall(setup: Setup, harness: Harness) -> bool:
    """False if the hook was not there."""
    rules = rules_of(setup, harness)
    with _editing(setup, rules) as (path, note, old):
        if old is None:
            return False
        if rules.script:
            _check_own_script(rules, old)
        new = None if rules.script else _without_hook(old, rules, harness, note)
        if new is None:
            path.unlink()
        elif new != old:
            _write(path, new.encode())
        note.unlink(missing_ok=True)
        return new != old


@contextmanager
def _editing(setup: Setup, rules: HookRules) -> Iterator[tuple[Path, Path, str | None]]:
    """The file behind any links, the note of what was added to it, and its text."""
    shown = settings_file(rules)
    path = Path(os.path.realpath(shown))
    note_hook(setup)
    with lock(setup.state, f"the file {path!a}", time.monotonic() + _LOCK_SECONDS):
        try:
            if path.exists() and not path.is_file():
                raise ValueError("it is not a plain file")
            text = path.read_bytes().decode() if path.exists() else None
            yield path, note_of(setup, rules), text
        except (OSError, ValueError, RecursionError) as error:
            detail = f"Can't edit {shown}: {_cause(error)}. Nothing was changed. "
            raise InputError(Reason.BAD_FILE, f"{detail}Fix that and run this again.") from None


def _cause(error: Exception) -> str:
    match error:
        case json.JSONDecodeError():
            return f"it is not JSON at line {error.lineno}, column {error.colno}"
        case UnicodeDecodeError():
            return "it is not saved as UTF-8"
        case RecursionError():
            return "it is nested too deeply"
        case OSError():
            return str(error.strerror)
    return str(error)


def _check_own_script(rules: HookRules, text: str | None) -> None:
    if text is not None and rules.script.splitlines()[0] not in text:
        raise ValueError("fm-deliver did not write it, so it has to be renamed first")


def _is_blank(text: str) -> bool:
    return not text.removeprefix("\ufeff").strip()


def _way_to(document: Document, event: str) -> list[Node]:
    """The top, its `hooks` and the event's list, as far as they exist."""
    way = [document.root]
    if not isinstance(document.root.value, dict):
        raise ValueError("it is not a JSON object")
    for key, kind, noun in (("hooks", dict, "an object"), (event, list, "a list")):
        if (node := document.child(way[-1], key)) is None:
            break
        if not isinstance(node.value, kind):
            raise ValueError(f"its `{key}` is not {noun}")
        way.append(node)
    return way


def _additions(text: str, event: str, entry: object) -> list[Addition]:
    if _is_blank(text):
        return [(len(text), json.dumps({"hooks": {event: [entry]}}, indent=2) + "\n")]
    document = Document(text)
    way = _way_to(document, event)
    key, value = (("hooks", {event: [entry]}), (event, [entry]), (None, entry))[len(way) - 1]
    return document.additions(way[-1], key, value)


def _ways_to_ours(document: Document, event: str, harness: Harness) -> Iterator[list[Node]]:
    """From the top to each hook that runs this command, wherever fm-deliver was installed."""
    ours = re.compile(rf"fm[-_]deliver['\"]? hook {re.escape(harness.name)}\Z")
    way = _way_to(document, event)
    for group in document.children(way[2]) if way[2:] else ():
        hooks = document.child(group, "hooks") if isinstance(group.value, dict) else None
        for hook in document.children(hooks) if hooks and isinstance(hooks.value, list) else ():
            if (
                hooks
                and isinstance(hook.value, dict)
                and ours.search(f"{hook.value.get('command')}")
            ):
                yield [*way, group, hooks, hook]


def _is_whole(found: list[dict[str, object]], wanted: dict[str, object]) -> bool:
    """One that was written by hand may lack what lets it wait. Its time limit is the user's."""
    if len(found) != 1 or not wanted.keys() <= found[0].keys():
        return False
    return all(found[0][key] == wanted[key] for key in wanted.keys() - {"timeout"})


def _hooks_in(text: str, rules: HookRules, harness: Harness) -> list[dict[str, object]]:
    ways = () if _is_blank(text) else _ways_to_ours(Document(text), rules.event, harness)
    return [way[-1].value for way in ways]


def _without_hook(text: str, rules: HookRules, harness: Harness, note: Path) -> str | None:
    """None if there was no file before the hook."""
    with suppress(FileNotFoundError, msgspec.DecodeError):
        undo = msgspec.json.decode(note.read_bytes(), type=_Undo)
        if undo.digest == digest_of(text):
            return None if undo.created else taken_back(text, undo.additions)
    while _hooks_in(text, rules, harness):
        document = Document(text)
        way = next(_ways_to_ours(document, rules.event, harness))
        if len(way[-2].value) == 1:  # Its group goes with it, and so does whatever that empties.
            del way[-2:]
            while len(way) > 2 and len(way[-2].value) == 1:
                del way[-1]
        text = document.without(way[-2], way[-1])
    return text


def _write(path: Path, data: bytes) -> None:
    """The agent may read it at any moment, so it is replaced whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    before = path.stat() if path.exists() else None
    if before and not before.st_mode & stat.S_IWUSR:
        raise ValueError("it is read-only")
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".fm-deliver-") as folder:
        new = Path(folder, "new")
        with new.open("wb") as file:
            file.write(data)
            file.flush()
            sync(file.fileno())
        if before:
            os.chown(new, before.st_uid, before.st_gid)
            new.chmod(stat.S_IMODE(before.st_mode))
        new.replace(path)
