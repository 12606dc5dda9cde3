"""A long `--help` lists its commands or options under headings."""

import os
from collections.abc import Mapping
from typing import Any

import click

FIRSTMATE = "With firstmate"
"""The heading that only firstmate's users see. What stands under it works for everyone."""


def is_shown(heading: str) -> bool:
    return heading != FIRSTMATE or bool(os.environ.get("FM_HOME"))


class SectionedCommand(click.Command):
    """`sections` has the flags under each heading, with spaces between. The rest come last."""

    def __init__(self, *args: Any, sections: Mapping[str, str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.sections = sections

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rest = {
            option.opts[0]: row
            for option in self.get_params(ctx)
            if isinstance(option, click.Option) and (row := option.get_help_record(ctx))
        }
        listed = {
            heading: [rest.pop(flag) for flag in flags.split()]
            for heading, flags in self.sections.items()
        }
        for heading, rows in (listed | {"Other options": [*rest.values()]}).items():
            if is_shown(heading):
                with formatter.section(heading):
                    formatter.write_dl(rows)
