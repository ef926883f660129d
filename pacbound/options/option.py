"""One option of a command. It takes what people type, such as "3%", and reads back parsed.

A command declares an option as a field: `max_risk: Real = limit(rate, "RATE", "...")`. mypy reads
the first type of `Option[Typed, Parsed]` for the keyword, and the second for the attribute.
"""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from enum import Enum, auto
from typing import Generic, Self, TypeVar, overload

from pacbound.messages import Phrase
from pacbound.options import parsers
from pacbound.options.parsers import Item, Parser

Typed = TypeVar("Typed")
Parsed = TypeVar("Parsed")


class IfDropped(Enum):
    """What happens when a gate has an option among its defaults, and a check goes without it."""

    #: Nothing. The check proves what its own statement says, and no less is expected of it.
    HARMLESS = auto()
    #: The check gets a notice.
    NOTICE = auto()
    #: The gate's pass is refused, unless the check lists the option under `without`.
    NEEDS_WITHOUT = auto()
    #: The same, but only for a check that reads rows.
    ROWS_NEED_WITHOUT = auto()
    #: The same, but only for a rate with clusters, which would otherwise be over all their rows.
    DOCUMENTS_NEED_WITHOUT = auto()
    #: The same, but only for a PAC-Bayes check.
    PAC_BAYES_NEEDS_WITHOUT = auto()
    #: The check is made sequential in its place. If it cannot be, the gate is refused.
    BECOMES_SEQUENTIAL = auto()
    #: The gate is refused, and `without` cannot name the option.
    NEVER = auto()


@dataclass(eq=False, repr=False)
class Flag(Phrase):
    """What is known of an option without its types. In a message, it spells its own name."""

    parse: Parser[object]
    #: What the help calls the value, a word for each one that follows the flag. Empty for a switch.
    metavar: str
    help: str
    default: object = None
    short: str | None = None
    repeatable: bool = False
    positional: bool = False
    #: Whether the command line fills it with all its arguments, if there are several.
    is_rest: bool = False
    is_limit: bool = False
    #: The format of the file that the option asks for, such as "junit".
    writes: str | None = None
    #: Whether digits beyond a float's can change the result, so that `inputs` must keep them.
    exact: bool = False
    #: Whether `batch` reads it from a column of its name. Only the options of release 0.1.0 are.
    from_column: bool = True
    if_dropped: IfDropped = IfDropped.NEEDS_WITHOUT

    def __set_name__(self, group: type, name: str) -> None:
        self.group = group
        self.name = name

    @property
    def key(self) -> str:
        """The name in a gate's configuration, such as max-risk."""
        return self.name.rstrip("_").replace("_", "-")

    @property
    def is_path(self) -> bool:
        """Whether the value may name a file, which a gate finds beside its configuration."""
        return self.metavar.split("|")[0] in {"FILE", "DIR"}

    @property
    def choices(self) -> list[str]:
        return [word for word in self.metavar.split("|") if word.islower()]

    def __str__(self) -> str:
        return f"--{self.key}"

    def in_python(self) -> str:
        return f"`{self.name}`" if self.metavar else f"{self.name}=True"

    def __reduce__(self) -> tuple[object, ...]:
        # An error that names it may be sent to another process, but its parser cannot be.
        return getattr, (self.group, self.name)


class Option(Flag, Generic[Typed, Parsed]):
    @overload
    def __get__(self, call: None, group: type) -> Self: ...
    @overload
    def __get__(self, call: object, group: type) -> Parsed: ...
    def __get__(self, call: object, group: type) -> Self | Parsed:
        if call is None:
            return self
        value: Parsed = call.__dict__.get(self.name, self.default)
        return value

    def __set__(self, call: object, value: Typed) -> None:
        raise AttributeError("options cannot be changed; `changed` makes a copy")


Word = TypeVar("Word", bound=str)


class Choice(Option[Word | None, Word | None]):
    """One of the words in the `Literal` that the field is annotated with."""


#: A number, or text such as "3%" or "2,000".
Number = int | float | Decimal | str | None
Path = str | os.PathLike[str] | None

