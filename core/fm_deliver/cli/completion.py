import os
import re

import click
from click.shell_completion import (
    BashComplete,
    CompletionItem,
    add_completion_class,
    get_completion_class,
    split_arg_string,
)

from fm_deliver.cli import output
from fm_deliver.cli.root import COMPLETE_VAR, root

_SPECIAL = re.compile(r"[^\w%:@/.,+=-]")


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
def command(shell: str) -> None:
    """Print the script that completes commands, targets and harnesses.

    \b
    Example:
      eval "$(fm-deliver completion bash)"    # in ~/.bashrc
      eval "$(fm-deliver completion zsh)"     # in ~/.zshrc, after compinit
      fm-deliver completion fish | source     # in ~/.config/fish/config.fish
    """
    completer = get_completion_class(shell)
    assert completer
    output.result(completer(root, {}, "fm-deliver", COMPLETE_VAR).source())
