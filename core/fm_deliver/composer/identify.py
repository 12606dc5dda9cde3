"""Who is in the pane, going by its foreground processes."""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from fm_deliver.model.capture import Process
from fm_deliver.model.harness import Harness
from fm_deliver.model.rules import Pattern

_SHELLS = Pattern(r"(?:ba|da|a|z|k|mk|c|tc|fi|xon|elvi|pw|o|ya)?sh|nu")
_INTERPRETERS = Pattern(r"node(?:js)?|MainThread|bun|deno|[Pp]ython[\d.]*|ld-(?:linux|musl).*")
_RELAYS = Pattern(
    r"(?:auto)?ssh|sshpass|mosh(?:-client)?|et|tsh|telnet|dbclient|kitten|tailscale|socat|nc|wsl"
    r"|docker(?:-compose)?|com\.docker\.cli|podman(?:-remote)?|nerdctl|container|kubectl|oc|lxc"
    r"|lxc-attach|incus|machinectl|systemd-(?:run|nspawn)|toolbox|distrobox(?:-enter)?|devcontainer"
    r"|devpod|limactl|colima|orb|multipass|vagrant|gcloud|aws|gh|coder|fly(?:ctl)?|sbx"
    r"|tmate|screen|dtach|abduco|shpool"
    r"|script|asciinema|ttyrec|expect|rlwrap|luit|run0|flatpak(?:-spawn)?|runsc"
)
"""They can pass keys on to a program that is not among the pane's foreground processes."""
_SANDBOXES = Pattern(r"sudo|doas|su|runuser|bwrap|firejail|nsjail|nsenter|unshare")
"""Their options decide whether their program is among those processes."""
_STARTERS = Pattern(
    r"env|time|timeout|nice|nohup|stdbuf|caffeinate|flock|login|direnv|mise|make|just|uvx?"
    r"|(?:npm|npx|pnpm|yarn|bunx)(?: .*)?"
)
"""What they start stays in the foreground beside them, and says who is there."""
_VIEWERS = r"less|more|most|man|pager|watch|n?vim?(?:\.\w+)?|view|nano|pico|emacs|hx|micro|[hb]?top"
_KEEPS_THE_PANE = Pattern(_VIEWERS)
"""Whatever they run, the pane comes back to them."""
_PLAIN_PROGRAMS = Pattern(rf"cat|bat|tac|head|tail|tee|sleep|grep|sed|awk|git|{_VIEWERS}")
"""They can show an agent's screen, but never pass keys on to one."""
_DECORATED_NAME = Pattern(r"(?s)[-.]?(.*?)(?:-wrapped_*)?(?:\.(?:[cm]?js|exe|py))?")
_PACKAGED_NAME = Pattern(
    r"(?s)\.*(.*?)(?:[-._](?:(?:un)?wrapped_*|bin(?:ary)?|real|orig(?:inal)?|raw|native|latest"
    r"|stable|nightly|v?\d+|linux|darwin|macos|musl|x64|x86_64|amd64|arm64|aarch64|[cm]?js|exe))*"
)
_SHELL_OPTIONS_WITH_VALUE = {"--rcfile", "--init-file", "--init-command", "-o", "-O", "+o", "+O"}
_INTERPRETER_OPTIONS_WITH_VALUE = {
    *("-r", "--require", "--import", "--loader", "-X", "-W"),
    *("--library-path", "--argv0", "--preload"),
}
_INLINE_CODE = Pattern(r"(?s)-[a-zA-Z]*c[a-zA-Z]*|--command(?:=.*)?|-e|--eval")


class Occupant(Struct, frozen=True, kw_only=True):
    kind: Literal["agent", "shell", "program", "unknown"]
    """`shell`: only interactive shells. `program`: something that is neither a known agent nor a
    way to one. `unknown`: a wrapper, a start script, or processes that can't be seen."""
    harness: str | None = None
    """With `unknown`, the agent that a wrapper runs on a terminal of its own."""
    process: Process | None = None


