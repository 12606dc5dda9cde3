"""An agent's command line, and which of its arguments may be given a second time."""

import os
import shutil
from collections.abc import Mapping, Sequence
from itertools import takewhile

import psutil

from fm_deliver.composer.identify import is_agent
from fm_deliver.control.launches import Profile
from fm_deliver.model.capture import Process
from fm_deliver.model.errors import InputError
from fm_deliver.model.harness import Harness
from fm_deliver.model.lifecycle_rules import LaunchRules
from fm_deliver.model.reasons import Reason


def command_line(harness: Harness, profile: Profile, env: Mapping[str, str]) -> list[str]:
    """Raises if the agent could not be started that way."""
    rules = harness.launch
    argv = list(_rule(harness, "command", rules.command))
    if profile.session:
        resume = _rule(harness, "resume", rules.resume)
        argv += [word.replace("{session}", profile.session) for word in resume]
    if profile.model is not None:
        if not profile.model.strip() or profile.model.startswith("-"):
            raise InputError(Reason.BAD_ARGUMENT, f"{profile.model!r} is no model's name.")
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
        words = psutil.Process(process.pid).cmdline()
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
