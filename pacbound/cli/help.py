"""A command's --help: its options under headings, and then its examples."""

import inspect
from collections import defaultdict
from collections.abc import Mapping

import click

from pacbound.commands.base import Command
from pacbound.options.call import Options
from pacbound.options.option import Flag
from pacbound.results.record import Record

_LIMITS, _OTHERS = "Limits", "Options"
# Any other heading stands where its first option does, before these last ones.
_FIRST = ("Counts", "What to bound", "What to compare", _LIMITS, "Columns", "Which rows count")
_LAST = (_OTHERS, "Confidence", "A test set that is used more than once", "Output")


def description(command: type[Command[Record]]) -> str:
    """Return the command's docstring without its example for Python, keeping indented lines."""
    paragraphs = (inspect.getdoc(command) or "").partition("\n\n>>>")[0].split("\n\n")
    return "\n\n".join(f"\b\n{text}" if text[:1] == " " else text for text in paragraphs)


def headings(*groups: type[Options]) -> dict[str, str]:
    """Return the heading of each option, which is that of the class that declares it."""
    return {
        name: _LIMITS if flag.is_limit else vars(declaring).get("heading", _OTHERS)
        for group in groups
        for declaring in reversed(group.__mro__)
        for name, flag in vars(declaring).items()
        if isinstance(flag, Flag)
    }


class GroupedCommand(click.Command):
    headings: Mapping[str, str]
    examples: tuple[str, ...]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections = defaultdict(list)
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (row := parameter.get_help_record(ctx)):
                sections[self.headings.get(str(parameter.name), _LAST[-1])].append(row)
        middle = [heading for heading in sections if heading not in (*_FIRST, *_LAST)]
        for heading in filter(sections.__contains__, (*_FIRST, *middle, *_LAST)):
            with formatter.section(heading):
                formatter.write_dl(sections[heading], col_max=24)
        with formatter.section("Examples"):
            for line in "\n".join(self.examples).splitlines():
                formatter.write(f"  {line}\n")
