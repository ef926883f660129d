import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, reduce

from pacbound.claims.adaptive import without_verdicts
from pacbound.claims.certify import with_confidence
from pacbound.commands.shared import Budget, Check, Command, Question, function, registry
from pacbound.commands.shared.check import TwoSidedCheck
from pacbound.errors import FileError, InputError, PacboundError, quoted
from pacbound.numerics.rounding import EXACT
from pacbound.options import parsers
from pacbound.options.groups import Confidence, Picture
from pacbound.options.option import File, Flag, Option, argument, defaulted, output
from pacbound.options.spelling import keyword, suggestion
from pacbound.results.record import overall
from pacbound.results.reports import GateReport


class Settings(Confidence):
    """The keys at the top of a configuration, besides its checks."""

    command_name = "the configuration"
    simultaneous: Option[bool, bool] = defaulted(parsers.switch, "BOOL", "Share delta.", True)


class Gate(Picture, Command[GateReport]):
    """Run the checks in a TOML file, with one verdict.

    CONFIG defaults to pacbound.toml, else [tool.pacbound] in pyproject.toml. Each [[check]] has a
    command, that command's long flags as keys, and a limit.
    """

    question = Question.MANY_CHECKS
    example = "gate docs/examples/pacbound.toml"
    config: File = argument(parsers.path, "The TOML file of checks.", default=None, kw_only=False)
    junit_file: File = output("junit", "Write a JUnit XML report.")
    markdown_file: File = output("markdown", "Append a Markdown report.")
    json_file: File = output("json", "Write a JSON report.")

    def read_paths(self) -> list[tuple[Flag, str]]:
        path, _, checks = self._configuration
        return [
            (Gate.config, path),
            *(read for one in checks.values() for read in one.read_paths()),
        ]

    @cached_property  # It may come from a pipe.
    def _configuration(self) -> tuple[str, Settings, dict[str, Check]]:
        from pacbound.readers.config import read_config

        path, document = read_config(self.config)
        with _within(path):
            keys = _keywords(document)
            entries = keys.pop("check", None)
            return path, Settings.parsed(keys), _checks(entries, os.path.dirname(path))

    def run(self) -> GateReport:
        path, settings, checks = self._configuration
        with _within(path):
            delta, shares = _share_delta(settings, list(checks.values()))
            adaptive = _is_adaptive(shares)
        if adaptive:
            self.forbid(Gate.plot, reason="an adaptive gate shows its verdict only; drop it")

        records = []
        for name, check in zip(checks, shares, strict=True):
            # Which check met a fault would tell more than the one bit that --adaptive allows.
            with _within(path if adaptive else f"{path}, check {quoted(name)}"):
                records.append(replace(check.run(), name=name))
        verdict = overall({record.verdict or "inconclusive" for record in records})
        assert verdict is not None
        missed = sum(record.verdict != "pass" for record in records)
        statement = f"Not passed: {missed:,} of {len(records):,} checks."
        if adaptive:
            statement = "It is not proved that every check's limit is met."
            records = without_verdicts(records)
        if verdict == "pass":
            statement = f"{with_confidence(delta)} every check's limit is met."
        return GateReport(
            command="gate",
            verdict=verdict,
            delta=delta,
            simultaneous=settings.simultaneous,
            adaptive=adaptive,
            statement=statement,
            checks=records,
            assumptions=list(dict.fromkeys(text for one in records for text in one.assumptions)),
            notices=[f"{one.name}: {notice}" for one in records for notice in one.notices],
            inputs={**self.inputs(), "config": path},
        )


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except PacboundError as error:
        raise error.within(place) from None


def _keywords(table: Mapping[str, object]) -> dict[str, object]:
    options = {keyword(key).removesuffix("_"): value for key, value in table.items()}
    if len(options) < len(table):
        raise FileError("one key is spelt in two ways; keep one")
    return options


def _checks(entries: object, folder: str) -> dict[str, Check]:
    """Every check is read before any is run."""
    if not entries or not isinstance(entries, list) or set(map(type, entries)) != {dict}:
        raise FileError("there are no checks; add a [[check]] table for each")
    checks: dict[str, Check] = {}
    for number, entry in enumerate(entries, 1):
        with _within(f"check {quoted(entry.get('name', number))}"):
            options = _keywords(entry)
            name = str(options.pop("name", "")) or f"check {number}"
            if name in checks:
                raise FileError("another check has this name; rename one")
            checks[name] = _check(options.pop("command", ""), options, folder)
    return checks


def _check(name: object, options: Mapping[str, object], folder: str) -> Check:
    command: type | None = registry.find(name)
    if command is None or not issubclass(command, Check):
        possible = [one.command_name for one in registry.commands() if Check in one.__mro__]
        problem = f"{quoted(name)} is not a command that gives a bound" if name else "no command"
        raise InputError(f"{problem}; {suggestion(str(name).lower(), possible)}")
    listed = options.get("file")
    if "files" in command.flags and isinstance(listed, list) and set(map(type, listed)) == {str}:
        options = {**options, "file": options.get("files"), "files": listed}
    check = command.parsed(options)
    check.forbid(Picture.plot, reason="a gate draws one picture; give --plot to the gate itself")
    if not check.limits():
        limits = [flag.key for flag in check.flags.values() if flag.is_limit]
        raise InputError(f"it has no limit; add {' or '.join(limits)}")
    return check.beside(folder)


def _share_delta(settings: Settings, checks: Sequence[Check]) -> tuple[float, list[Check]]:
    """The chance that a `pass` is wrong, and the checks with their shares of it."""
    has_own = [check.has(*Confidence.flags.values()) for check in checks]
    if not any(has_own):
        budget = Budget.of(float(settings.total_delta()))
        share = budget.split(len(checks), "other_checks", settings.simultaneous)
        return budget.delta, [check.with_budget(share) for check in checks]
    if settings.has(*Confidence.flags.values()) or not all(has_own):
        raise InputError(
            "a check has its own delta or confidence beside the shared one; "
            "give one at the top, or one in every check"
        )
    deltas = [check.total_delta() for check in checks]
    if not settings.simultaneous:
        # A wrong pass needs the bound of a check that is truly over its limit to be wrong. That
        # may be any of the checks, so the claim is only as sure as the least sure of them.
        return float(max(deltas)), [check.one_of_many(len(checks)) for check in checks]
    if 2 * (total := float(reduce(EXACT.add, deltas))) > 1:
        raise InputError("the checks' deltas add up to more than 0.5; share one at the top")
    return total, list(checks)


def _is_adaptive(checks: Sequence[Check]) -> bool:
    runs = {
        check.runs or 0 if isinstance(check, TwoSidedCheck) and check.adaptive else None
        for check in checks
    }
    if len(runs) > 1:
        raise InputError("make every check adaptive, with the same runs, or none")
    return runs != {None}


gate = function(Gate)
