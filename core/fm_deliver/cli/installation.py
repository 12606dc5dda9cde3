"""`doctor`, `plugins`, `completion`, `demo` and `mcp`."""

import os
import re
import shlex
from typing import TYPE_CHECKING, get_args

import click
import msgspec
from click.shell_completion import (
    BashComplete,
    CompletionItem,
    add_completion_class,
    get_completion_class,
    split_arg_string,
)

from fm_deliver.api.doctor import Finding, doctor
from fm_deliver.cli import options, output
from fm_deliver.cli.root import COMPLETE_VAR, root
from fm_deliver.model.backend import CHECKS
from fm_deliver.model.errors import BackendError, Error
from fm_deliver.model.reasons import Reason
from fm_deliver.places.setup import Setup
from fm_deliver.serving.tool import Permissions, Power

if TYPE_CHECKING:
    from fm_deliver.testing.demo import Scene

_SPECIAL = re.compile(r"[^\w%:@/.,+=-]")
_OPENING = """\
Three sends to the practice agent, a pretend coding agent on a private terminal.
Each is checked against the agent's own record of what reached it."""
_CLOSING = "All checks passed. For your own agents, start with `fm-deliver list`."
_INSTALL = (
    "The MCP server needs version 2 of the `mcp` package. "
    "Install it with `pip install 'fm-deliver[mcp]'`."
)


@click.command("doctor")
@click.option(
    "--try",
    "try_harness",
    metavar="HARNESS",
    help="Start this kind of agent on a private terminal, then type and erase some text. Nothing "
    "is submitted.",
)
@options.json
def doctor_command(try_harness: str | None, json: bool) -> int:
    """Check your set-up, and say how to fix each problem.

    It lists the multiplexers and agents on PATH, and compares their versions with the tested ones.
    It also looks for broken plugins, a damaged journal, and stored messages that nothing will
    deliver. It types into none of your panes.

    Exit code 1 means that it found a problem. A warning is not a problem, and neither is a program
    that isn't installed.

    --try tests your own version and settings of one agent, in the current folder. It answers no
    dialog. If a step fails, it saves the screen in that folder.

    \b
    Examples:
      fm-deliver doctor
      fm-deliver doctor --try HARNESS
    """
    findings = doctor(try_harness=try_harness)
    for finding in findings:
        if json:
            output.as_json(finding)
        else:
            output.result("\n".join(map(output.harmless, _lines(finding))))
    if problems := [finding.name for finding in findings if finding.status == "problem"]:
        output.tell(f"These need fixing: {', '.join(problems)}.")
    return 1 if problems else 0


def _lines(finding: Finding) -> list[str]:
    head = f"{finding.status:8} {finding.kind} {finding.name} {finding.version or ''}".rstrip()
    if finding.checked:
        head += f" ({', '.join((CHECKS[finding.checked], *finding.versions))})"
    if finding.status == "absent" and not finding.copies:
        return [head]
    copies = [f"{copy.path} {copy.version or ''}".rstrip() for copy in finding.copies]
    return [head, *(f"{'':10} {line}" for line in (*copies, *finding.notes))]


@click.command("plugins")
@options.json
def plugins_command(json: bool) -> None:
    """List the supported multiplexers and kinds of agent.

    A backend is the support for one multiplexer. A harness is the support for one kind of agent.
    Each row says how it was tested, and on which versions.

    \b
    Example:
      fm-deliver plugins
    """
    registry = Setup().registry
    for name in registry.backends:
        try:
            registry.backend(name)
        except Error as error:
            if error.reason is Reason.BAD_PLUGIN:
                registry.pass_over(name, error.detail)
    offers = [("backend", name, spec.checked) for name, spec in sorted(registry.backends.items())]
    offers += [("harness", name, one.checked) for name, one in sorted(registry.harnesses.items())]
    rows = []
    for kind, name, checked in offers:
        origin = registry.origins[kind, name]
        rows.append((kind, name, CHECKS[checked.how], ", ".join(checked.versions), origin))
        if json:
            how = {"checked": checked.how, "verified": checked.verified}
            output.as_json(
                {"kind": kind, "name": name, **how, "versions": checked.versions, "origin": origin}
            )
    if not json:
        output.table(("KIND", "NAME", "CHECKED", "VERSIONS", "ORIGIN"), rows)
    for problem in registry.problems:
        output.tell(f"Skipped the plugin {problem.plugin}: {problem.detail}")
        if json:
            output.as_json({"kind": "broken", "name": problem.plugin, "detail": problem.detail})


