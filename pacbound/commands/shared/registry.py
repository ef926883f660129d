"""Finds a command by its name, which is that of its file. Only that file is imported."""

import os
import pkgutil
from functools import cache
from importlib import import_module

from pacbound.commands.shared.command import Command
from pacbound.options.option import Flag
from pacbound.results.record import Record


@cache
def names() -> list[str]:
    files = pkgutil.iter_modules([os.path.dirname(os.path.dirname(__file__))])
    return [file.name.replace("_", "-") for file in files if not file.ispkg]


def find(name: str) -> type[Command[Record]]:
    module = import_module(f"pacbound.commands.{name.replace('-', '_')}")
    classes = (value for value in vars(module).values() if isinstance(value, type))
    return next(cls for cls in classes if issubclass(cls, Command) and cls.command_name == name)


def calculators() -> list[str]:
    return [name for name in names() if find(name).is_calculator]


def all_flags() -> list[Flag]:
    return [flag for name in names() for flag in find(name).flags.values()]
