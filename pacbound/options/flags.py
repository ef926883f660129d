"""How an option is declared, and the checked values of one call."""

import os
from collections.abc import Iterable, Mapping
from decimal import Decimal
from functools import cache
from typing import Any, NamedTuple, get_args

from pacbound import inputs
from pacbound.errors import InputError, quoted

#: A number, or text such as "3%" or "2,000".
Number = int | float | Decimal | str | None
Path = str | os.PathLike[str] | None

#: The options that name a picture or a report to write.
OUTPUT_FILES = ("plot", "junit_file", "json_file", "markdown_file")


class Flag(NamedTuple):
    """One option: how its value is read and described."""

    parse: inputs.Parser
    #: What the help calls the value, a word for each one that follows the flag. Empty for a switch.
    metavar: str
    help: str
    short: str | None = None
    repeatable: bool = False
    positional: bool = False

    @property
    def is_path(self) -> bool:
        """Whether the value may name a file, which a gate finds beside its configuration."""
        return self.metavar.split("|")[0] in {"FILE", "DIR"}


def switch(help: str) -> Flag:
    """An option that takes no value."""
    return Flag(inputs.switch, "", help)


def one_of(*names: str, help: str) -> Flag:
    """An option that takes one of some words."""
    return Flag(inputs.choice(*names), "|".join(names), help)


@cache
def flags_of(options: type) -> dict[str, Flag]:
    """The flags that a TypedDict declares, by keyword."""
    hints = options.__annotations__.items()
    return {name: get_args(hint)[1] for name, hint in hints}


def flag(keyword: str) -> str:
    """The command-line spelling of a keyword."""
    return "--" + keyword.rstrip("_").replace("_", "-")


def keyword(spelling: str) -> str:
    """The keyword for a key or column that is named like a long flag."""
    name = "_".join(spelling.lower().replace("-", " ").split())
    return "lambda_" if name == "lambda" else name


def suggestion(name: str, known: list[str]) -> str:
    """The fix for a name that is not among the known ones."""
    import difflib

    close = difflib.get_close_matches(name, known, n=1)
    return f"did you mean {close[0]}?" if close else f"use one of {', '.join(known)}"


class Given(dict[str, Any]):
    """The checked options of one call. Those that are None or switched off are absent."""

    #: How many calls share the lower bounds' delta, where a gate does not split the upper bounds'.
    lower_claims = 1
    #: Leaves out the other methods and the advice, which cost more than the bound.
    brief = False
    #: Unchecked options that are meant for another command, as those of a batch's rows are.
    passed_on: Mapping[str, Any] = {}

    def __init__(self, command: str, flags: Mapping[str, Flag], values: Mapping[str, Any]) -> None:
        self.command = command
        self._flags = flags
        self._typed: dict[str, Any] = {}
        self._read(values)

    def extended(self, values: Mapping[str, Any]) -> "Given":
        """A copy with more options."""
        twin = Given.__new__(Given)
        vars(twin).update(vars(self))
        twin.update(self)
        twin._read(values)
        return twin

    def briefly(self) -> "Given":
        twin = self.extended({})
        twin.brief = True
        return twin

    def _read(self, values: Mapping[str, Any]) -> None:
        flags = self._flags
        self._typed = {**self._typed, **values}
        for name, value in values.items():
            if name not in flags:
                spelt = [known.rstrip("_").replace("_", "-") for known in flags]
                fix = suggestion(name.replace("_", "-"), spelt)
                raise InputError(f"{self.command} takes no {quoted(name.replace('_', '-'))}; {fix}")
            if value is None:
                continue
            try:
                parsed = flags[name].parse(value)
            except InputError as error:
                raise self.refusal(name, str(error)) from None
            if parsed is not False and not (flags[name].repeatable and not parsed):
                self[name] = parsed

    def typed(self, name: str) -> str:
        """A flag with its value as the user gave it."""
        value = self._typed.get(name)
        if value is None or self.get(name) is True:
            return flag(name)
        words = value if isinstance(value, list | tuple) else [value]
        return " ".join([flag(name), *map(_word, words[:4])])

    def is_percentage(self, name: str) -> bool:
        return inputs.is_percentage(self._typed.get(name))

    def paths(self) -> dict[str, str]:
        """The options that name a file or folder."""
        return {
            name: value
            for name, value in self.items()
            if self._flags[name].is_path and isinstance(value, str) and value != "-"
        }

    def protect(self, read: Iterable[str]) -> None:
        """Refuse a picture or report that would replace one of these files."""
        taken = set(map(os.path.realpath, read))
        for name in OUTPUT_FILES:
            if name in self and os.path.realpath(self[name]) in taken:
                raise self.refusal(name, "this file is an input; name another")

    def refusal(self, name: str, reason: str) -> InputError:
        """The error for one option's value."""
        return InputError(f"{self.typed(name)}: {reason}")

    def at_most_one(self, *names: str) -> str | None:
        """Which of some alternatives was given, if any."""
        present = [name for name in names if name in self]
        if len(present) > 1:
            first, second = map(self.typed, present[:2])
            raise InputError(f"{first} and {second} cannot be given together; keep one")
        return present[0] if present else None

    def exactly_one(self, *names: str) -> str:
        """Which of some alternatives was given."""
        if name := self.at_most_one(*names):
            return name
        *others, last = map(flag, names)
        wanted = f"{', '.join(others)} or {last}" if others else last
        raise InputError(f"{self.command} needs {wanted}; see `pacbound {self.command} --help`")

    def required(self, name: str) -> Any:
        """The value of an option that must be given."""
        return self[self.exactly_one(name)]

    def forbid(self, *names: str, reason: str) -> None:
        """Refuse options that would have no effect, so that none is ignored in silence."""
        for name in names:
            if name in self:
                raise self.refusal(name, reason)

    def echo(self) -> dict[str, Any]:
        """The options as plain values, the same however they were typed."""
        return {name.rstrip("_"): _plain(value) for name, value in sorted(self.items())}


def _word(value: object) -> str:
    if isinstance(value, int) and abs(value) >= 10**300:
        return "(a huge number)"
    word = str(value)
    return word if word.isprintable() and 0 < len(word) <= 60 else quoted(word)


def _plain(value: object) -> object:
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, inputs.Size):
        return value.typed
    if isinstance(value, tuple) and len(value) <= 100:
        return tuple(map(_plain, value))
    return value if isinstance(value, str | int) else "(data in memory)"
