"""Makes a command's library function, with the signature and documentation of its options."""

import inspect
import re
from collections.abc import Callable
from inspect import Parameter
from typing import ParamSpec, cast

from pacbound.commands.base.command import Command, Result
from pacbound.errors import PacboundError
from pacbound.options.option import Flag
from pacbound.options.spelling import keyword

Keywords = ParamSpec("Keywords")

_CLOSING = """
Raises
------
PacboundError
    On bad input. The message names the cause and the fix.

Notes
-----
Numbers may also be given as they are typed, such as "3%" or "2,000". docs/json.md describes the
fields of the record that is returned.
"""


def function(command: Callable[Keywords, Command[Result]]) -> Callable[Keywords, Result]:
    """Return the library's function for a command. Its errors name keywords, not flags."""
    cls = cast(type[Command[Result]], command)

    def call(*arguments: Keywords.args, **keywords: Keywords.kwargs) -> Result:
        given = cls.by_name(arguments, keywords)
        try:
            return cls.execute(given)
        except PacboundError as error:
            error.args = (error.message.in_python(),)
            raise

    call.__name__ = call.__qualname__ = cls.command_name.replace("-", "_")
    call.__module__ = cls.__module__
    call.__doc__ = _documentation(cls)
    vars(call)["__signature__"] = _signature(cls)
    return call


def _signature(cls: type[Command[Result]]) -> inspect.Signature:
    kinds = {True: Parameter.POSITIONAL_OR_KEYWORD, False: Parameter.KEYWORD_ONLY}
    parameters = [
        Parameter(flag.name, kinds[flag.positional], default=flag.default)
        for flag in cls.flags.values()
    ]
    if "__init__" in vars(cls):  # It passes further keywords on.
        parameters.append(Parameter("options", Parameter.VAR_KEYWORD))
    return inspect.Signature(parameters)


def _documentation(cls: type[Command[Result]]) -> str:
    """Return the command's help as a docstring, with an entry for each keyword."""
    opening, prompt, example = (inspect.getdoc(cls) or "").partition(">>>")
    opening = _with_keywords(opening)
    entries = "\n".join(map(_entry, cls.flags.values()))
    examples = f"\nExamples\n--------\n{prompt}{example}" if example else ""
    return f"{opening.strip()}\n\nParameters\n----------\n{entries}\n{_CLOSING}{examples}"


def _entry(flag: Flag) -> str:
    kind = " or ".join(map(repr, flag.choices)) or flag.metavar or "bool"
    return f"{flag.name} : {kind}\n    {_with_keywords(flag.help)}"


def _with_keywords(help: str) -> str:
    return re.sub(r"(?<!\S)--\S+", lambda flag: keyword(flag[0]), help)
