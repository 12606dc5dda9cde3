import click

from fm_deliver.api.checkup import Finding, doctor
from fm_deliver.cli import options, output
from fm_deliver.model.backend import CHECKS


@click.command("doctor")
@options.json
def command(json: bool) -> int:
    """Check the set-up, and say what to do about each fault.

    It shows each multiplexer's and agent's version against those checked, every copy on PATH,
    broken plugins, damage to the journal and stored messages that nobody will deliver. It asks the
    agents on PATH for their versions, and types into no pane. Exit 1 means a problem; a warning,
    or a program that is absent, is none.

    \b
    Example:
      fm-deliver doctor
    """
    findings = doctor()
    for finding in findings:
        if json:
            output.as_json(finding)
        else:
            output.result("\n".join(map(output.harmless, _lines(finding))))
    if problems := [finding.name for finding in findings if finding.status == "problem"]:
        output.tell(f"These need mending: {', '.join(problems)}.")
    return 1 if problems else 0


def _lines(finding: Finding) -> list[str]:
    head = f"{finding.status:8} {finding.kind} {finding.name} {finding.version or ''}".rstrip()
    if finding.checked:
        head += f" ({', '.join((CHECKS[finding.checked], *finding.versions))})"
    if finding.status == "absent" and not finding.copies:
        return [head]
    copies = [f"{copy.path} {copy.version or ''}".rstrip() for copy in finding.copies]
    return [head, *(f"{'':10} {line}" for line in (*copies, *finding.notes))]
