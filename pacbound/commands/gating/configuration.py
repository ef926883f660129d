"""A gate's configuration as typed calls. Every check is read before any is run."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from pacbound.commands.base import registry
from pacbound.commands.base.calculator import Calculator
from pacbound.commands.base.check import Check
from pacbound.commands.gating.defaults import MUST_BE_HONOURED, with_defaults
from pacbound.errors import FileError, InputError, PacboundError, quoted
from pacbound.options import parsers
from pacbound.options.groups import Confidence, Picture, Reuse
from pacbound.options.option import File, Option, defaulted, flag
from pacbound.options.spelling import keyword, suggestion
from pacbound.readers.config import read_config

_REPLACED = "Its own where replaces the default one. To keep both, list them in the check."


class Settings(Confidence):
    """The keys at the top of a configuration, besides its checks and defaults."""

    command_name = "the configuration"
    simultaneous: Option[bool, bool] = defaulted(parsers.switch, "BOOL", "Share delta.", True)
    ledger: File = flag(parsers.path, "FILE", "The ledger of every check's test set.")


class Entry(NamedTuple):
    name: str
    check: Check
    is_advisory: bool
    notices: list[str]


class Configuration(NamedTuple):
    path: str
    settings: Settings
    entries: list[Entry]


def read_configuration(config: str | None, ledger: str | None) -> Configuration:
    """`ledger` is from the command line."""
    path, document = read_config(config)
    with within(path):
        keys, folder = _keywords(document), os.path.dirname(path)
        tables, defaults = keys.pop("check", None), keys.pop("defaults", {})
        if not tables or not isinstance(tables, list) or set(map(type, tables)) != {dict}:
            raise FileError("there are no checks; add a [[check]] table for each")
        if not isinstance(defaults, dict):
            raise FileError("defaults must be one table; write [defaults]")
        if misplaced := keys.keys() & set(MUST_BE_HONOURED) - {"ledger"}:
            raise FileError(f"{min(misplaced)} is a key of each check; put it under [defaults]")
        settings = Settings.parsed(keys).beside(folder)
        entries = _entries(tables, _keywords(defaults), folder)
        if ledger and settings.ledger and not _is_same(ledger, settings.ledger):
            raise InputError("it names another ledger than --ledger does; keep one")
        if ledger := settings.ledger or ledger:
            entries = [_with_ledger(entry, ledger) for entry in entries]
        return Configuration(path, settings, entries)


@contextmanager
def within(place: str) -> Iterator[None]:
    try:
        yield
    except PacboundError as error:
        raise error.within(place) from None


def _keywords(table: Mapping[str, object]) -> dict[str, object]:
    options = {keyword(key).removesuffix("_"): value for key, value in table.items()}
    if len(options) < len(table):
        raise FileError("one key is spelt in two ways; keep one")
    return options


def _entries(
    tables: list[dict[str, object]], defaults: Mapping[str, object], folder: str
) -> list[Entry]:
    entries: dict[str, Entry] = {}
    unused = set(defaults) - {"command", "advisory"}
    for number, table in enumerate(tables, 1):
        with within(f"check {quoted(table.get('name', number))}"):
            own = _keywords(table)
            name = str(own.pop("name", "")) or f"check {number}"
            if name in entries:
                raise FileError("another check has this name; rename one")
            command = _command(own.pop("command", defaults.get("command", "")))
            with within("advisory"):
                is_advisory = parsers.switch(own.pop("advisory", defaults.get("advisory", False)))
            options = with_defaults(command, own, defaults)
            unused -= options.keys()
            is_replaced = "where" in own and own["where"] != defaults.get("where", own["where"])
            notices = [_REPLACED] if is_replaced else []
            entries[name] = Entry(
                name, _check(command, options).beside(folder), is_advisory, notices
            )
    if unused:
        key = min(unused).replace("_", "-")
        known = {flag.key for one in entries.values() for flag in one.check.flags.values()}
        fix = "drop it" if key in known else suggestion(key, sorted(known))
        raise InputError(f"no check takes the default {quoted(key)}; {fix}")
    if all(entry.is_advisory for entry in entries.values()):
        raise InputError("every check is advisory, so nothing is gated; make one a required check")
    return list(entries.values())


def _command(name: object) -> type[Check]:
    command: type | None = registry.find(name)
    if command is None or not issubclass(command, Check):
        possible = [one.command_name for one in registry.commands() if Check in one.__mro__]
        problem = f"{quoted(name)} is not a command that gives a bound" if name else "no command"
        raise InputError(f"{problem}; {suggestion(str(name).lower(), possible)}")
    return command


def _check(command: type[Check], options: Mapping[str, object]) -> Check:
    listed = options.get("file")
    if "files" in command.flags and isinstance(listed, list) and set(map(type, listed)) == {str}:
        options = {**options, "file": options.get("files"), "files": listed}
    check = command.parsed(options)
    check.forbid(Picture.plot, reason="a gate draws one picture; give --plot to the gate itself")
    check.forbid(Calculator.sweep, reason="a check has one verdict; sweep it outside the gate")
    if "adaptive" in check.inputs():
        check.forbid(Calculator.explain, reason="--adaptive shows the verdict only; drop one")
    if not check.limits():
        limits = [flag.key for flag in check.flags.values() if flag.is_limit]
        raise InputError(f"it has no limit; add {' or '.join(limits)}")
    return check


def _with_ledger(entry: Entry, ledger: str) -> Entry:
    with within(f"check {quoted(entry.name)}"):
        if not isinstance(check := entry.check, Reuse):
            raise InputError("its command cannot pay for runs; give the others a ledger each")
        if check.ledger and not _is_same(check.ledger, ledger):
            raise InputError("it names another ledger than the gate does; keep one")
    return entry._replace(check=entry.check.changed(Reuse.ledger, ledger))


def _is_same(path: str, other: str) -> bool:
    return os.path.realpath(path) == os.path.realpath(other)