@add_completion_class
class _Bash(BashComplete):
    """Bash ends a word at `:` and `@`, so we take the whole line, and answer for its last part."""

    source_template = """\
%(complete_func)s() {
    local kind value
    COMPREPLY=()
    while IFS=, read -r kind value; do
        case $kind in
            dir) compopt -o dirnames ;;
            file) compopt -o default ;;
            plain) COMPREPLY+=("$value") ;;
        esac
    done < <(env COMP_LINE="${COMP_LINE:0:COMP_POINT}" COMP_PART="$2" \\
        %(complete_var)s=bash_complete "$1")
}
complete -o nosort -F %(complete_func)s %(prog_name)s
"""

    def get_completion_args(self) -> tuple[list[str], str]:
        line, part = os.environ["COMP_LINE"], os.environ["COMP_PART"]
        before = line.removesuffix(part)
        self._quoted = before.endswith(("'", '"'))
        self._kept = len(_words(before)[-1])
        *args, incomplete = _words(line)
        if incomplete.startswith("-") and "=" in incomplete:
            self._kept -= incomplete.index("=") + 1  # click answers for the value alone.
        return args[1:], incomplete

    def format_completion(self, item: CompletionItem) -> str:
        value = str(item.value)[max(0, self._kept) :]
        if self._quoted:
            return "" if re.search(r"""['"$`\\!]""", value) else f"{item.type},{value}"
        return item.type + "," + _SPECIAL.sub(r"\\\g<0>", value)


def _words(line: str) -> list[str]:
    """The last is the unfinished one, which may be empty."""
    *whole, last = split_arg_string(f"{line}_")
    return [*whole, last[:-1]]


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]), metavar="SHELL")
def completion_command(shell: str) -> None:
    """Set up Tab completion for bash, zsh or fish.

    It prints a script for your shell to load. Tab then completes commands, targets and kinds of
    agent.

    \b
    Example:
      eval "$(fm-deliver completion bash)"    # in ~/.bashrc
      eval "$(fm-deliver completion zsh)"     # in ~/.zshrc, after compinit
      fm-deliver completion fish | source     # in ~/.config/fish/config.fish
    """
    completer = get_completion_class(shell)
    assert completer
    output.result(completer(root, {}, "fm-deliver", COMPLETE_VAR).source())


@click.command("demo")
@options.json
def demo_command(json: bool) -> int:
    """See how it works, on a pretend agent.

    It delivers one message. Then it shows that a draft and a dialog are left alone. It needs no
    multiplexer and no real agent. Your config and your journal are not used.

    \b
    Example:
      fm-deliver demo
    """
    from fm_deliver.testing.demo import play

    if not json:
        output.result(_OPENING)
    passed = True
    try:
        for number, scene in enumerate(play(), 1):
            passed &= scene.ok
            if json:
                output.as_json(msgspec.structs.asdict(scene) | {"ok": scene.ok})
            else:
                output.result(f"\n{number}. {scene.title}\n\n{_told(scene)}")
    except OSError as error:
        detail = f"The practice agent could not run: {error}"
        raise BackendError(Reason.BACKEND_ERROR, detail) from error
    if not passed:
        output.tell("A check failed. That is a bug in fm-deliver: please report this output.")
    elif not json:
        output.result(f"\n{_CLOSING}")
    return 0 if passed else 1


def _told(scene: "Scene") -> str:
    receipt = scene.receipt
    lines = [
        f"send {shlex.quote(scene.message)}",
        f"{receipt.outcome} ({receipt.reason}), exit {receipt.exit_code}, {receipt.elapsed_ms} ms",
        receipt.detail,
        "",
        *(f"│ {row}" for row in scene.screen.splitlines()),
        "",
        *(f"{'ok' if true else 'FAILED':6}  {claim}" for claim, true in scene.checks.items()),
    ]
    return "\n".join(f"   {line}".rstrip() for line in lines)


@click.command("mcp")
@click.option(
    "--allow",
    "powers",
    type=click.Choice(get_args(Power)),
    multiple=True,
    help="Turn this on too. Repeat it for several.",
)
@click.option(
    "--allow-host",
    "hosts",
    metavar="HOST",
    multiple=True,
    help="Let the tools reach another machine. Repeat it for several.",
)
@click.option(
    "--skill",
    is_flag=True,
    help="Don't serve. Print a SKILL.md that teaches an agent the command line.",
)
def mcp_command(powers: tuple[Power, ...], hosts: tuple[str, ...], skill: bool) -> None:
    """Let an agent talk to other agents, as an MCP server.

    Add this command to your agent's MCP settings. It speaks on stdin and stdout.

    The tools are list, state, peek, send, ask, wait, events, queue_add, queue_list, reply and
    transcript. --allow turns on more:

    \b
      lifecycle  launch, name, interrupt, exit and relaunch agents
      any-pane   peek at a pane that has no agent
      answer     answer dialogs
      key        press any key
      command    send an agent's own commands
      force      send to a working agent even when that isn't safe

    The last four let the agent approve or run things without you seeing them.

    \b
    Examples:
      fm-deliver mcp --allow lifecycle
      fm-deliver mcp --skill > SKILL.md
    """
    if skill:
        from importlib.resources import files

        text = files("fm_deliver.serving").joinpath("SKILL.md").read_text(encoding="utf-8")
        output.result(text.removesuffix("\n"))
        return
    try:
        from fm_deliver.serving.server import serve
    except ImportError as error:
        if (error.name or "").partition(".")[0] != "mcp":
            raise
        raise Error(Reason.UNSUPPORTED, _INSTALL) from error
    serve(Permissions(frozenset(powers), hosts))
