"""A new agent's command line and environment, and what of an old one's may be given again."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from itertools import pairwise, takewhile

import psutil

from fm_deliver.composer.identify import is_agent
from fm_deliver.journal.launches import Profile
from fm_deliver.model.capture import Process
from fm_deliver.model.errors import InputError
from fm_deliver.model.harness import Harness, LaunchRules
from fm_deliver.model.reasons import Reason
from fm_deliver.plugin.process_table import command_of
from fm_deliver.plugin.processes import LAUNCH_MARK
from fm_deliver.plugin.registry import Registry

_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_OF_THE_TERMINAL = ("TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "COLUMNS", "LINES", "GPG_TTY")
_OF_THE_SHELL = ("PWD", "OLDPWD", "SHLVL", "_", "SHELLOPTS", "BASHOPTS", "UID", "EUID", "PPID")
Argv = Sequence[str | os.PathLike[str]]


def command_line(harness: Harness, profile: Profile, env: Mapping[str, str]) -> list[str]:
    """Raises if the agent could not be started that way."""
    rules = harness.launch
    argv = list(_rule(harness, "command", rules.command))
    if profile.session:
        resume = _rule(harness, "resume", rules.resume)
        argv += [word.replace("{session}", profile.session) for word in resume]
    if profile.model is not None:
        if not profile.model.strip() or profile.model.startswith("-"):
            raise InputError(Reason.BAD_ARGUMENT, f"{profile.model!r} is not a valid model name.")
        model = _rule(harness, "model", rules.model)
        argv += [word.replace("{model}", profile.model) for word in model]
    argv += profile.args
    if not all(map(_is_text, (*argv, profile.cwd))):
        raise InputError(Reason.BAD_ARGUMENT, "Give arguments and folders as UTF-8 without NUL.")
    if not os.path.isdir(profile.cwd):
        raise InputError(Reason.BAD_ARGUMENT, f"There is no folder {profile.cwd!r} to start in.")
    program = os.path.join(profile.cwd, argv[0]) if os.sep in argv[0] else argv[0]
    if not shutil.which(program, path=env.get("PATH")):
        raise InputError(
            Reason.PROGRAM_MISSING, f"{argv[0]} was not found. Install it, or put it on PATH."
        )
    return argv


def arguments_of(process: Process, harness: Harness) -> tuple[str, ...]:
    """What follows the agent's program, less the arguments that it always gets."""
    words = process.argv
    named = (i for i, word in enumerate(words) if is_agent(Process(argv=(word,)), harness))
    args = words[next(named, 0) + 1 :]
    always = harness.launch.command[1:]
    return args[len(always) :] if args[: len(always)] == always else args


def may_hide_arguments(process: Process, harness: Harness, env: Mapping[str, str]) -> bool:
    """Whether it has written a title over a command line that may have held arguments.

    The title is padded to the old length, which tells a script that was started with none.
    """
    try:
        words = command_of(psutil.Process(process.pid))
    except psutil.Error:
        return False
    if len(words) < 2 or any(words[1:]) or not harness.launch.command:
        return False
    program, *always = harness.launch.command
    script = shutil.which(program, path=env.get("PATH")) or program
    interpreter = os.path.basename(process.executable or "")
    return _size(words) != _size([interpreter, script, *always])


def _size(words: Sequence[str]) -> int:
    return sum(len(os.fsencode(word)) + 1 for word in words)


def chooses_model(args: Sequence[str], rules: LaunchRules) -> bool:
    return any(word.partition("=")[0] in _model_options(rules) for word in args)


def model_in(args: Sequence[str], rules: LaunchRules) -> str | None:
    words = (part for word in args for part in word.split("=", 1))
    return next((name for word, name in pairwise(words) if word in _model_options(rules)), None)


def repeatable(args: Sequence[str], rules: LaunchRules, *, new_model: bool) -> tuple[str, ...]:
    """The options and their values. A prompt, a subcommand and a session are left out."""
    model_options = _model_options(rules)
    dropped = (*rules.once, *(model_options if new_model else ()))
    words = list(takewhile(lambda word: word != "--", args))
    kept: list[str] = []
    while words:
        word = words.pop(0)
        if not word.startswith("-"):
            continue
        option, equals, _ = word.partition("=")
        following = list(takewhile(lambda each: not each.startswith("-"), words))
        if equals or option in (*rules.switches, *rules.once):
            count = 0
        elif option in (*rules.with_value, *model_options):
            count = 1
        elif option in rules.with_values or not following:
            count = len(following)
        else:
            raise InputError(
                Reason.BAD_ARGUMENT,
                f"The word after the agent's option {option} may be its value, or a prompt that "
                "must not be sent again. Give the arguments after `--`.",
            )
        values, words = words[:count], words[count:]
        if option not in dropped:
            kept += [word, *values]
    return tuple(kept)


def _model_options(rules: LaunchRules) -> tuple[str, ...]:
    return (*rules.model[:1], *rules.model_options)


def _rule(harness: Harness, key: str, words: tuple[str, ...]) -> tuple[str, ...]:
    if not words:
        raise InputError(
            Reason.UNSUPPORTED,
            f"The harness {harness.name} has no launch.{key}. Add it in a harness override.",
        )
    return words


def _is_text(word: str) -> bool:
    return not any(each == "\0" or "\ud800" <= each <= "\udfff" for each in word)


def agent_markers(registry: Registry) -> list[str]:
    """The variables that tell a program that it is some agent's child."""
    listed = (name for each in registry.harnesses.values() for name in each.launch.markers)
    return sorted(filter(_VARIABLE.fullmatch, listed))


def inheritable(env: Mapping[str, str], registry: Registry) -> dict[str, str]:
    """Without what describes the pane, the shell or the agent that `env` comes from."""
    dropped = {LAUNCH_MARK, *_OF_THE_TERMINAL, *_OF_THE_SHELL, *agent_markers(registry)}
    # A multiplexer names its variables alike, and sets them afresh in each pane.
    families = {name.split("_")[0] for spec in registry.backends.values() for name in spec.markers}
    return {
        name: value
        for name, value in env.items()
        if _VARIABLE.fullmatch(name) and name not in dropped and name.split("_")[0] not in families
    }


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
