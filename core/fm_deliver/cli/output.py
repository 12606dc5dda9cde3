"""Results go to stdout, and messages for people to stderr. Text from a pane stays text."""

import io
import os
import select
import shlex
import stat
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import TextIO

import click
import msgspec

from fm_deliver.model.errors import BackendError, Error
from fm_deliver.model.hints import with_hint
from fm_deliver.model.obstacles import summary
from fm_deliver.model.reading import Reading, reported_fields
from fm_deliver.model.reasons import Reason
from fm_deliver.model.receipt import EXIT_CODES, Receipt, with_target
from fm_deliver.model.result import Result

_CONTROLS = (*range(0x20), *range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A))
_ESCAPED = {code: ascii(chr(code))[1:-1] for code in _CONTROLS}
_ESCAPED_IN_LINES = {code: text for code, text in _ESCAPED.items() if chr(code) not in "\t\n"}
_MOST_FOLDED_ROWS = 200
"""Rich takes about a millisecond for a row, and keeps them all until it has the last."""
_WIDEST_PADDED = 60
_ROWS_AT_ONCE = 1000
_MAY_HAVE_PRESSED = (
    "Keys may have been pressed: look with `fm-deliver peek TARGET` before you try again."
)


def prepare() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def on_terminal() -> bool:
    return bool(sys.stdout and sys.stdout.isatty())


def harmless(text: object) -> str:
    """One line that no terminal takes for instructions."""
    line = str(text)
    return line if line.isprintable() else line.translate(_ESCAPED)


def harmless_lines(text: str) -> str:
    """On a terminal, only line breaks and tabs keep their effect. A pipe gets the text as it is."""
    return text.replace("\r\n", "\n").translate(_ESCAPED_IN_LINES) if on_terminal() else text


def words(text: str) -> None:
    """What an agent said."""
    result(harmless_lines(text).removesuffix("\n"))


def called(name: str | None, where: str) -> str:
    return f"{name}, {where}" if name else where


def place(target: object, host: str | None) -> str:
    """The words that address a pane again."""
    return str(target) if host is None else f"{target} --host {host}".lstrip()


def command(verb: str, target: str, host: str | None, *more: str) -> str:
    """A command to advise, ready to paste."""
    there = () if host is None else ("--host", host)
    return f"`fm-deliver {verb} {shlex.join([target, *there, *more])}`"


def clock(moment: float) -> str:
    """The local time, with the date unless that is today's."""
    then = time.localtime(moment)
    return time.strftime("%H:%M:%S" if then[:3] == time.localtime()[:3] else "%Y-%m-%d %H:%M", then)


def result(text: str) -> None:
    try:
        _write(sys.stdout, text)
    except BrokenPipeError:
        pass  # The reader has left, which changes neither what we did nor the exit code.
    except OSError as error:
        raise unwritable(error) from error


def unwritable(error: OSError) -> Error:
    _discard(sys.stdout)
    return Error(Reason.BAD_FILE, f"Can't write to stdout: {error.strerror}. Check where it goes.")


def reader_left() -> threading.Event:
    """Set once stdout is a pipe that nobody reads, as after `| head -1`."""
    left = threading.Event()

    def wait(pipe: int) -> None:
        poll = select.poll()
        poll.register(pipe, select.POLLERR | select.POLLHUP)
        poll.poll()
        left.set()

    if sys.stdout and stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode):
        threading.Thread(target=wait, args=(os.dup(sys.stdout.fileno()),), daemon=True).start()
    return left


def as_json(value: object) -> None:
    import json

    line = json.dumps(msgspec.to_builtins(value), ensure_ascii=False)
    if not line.isprintable() and on_terminal():
        line = line.translate({code: f"\\u{code:04x}" for code in _CONTROLS})
    result(line)


def tell(message: str) -> None:
    with suppress(OSError):
        _write(sys.stderr, f"fm-deliver: {harmless(message)}")


def warn(warning: str | None) -> None:
    if warning:
        tell(warning)


@contextmanager
def after(deed: str) -> Iterator[None]:
    """A report that can't be printed doesn't undo `deed`, so it leaves the exit code alone."""
    try:
        yield
    except Error as error:
        tell(f"{error.detail} {deed}")


def _hinted(ended: Error | Receipt | Result) -> str:
    context = click.get_current_context(silent=True)
    params = context.command.params if context else []
    flags = {each.opts[0][2:]: each.opts[0] for each in params if isinstance(each, click.Option)}
    return with_hint(ended.detail, ended.outcome, ended.reason, flags)


def failure(error: Error, json: bool, **subject: object) -> int:
    """Report an error, and give its exit code."""
    tell(_hinted(error))
    if json:
        fields = {"outcome": error.outcome, "reason": error.reason, "detail": error.detail}
        with suppress(Error):
            as_json({**subject, **fields})
    return EXIT_CODES[error.outcome]


def receipt(receipt: Receipt, json: bool, name: str | None = None) -> int:
    """Report a receipt, and give its exit code even if it can't be printed."""
    where = called(name, place(receipt.target, receipt.host))
    if not receipt.ok:
        tell(f"{receipt.outcome} ({receipt.reason}) {where}".rstrip() + f": {_hinted(receipt)}")
    elif receipt.altered:
        tell(f"altered {where}: {receipt.detail}")
    with after(f"The outcome of {receipt.id} is {receipt.outcome}."):
        if json:
            as_json(receipt)
        elif receipt.outcome == "stored":
            result(harmless(f"stored for {where} ({receipt.reason}), id {receipt.id}"))
        elif receipt.ok:
            when = "earlier" if receipt.replayed else f"in {receipt.elapsed_ms} ms"
            who = f"{where} ({receipt.harness})"
            result(harmless(f"{receipt.outcome} to {who} {when}, id {receipt.id}"))
    return receipt.exit_code


