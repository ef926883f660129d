"""Turns declared options into click's. click only splits the words: the library checks them."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from pacbound.errors import InputError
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
    """The library's keywords for what was typed."""
    options = {}
    for name, value in parsed.items():
        declared = flags[name]
        if value in (None, False, ()):
            continue
        if declared.metavar and not declared.positional and not declared.repeatable:
            if len(value) > 1:
                raise InputError(f"{declared} is given twice, {value[0]} and {value[1]}; keep one")
            value = value[0]
        options[name] = value
    return options
