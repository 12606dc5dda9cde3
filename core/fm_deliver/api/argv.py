"""A program's words, as a caller gives them."""

import os
from collections.abc import Sequence

from fm_deliver.model.errors import InputError
from fm_deliver.model.reasons import Reason

Argv = Sequence[str | os.PathLike[str]]


def words_of(argv: Argv, *, with_program: bool = True) -> list[str]:
    try:
        words = [os.fspath(word) for word in argv]
    except TypeError:
        raise _not_words(with_program) from None
    usable = all(isinstance(word, str) and "\0" not in word for word in words)
    if isinstance(argv, str) or not usable or (with_program and not words):
        raise _not_words(with_program)
    return words


def _not_words(with_program: bool) -> InputError:
    what = "the program and its arguments" if with_program else "the agent's arguments"
    return InputError(Reason.BAD_ARGUMENT, f"Give {what} as a list of strings, with no NUL.")
