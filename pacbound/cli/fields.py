"""Checks the names that --field is given, before the work is done."""

from collections.abc import Sequence
from typing import get_args

from pacbound.commands.base import Command, registry
from pacbound.errors import InputError, quoted
from pacbound.messages import Setting
from pacbound.options.spelling import suggestion
from pacbound.results.field_names import Unknown, members_of, unknown_step
from pacbound.results.record import Record

# What a batch adds to the JSON of each row's result.
_OF_A_ROW = {"place": str, "cells": Sequence[str]}


def check_names(command: type[Command[Record]], names: Sequence[str]) -> None:
    """Refuse a name that no record of this command can have."""
    for name in names:
        if unknown := _unknown_in(command, name):
            raise _refusal(name, unknown)


def check_row_names(
    calculator: type[Command[Record]], names: Sequence[str], columns: Sequence[str]
) -> None:
    """Refuse a name that no row of a batch can have: it is neither a field nor a column."""
    for name in names:
        first, *rest = name.split(".")
        if name in columns:
            continue
        if first in _OF_A_ROW:
            unknown = unknown_step(_OF_A_ROW[first], ".".join(rest)) if rest else None
            unknown = unknown and unknown._replace(before=[first, *unknown.before])
        else:
            unknown = _unknown_in(calculator, name)
        if unknown and not unknown.before:
            unknown = Unknown([], name, [*columns, *_OF_A_ROW, *unknown.known])
        if unknown:
            raise _refusal(name, unknown)


def _unknown_in(command: type[Command[Record]], name: str) -> Unknown | None:
    record = _record_class(command)
    first, *rest = name.split(".")
    if first == "inputs" and rest and first in members_of(record):
        return _unknown_input(command, rest[0])
    return unknown_step(record, name)


def _unknown_input(command: type[Command[Record]], key: str) -> Unknown | None:
    own = [name.rstrip("_") for name in command.flags]
    # The inputs of a trained network hold those of its calculator too.
    if key in own or any(key == flag.name.rstrip("_") for flag in registry.all_flags()):
        return None
    return Unknown(["inputs"], key, own)


def _record_class(command: type[Command[Record]]) -> type[Record]:
    """Return the R of the `Command[R]` that the command inherits from."""
    bases = (base for one in command.__mro__ for base in vars(one).get("__orig_bases__", ()))
    kinds = (kind for base in bases for kind in get_args(base))
    return next(kind for kind in kinds if isinstance(kind, type) and issubclass(kind, Record))


def _refusal(name: str, unknown: Unknown) -> InputError:
    parent = ".".join(unknown.before)
    if "," in unknown.step:
        problem = "give the flag once for each field"
    elif unknown.is_in_list:
        problem = f"{parent} is a list; name an item by its position, as in {parent}.0"
    elif not unknown.known:
        problem = f"{parent} is a single value; name it alone"
    else:
        place = f" in {parent}" if parent else ""
        fix = suggestion(unknown.step, unknown.known)
        problem = f"there is no field {quoted(unknown.step)}{place}; {fix}"
    return InputError(Setting("field", quoted(name)), f": {problem}")
