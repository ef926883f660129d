"""Finds a command by its name, which is that of its file. Only that file is imported."""

import os
from importlib import import_module

from pacbound.commands.base.check import Check
from pacbound.commands.base.command import Command
from pacbound.options.option import Flag
from pacbound.results.record import Record


def names() -> list[str]:
    import pkgutil

    files = pkgutil.iter_modules([os.path.dirname(os.path.dirname(__file__))])
    return [file.name.replace("_", "-") for file in files if not file.ispkg]


def find(name: object) -> type[Command[Record]] | None:
    path = f"pacbound.commands.{str(name).replace('-', '_')}"
    try:
        values = vars(import_module(path)).values() if path.count(".") == 2 else ()
    except ModuleNotFoundError as error:
        if error.name != path:
            raise
        return None
    commands = (one for one in values if isinstance(one, type) and issubclass(one, Command))
    return next((one for one in commands if one.command_name == name), None)


def find_check(name: object) -> type[Check] | None:
    """Return the command of this name, if there is one and it gives a certificate."""
    command: type | None = find(name)
    return command if command is not None and issubclass(command, Check) else None


def commands() -> list[type[Command[Record]]]:
    return list(filter(None, map(find, names())))


def checks() -> list[type[Check]]:
    """Return the commands that give a certificate."""
    return [check for name in names() if (check := find_check(name))]


def calculators() -> list[type[Command[Record]]]:
    return [command for command in commands() if command.is_calculator]


def all_flags() -> list[Flag]:
    return [flag for command in commands() for flag in command.flags.values()]