def identify(
    foreground: Sequence[Process] | None,
    harnesses: Mapping[str, Harness],
    clients: Collection[str] = (),
) -> Occupant:
    """`clients` are the multiplexers' own relays. Left out, they count as a `program`."""
    if not foreground:
        return Occupant(kind="unknown")
    for process in _shells_last(_without_errands(foreground)):
        paths = _paths(process)
        for name, harness in harnesses.items():
            if _runs(paths, harness):
                return Occupant(kind="agent", harness=name, process=process)
    if all(map(_is_interactive_shell, foreground)):
        return Occupant(kind="shell")
    programs = [each for each in foreground if _paths(each) and not _only_starts(each)]
    # Parents come first, and an agent that we don't know may well run ssh as a tool.
    first = next((each for each in programs if not _is_called(each, _PLAIN_PROGRAMS)), None)
    if first is None:
        return Occupant(kind="program" if programs else "unknown")
    relayed = next((each.relays_to for each in programs if each.relays_to), None)
    behind = identify(relayed, harnesses, clients)
    client = any(_name(path) in clients for path in _paths(first))
    wrapper = client or _is_called(first, _RELAYS) or _is_called(first, _SANDBOXES)
    if behind.harness:
        # Another agent may give one a terminal too, and keep the pane. The screen has to tell.
        return Occupant(kind="unknown", harness=behind.harness if wrapper else None)
    # A sandbox leaves its program in sight, where `ssh` may have a proxy beside it.
    in_sight = _is_called(first, _SANDBOXES) and [
        each for each in programs if not _is_called(each, _SANDBOXES)
    ]
    if in_sight:
        return identify(in_sight, harnesses, clients)
    return Occupant(kind="unknown" if wrapper and behind.kind != "program" else "program")


def agent_process(foreground: Sequence[Process] | None, harness: Harness) -> Process | None:
    processes = _shells_last(_without_errands(foreground or ()))
    return next((each for each in processes if is_agent(each, harness)), None)


def has_the_terminal(foreground: Sequence[Process] | None, harness: Harness) -> bool:
    """Whether the agent is seen to run, and to run nothing that could be reading in its place."""
    if not (foreground and agent_process(foreground, harness)):
        return False
    # Parents come first.
    return is_agent(foreground[-1], harness) and not any(each.relays_to for each in foreground)


def is_agent(process: Process, harness: Harness) -> bool:
    return _runs(_paths(process), harness)


def _runs(paths: Sequence[str], harness: Harness) -> bool:
    rules = harness.process
    for path in paths:
        if any(each.fullmatch(name) for name in _spellings(path) for each in rules.names):
            return True
        if any(each.search(path) for each in rules.paths):
            return True
    return False


def _without_errands(foreground: Sequence[Process]) -> list[Process]:
    """Less what a program runs for its output, as an editor or another agent runs an agent."""
    for index, process in enumerate(foreground):
        if not _only_starts(process):
            later = () if _is_called(process, _KEEPS_THE_PANE) else foreground[index + 1 :]
            return [*foreground[: index + 1], *(each for each in later if not each.redirected)]
    return list(foreground)


def _shells_last(foreground: Sequence[Process]) -> list[Process]:
    """A start script may have the agent's name; the agent itself is the better answer."""
    return sorted(foreground, key=_is_shell)


def _paths(process: Process) -> list[str]:
    """What the process is running. Its other arguments are only its business."""
    paths = [*process.argv[:1], process.executable]
    if _is_shell(process):
        paths.append(_script(process.argv, _SHELL_OPTIONS_WITH_VALUE))
    elif _INTERPRETERS.fullmatch(_program(process)):
        paths.append(_script(process.argv, _INTERPRETER_OPTIONS_WITH_VALUE))
    return [path for path in paths if path]


def _script(argv: Sequence[str], options_with_value: set[str]) -> str | None:
    """The first argument that is no option. Blank for inline code, None if there is neither."""
    arguments = iter(argv[1:])
    for argument in arguments:
        if argument in options_with_value:
            next(arguments, None)
        elif _INLINE_CODE.fullmatch(argument):
            return ""
        elif not argument.startswith(("-", "+")) and argument != "run":
            return argument
    return None


@lru_cache(maxsize=256)
def _name(path: str) -> str:
    found = _DECORATED_NAME.fullmatch(path.strip().rpartition("/")[2])
    return found[1] if found else path


@lru_cache(maxsize=256)
def _spellings(path: str) -> frozenset[str]:
    """Its name, with and without what a packager has added."""
    name = _name(path)
    found = _PACKAGED_NAME.fullmatch(name)
    return frozenset((name, found[1] if found else name))


def _is_called(process: Process, names: Pattern) -> bool:
    return any(names.fullmatch(_name(path)) for path in _paths(process))


def _only_starts(process: Process) -> bool:
    return _is_shell(process) or _is_called(process, _STARTERS)


def _program(process: Process) -> str:
    return _name(process.argv[0] if process.argv else process.executable or "")


def _is_shell(process: Process) -> bool:
    return _SHELLS.fullmatch(_program(process)) is not None


def _is_interactive_shell(process: Process) -> bool:
    return _is_shell(process) and _script(process.argv, _SHELL_OPTIONS_WITH_VALUE) is None