def verb(ended: Result, json: bool, name: str | None = None) -> int:
    """Report how a verb ended, and give its exit code even if that can't be printed."""
    where = called(name, place(ended.target, ended.host))
    if not ended.ok:
        tell(f"{ended.outcome} ({ended.reason}) {where}".rstrip() + f": {_hinted(ended)}")
    with after(f"The outcome is {ended.outcome}."):
        if json:
            as_json(ended)
        elif ended.ok:
            result(harmless(f"{where}: {ended.detail}"))
    return ended.exit_code


def reading(subject: Mapping[str, object], reading: Reading, json: bool, explain: bool) -> None:
    """`subject` is the target or the file."""
    if json:
        fields = reported_fields(reading, explain=explain)
        del fields["target"]
        if "target" not in subject:
            del fields["host"]
        as_json({**subject, **fields})
        return
    (name,) = subject.values()
    lines = [f"{place(name, reading.host)}: {summary(reading)}"]
    if turn := reading.last_turn:
        cause = f" ({turn.cause})" if turn.cause else ""
        again = turn.retry_at and time.strftime("%a %H:%M", time.localtime(turn.retry_at))
        lines.append(f"  last turn {turn.outcome}{cause}" + (f", until {again}" if again else ""))
    if reading.model:
        size = f", {reading.context_tokens} tokens of context" if reading.context_tokens else ""
        lines.append(f"  model {reading.model}{size}")
    lines += [f"  > {row}" for row in (reading.text or "").splitlines()]
    if dialog := reading.dialog:
        lines.append(f"  {dialog.kind} dialog: {dialog.question}")
        if dialog.subject.removeprefix("? ").split() != dialog.question.split():
            lines += [f"  | {row}" for row in dialog.subject.splitlines()]
        if dialog.subject_cut:
            lines.append("  (a part of this may be missing)")
        for index, choice in enumerate(dialog.choices):
            box = "" if dialog.ticked is None else "[x] " if index in dialog.ticked else "[ ] "
            lines.append(f"  {'*' if index == dialog.selected else '-'} {box}{choice}")
        if dialog.id:
            lines.append(f"  id {dialog.id} (`answer --expect ID` answers only this dialog)")
    if explain:
        codes = f"composer={reading.composer} reason={reading.reason} source={reading.source}"
        lines += [f"  . {step}" for step in (*reading.evidence, codes)]
    result("\n".join(map(harmless, lines)))


def table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Drawn on a terminal; elsewhere, tab-separated under a line of headings."""
    cells = [[harmless("-" if cell in (None, "") else cell) for cell in row] for row in rows]
    if not on_terminal():
        result("\n".join("\t".join(row) for row in (headings, *cells)))
        return
    if len(cells) > _MOST_FOLDED_ROWS:
        _long_table([headings, *cells])
        return
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    drawn = Table(*(Column(h, overflow="fold") for h in headings), box=None, pad_edge=False)
    for row in cells:
        drawn.add_row(*map(Text, row))
    Console().print(drawn)


def _long_table(rows: Sequence[Sequence[str]]) -> None:
    """The columns line up, and the terminal wraps what is too wide for it."""
    from rich.cells import cell_len

    def width_of(cell: str) -> int:
        return len(cell) if cell.isascii() else cell_len(cell)

    def line(row: Sequence[str]) -> str:
        whole = form.format(*row)
        if not whole.isascii():
            padded = zip(row, widths, strict=True)
            whole = "  ".join(cell + " " * (width - width_of(cell)) for cell, width in padded)
        return whole.rstrip()

    columns = ({row[index] for row in rows} for index in range(len(rows[0])))
    widths = [min(max(map(width_of, column)), _WIDEST_PADDED) for column in columns]
    form = "  ".join(f"{{:{width}}}" for width in widths)
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        result("\n".join(map(line, rows[start : start + _ROWS_AT_ONCE])))


def _write(stream: TextIO | None, text: str) -> None:
    if stream is None:
        return
    try:
        print(text, file=stream, flush=True)
    except OSError:
        _discard(stream)
        raise


def _discard(stream: TextIO) -> None:
    """Python flushes again as it exits, and would change the exit code on failing."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def stated(
    untouched: str = "Nothing was pressed.", doubt: str = _MAY_HAVE_PRESSED
) -> Iterator[None]:
    """Print outside this block: an error in it that isn't `unconfirmed` has changed nothing."""
    try:
        yield
    except Error as error:
        error.detail += f" {doubt if error.outcome == 'unconfirmed' else untouched}"
        error.detail = _with_given_target(error.detail)
        raise
    except KeyboardInterrupt:
        detail = _with_given_target(f"Interrupted. {doubt}")
        raise BackendError(Reason.INTERRUPTED, detail, maybe_written=True) from None


def _with_given_target(detail: str) -> str:
    context = click.get_current_context(silent=True)
    given = context.params if context else {}
    return with_target(detail, given.get("target"), given.get("host"))
