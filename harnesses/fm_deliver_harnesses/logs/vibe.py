"""Mistral Vibe: `logs/session/unified/ID/`, a snapshot and a journal of the changes since.

Entry N of the conversation is at position 2N + 1, and the end of a turn just after its last entry.
Only the latest turn's end is stored. An earlier turn counts as finished if it closes with a reply.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from fm_deliver.plugin import LogEvent, Record, RunningAgent, SessionLog, Usage
from fm_deliver_harnesses.logs import _shared as shared
from fm_deliver_harnesses.logs._failures import failed


class Log(SessionLog):
    @classmethod
    def candidates(cls, agent: RunningAgent) -> Sequence[Self]:
        sessions = shared.folder(agent, "VIBE_HOME", ".vibe") / "logs/session"
        leases = shared.changed(agent, sessions.glob("active/*.lock.json"))
        return [
            cls(str(sessions / "unified" / lease["session_id"]))
            for lease in (shared.read_object(Path(each)) for each in leases)
            if "process_id" in lease and _serves(lease["process_id"], agent)
        ]

    @property
    def session(self) -> str:
        return Path(self.place).name

    def end(self) -> int:
        return self.after(0)[1]

    def after(self, position: int) -> tuple[Sequence[LogEvent], int]:
        new = [(at, event) for at, event in _events(*self._state()) if at > position]
        return [event for _, event in new], new[-1][0] if new else position

    def last(self) -> LogEvent | None:
        return next(reversed(self.after(0)[0]), None)

    def usage(self) -> Usage:
        match self._state()[1]:
            case {"session": {"contextUsage": {"inputTokens": int(tokens)}}} if tokens:
                return Usage(context_tokens=tokens)
        return Usage()

    def _state(self) -> tuple[list[Record], Record]:
        """The conversation's entries, and all else that is known of it."""
        root = Path(self.place)
        if not (current := shared.read_object(root / "CURRENT")):
            return [], {}
        try:
            folder = root / "generations" / current["generation"]
            manifest = _load(folder / "manifest.json")
            state = _load(folder / manifest["projection_state"]["path"])["snapshot"]
            entries = state["history"]["entries"]
            for chunk in manifest["projection_state"].get("chunks") or ():
                entries += json.loads((root / f"chunks/{chunk}.json").read_bytes())
            for change in _changes(root / manifest["recovery_journal_segment"]["path"]):
                state = change["state"] if change["op"] == "set_envelope" else state
                entries = _changed(entries, change)
        except (LookupError, TypeError, ValueError) as error:
            raise OSError(f"{root} is not a session that can be read") from error
        return entries, state


def _serves(pid: int, agent: RunningAgent) -> bool:
    """The lease is held by a server that the agent starts outside its own process group."""
    import psutil  # Slow to load, and every send loads a reader.

    with suppress(psutil.Error):
        return not {pid, psutil.Process(pid).ppid()}.isdisjoint(shared.pids(agent))
    return False


def _load(path: Path) -> Record:
    record: Record = json.loads(path.read_bytes())
    return record


def _changes(journal: Path) -> Iterator[Record]:
    with suppress(FileNotFoundError), journal.open("rb") as file:
        for line in file:
            if b'"projection_delta"' in line and line.endswith(b"\n"):
                yield from json.loads(line)["payload"].get("delta", ())


def _changed(entries: list[Record], change: Record) -> list[Record]:
    match change["op"]:
        case "append_entry":
            return [*entries, change["entry"]]
        case "replace_entry":
            return [change["entry"] if each["id"] == change["id"] else each for each in entries]
        case "remove_entry":
            return [each for each in entries if each["id"] != change["id"]]
        case "set_history_entries":
            return list(change["entries"])
    return entries


def _events(entries: list[Record], state: Record) -> Iterator[tuple[int, LogEvent]]:
    latest = state.get("latestTurn") or {}
    closing = {entry.get("turnId"): number for number, entry in enumerate(entries)}
    for number, entry in enumerate(entries):
        time, turn = shared.seconds(entry.get("updatedAt")), entry.get("turnId")
        replied = False
        match entry:
            case {"type": "message", "role": "user", "content": content}:
                text = shared.text_of(content)
                yield 2 * number + 1, LogEvent(kind="message", text=text, time=time)
            case {"type": "message", "role": "assistant", "generationStatus": "completed"}:
                for reply in shared.reply(shared.text_of(entry["content"]), time):
                    replied = True
                    yield 2 * number + 1, reply
        if turn is None or closing[turn] != number:
            continue
        if turn == latest.get("id"):
            yield from ((2 * number + 2, end) for end in _end(latest))
        elif replied:
            yield 2 * number + 2, LogEvent(kind="finished", time=time)


def _end(turn: Record) -> Iterator[LogEvent]:
    time = shared.seconds(turn.get("completedAt"))
    match turn.get("status"):
        case "completed":
            yield LogEvent(kind="finished", time=time)
        case "interrupted":
            yield LogEvent(kind="interrupted", time=time)
        case "failed":
            error = turn.get("error") or {}
            status = (error.get("details") or {}).get("httpStatus")
            yield failed(error.get("message", ""), time, status=status)
