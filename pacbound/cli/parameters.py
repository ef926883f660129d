"""Turns declared options into click's. click only splits the words: the library checks them."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import click

from pacbound.options.option import Flag

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem


class _Words(click.types.StringParamType):
    """Plain text that knows how to complete itself."""

    def __init__(self, declared: Flag) -> None:
        self.declared = declared

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> "list[CompletionItem]":
        if self.declared.is_path:
            return click.Path().shell_complete(ctx, param, incomplete)
        return click.Choice(self.declared.choices).shell_complete(ctx, param, incomplete)


def parameter(declared: Flag, hidden: bool = False) -> click.Parameter:
    """Return click's argument or option for one of ours."""
    if declared.is_rest:
        return click.Argument([declared.name], nargs=-1, type=_Words(declared), metavar="[FILE]...")
    if declared.positional:
        return click.Argument([declared.name], required=False, type=_Words(declared))
    spellings = [*filter(None, [declared.short]), str(declared), declared.name]
    if not declared.metavar:
        return click.Option(spellings, is_flag=True, help=declared.help, hidden=hidden)
    # Every flag may repeat as far as click knows, as it would otherwise keep the last in silence.
    return click.Option(
        spellings,
        type=_Words(declared),
        metavar=declared.metavar,
        nargs=len(declared.metavar.split()),
        multiple=True,
        help=declared.help,
        hidden=hidden,
    )


def keywords(parsed: Mapping[str, Any], flags: Mapping[str, Flag]) -> dict[str, object]:
    """Return the library's keywords for what was typed, or refuse a flag that was given twice."""
    options = {}
    for name, value in parsed.items():
        declared = flags[name]
        if value in (None, False, ()):
            continue
        if declared.is_rest:
            value = (parsed["file"], *value)
        elif declared.metavar and not declared.positional:
            if len(value) > 1 and not declared.repeatable:
                raise click.UsageError(f"{declared} is given twice; keep one.")
            value = value if len(value) > 1 else value[0]
        options[name] = value
    if "files" in options:
        del options["file"]
    return options


def loosely_parsed(words: Sequence[str], flags: Mapping[str, Flag]) -> dict[str, object]:
    """Return the paths of the reports that a faulty command line names, by keyword."""
    parts = []
    for word in words:
        parts += word.split("=", 1) if word.startswith("--") else [word]
    writers = {str(flag): flag.name for flag in flags.values() if flag.writes}
    return {
        writers[flag]: value
        for flag, value in pairwise(parts)
        if flag in writers and not value.startswith("--")
    }