Count = Option[Number, int | None]
Real = Option[Number, Decimal | None]
Pair = Option[Sequence[Number] | None, tuple[Decimal, Decimal] | None]
Chances = Option[str | Iterable[Number] | None, tuple[Decimal, ...] | None]
Switch = Option[bool | None, bool]
Name = Option[str | None, str | None]
Names = Option[str | Sequence[str] | None, tuple[str, ...]]
File = Option[Path, str | None]
Files = Option[Path | Sequence[Path], tuple[str, ...]]
#: A path, "-" for standard input, a mapping of columns, a data frame or a list of records.
Data = Option[Path | Iterable[object], Iterable[object] | None]


def flag(
    parse: Parser[Item],
    metavar: str,
    help: str,
    *,
    short: str | None = None,
    exact: bool = False,
    from_column: bool = True,
    if_dropped: IfDropped = IfDropped.NEEDS_WITHOUT,
) -> Option[Typed, Item | None]:
    """Declare an option that takes a value, and is None without one."""
    return Option(
        parse,
        metavar,
        help,
        short=short,
        exact=exact,
        from_column=from_column,
        if_dropped=if_dropped,
    )


def newer(option: Option[Typed, Parsed], help: str = "") -> Option[Typed, Parsed]:
    """Declare another command's option for one to which it is new, so that `batch` must be told."""
    return replace(option, help=help or option.help, from_column=False)


def defaulted(
    parse: Parser[Item],
    metavar: str,
    help: str,
    default: Item,
    *,
    if_dropped: IfDropped = IfDropped.NEEDS_WITHOUT,
) -> Option[Typed, Item]:
    """Declare an option that has a value even when it is not given."""
    return Option(parse, metavar, f"{help} Default {default}.", default, if_dropped=if_dropped)


def limit(
    parse: Parser[Decimal],
    metavar: str,
    help: str,
    *,
    exact: bool = False,
    from_column: bool = True,
    if_dropped: IfDropped = IfDropped.NEEDS_WITHOUT,
) -> Real:
    """Declare a limit. A call that is given one must reach a verdict."""
    return Option(
        parse,
        metavar,
        help,
        is_limit=True,
        exact=exact,
        from_column=from_column,
        if_dropped=if_dropped,
    )


def switch(
    help: str, *, from_column: bool = True, if_dropped: IfDropped = IfDropped.NEEDS_WITHOUT
) -> Switch:
    """Declare an option that takes no value, and is False unless it is given."""
    return Option(
        parsers.switch, "", help, default=False, from_column=from_column, if_dropped=if_dropped
    )


def one_of(help: str, *, if_dropped: IfDropped = IfDropped.NEEDS_WITHOUT) -> Choice[Word]:
    """Declare a choice among the words of the `Literal` in the field's annotation."""
    return Choice(parsers.text, "", help, if_dropped=if_dropped)


def names(metavar: str, help: str, *, if_dropped: IfDropped = IfDropped.NEEDS_WITHOUT) -> Names:
    """Declare an option that may be given several times, with a name each time."""
    return repeated(parsers.several(parsers.text), metavar, help, if_dropped=if_dropped)


def repeated(
    parse: Parser[Parsed],
    metavar: str,
    help: str,
    *,
    if_dropped: IfDropped = IfDropped.NEEDS_WITHOUT,
) -> Option[Typed, Parsed]:
    """Declare an option that may be given several times. `parse` gets all its values."""
    help += " Repeatable."
    return Option(
        parse,
        metavar,
        help,
        default=(),
        repeatable=True,
        from_column=False,
        if_dropped=if_dropped,
    )


def more_files(help: str) -> Files:
    """Declare the arguments after the first. In Python they are one keyword."""
    return Option(
        parsers.several(parsers.path),
        "FILE",
        help,
        (),
        repeatable=True,
        is_rest=True,
        if_dropped=IfDropped.HARMLESS,
    )


def output(format: str, help: str) -> File:
    """Declare an option that names a picture or a report to write."""
    return Option(parsers.path, "FILE", help, writes=format, if_dropped=IfDropped.HARMLESS)


def argument(
    parse: Parser[Item], help: str, *, default: None, kw_only: bool
) -> Option[Typed, Item | None]:
    """Declare what is given without a flag. `default=None, kw_only=False` tells mypy so."""
    metavar = "NAME" if parse is parsers.text else "FILE"
    return Option(
        parse, metavar, help, default, positional=not kw_only, if_dropped=IfDropped.HARMLESS
    )
