"""`gate`: runs the checks of a configuration, with one delta between them."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from typing import Any

from pacbound import inputs
from pacbound.errors import FileError, InputError, PacboundError, quoted
from pacbound.numerics.rounding import EXACT
from pacbound.options.files import GateSettings
from pacbound.options.flags import Given, flags_of, keyword, suggestion
from pacbound.readers.config import read_config
from pacbound.results.certificate import Certificate
from pacbound.results.record import overall
from pacbound.results.reports import GateReport
from pacbound.workflows import terms
from pacbound.workflows.certify import with_confidence
from pacbound.workflows.commands import COMMANDS, check, run

_HIDDEN = "This check's own verdict is withheld: an adaptive gate shows one for all its checks."


def gate(given: Given) -> GateReport:
    path, document = read_config(given.get("config"))
    with _within(path):
        settings = _keywords(document)
        entries = settings.pop("check", None)
        shared = Given("the configuration", flags_of(GateSettings), settings)
        simultaneous = inputs.switch(settings.get("simultaneous", True))
        checks = _checks(entries, os.path.dirname(path))
        delta = _share_delta(shared, list(checks.values()), simultaneous)
        adaptive = _is_adaptive(list(checks.values()))
    given.protect([path, *(read for one in checks.values() for read in one.paths().values())])
    if adaptive:
        given.forbid("plot", reason="an adaptive gate shows its verdict only; drop it")

    records: list[Certificate] = []
    for name, options in checks.items():
        with _within(f"{path}, check {quoted(name)}"):
            records.append(replace(run(options), name=name))
    verdict = overall({record.verdict or "inconclusive" for record in records})
    assert verdict is not None
    if verdict == "pass":
        statement = f"{with_confidence(delta)} every check's limit is met."
    elif adaptive:
        statement = "It is not proved that every check's limit is met."
    else:
        missed = sum(record.verdict != "pass" for record in records)
        statement = f"Not passed: {missed:,} of {len(records):,} checks."
    if adaptive:
        records = [replace(record, verdict=None, statement=_HIDDEN) for record in records]
    return GateReport(
        command="gate",
        verdict=verdict,
        delta=delta,
        simultaneous=simultaneous,
        adaptive=adaptive,
        statement=statement,
        checks=records,
        assumptions=list(dict.fromkeys(text for one in records for text in one.assumptions)),
        notices=[f"{record.name}: {notice}" for record in records for notice in record.notices],
        inputs={**given.echo(), "config": path},
    )


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except PacboundError as error:
        raise error.within(place) from None


def _keywords(table: Mapping[str, Any]) -> dict[str, Any]:
    options = {keyword(key): value for key, value in table.items()}
    if len(options) < len(table):
        raise FileError("one key is spelt in two ways; keep one")
    return options


def _checks(entries: Any, folder: str) -> dict[str, Given]:
    """Every check is read before any is run."""
    if (
        not entries
        or not isinstance(entries, list)
        or not all(isinstance(e, dict) for e in entries)
    ):
        raise FileError("there are no checks; add a [[check]] table for each")
    checks: dict[str, Given] = {}
    for number, entry in enumerate(entries, 1):
        with _within(f"check {quoted(entry.get('name', number))}"):
            options = _keywords(entry)
            name = str(options.pop("name", "")) or f"check {number}"
            if name in checks:
                raise FileError("another check has this name; rename one")
            checks[name] = _check(options, folder)
    return checks


def _check(options: dict[str, Any], folder: str) -> Given:
    command = options.pop("command", None)
    possible = [name for name, known in COMMANDS.items() if known.gives_bound]
    if command not in possible:
        problem = (
            f"{quoted(command)} is not a command that gives a bound"
            if command
            else "it has no command"
        )
        raise InputError(f"{problem}; {suggestion(str(command).lower(), possible)}")
    given = check(command, options)
    given.forbid("plot", reason="a gate draws one picture; use `pacbound gate --plot`")
    if not given.keys() & set(terms.LIMITS):
        limits = [name for name in terms.LIMITS if name in COMMANDS[command].flags]
        raise InputError(f"it has no limit; add {' or '.join(limits).replace('_', '-')}")
    for name, path in given.paths().items():
        given[name] = os.path.join(folder, path)
    return given


def _share_delta(shared: Given, checks: list[Given], simultaneous: bool) -> float:
    """Give each check its delta, and return the chance that a `pass` is wrong."""
    has_own = [bool(given.keys() & {"delta", "confidence"}) for given in checks]
    if any(has_own) and (shared.keys() & {"delta", "confidence"} or not all(has_own)):
        raise InputError(
            "a check has its own delta or confidence beside the shared one; "
            "give one at the top, or one in every check"
        )
    total = terms.total_delta(shared)
    for given in checks:
        given.lower_claims = 1 if simultaneous else len(checks)
        if not any(has_own):
            given["delta"] = EXACT.divide(total, len(checks) if simultaneous else 1)
    if any(has_own):
        deltas = list(map(terms.total_delta, checks))
        total = reduce(EXACT.add, deltas) if simultaneous else max(deltas)
        if 2 * float(total) > 1:
            raise InputError("the checks' deltas add up to more than 0.5; share one at the top")
    return float(total)


def _is_adaptive(checks: list[Given]) -> bool:
    runs = {given.get("runs", 0) if "adaptive" in given else None for given in checks}
    if len(runs) > 1:
        raise InputError("make every check adaptive, with the same runs, or none")
    return runs != {None}
