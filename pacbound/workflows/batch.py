"""`batch`: one calculation for each row of a table."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pacbound.errors import FileError, InputError, PacboundError, quoted
from pacbound.numerics.rounding import EXACT, show
from pacbound.options.files import Columns
from pacbound.options.flags import Given, flag, flags_of, suggestion
from pacbound.readers.cells import Cells
from pacbound.readers.columns import listing, position_of, squeezed
from pacbound.readers.detect import open_table
from pacbound.readers.table import Row, Table
from pacbound.results.record import Verdict, overall
from pacbound.results.reports import BatchReport, BatchRow
from pacbound.workflows import terms
from pacbound.workflows.commands import COMMANDS, check, run

CALCULATORS = [name for name, command in COMMANDS.items() if command.calculator]
_NEEDS_A_FILE = {*flags_of(Columns), "label_file", "prediction_file", "id"}


def row_flags(command: str) -> list[str]:
    """The options of a calculator that a row can have. A row holds numbers, not a result file."""
    return [
        name
        for name, declared in COMMANDS[command].flags.items()
        if not declared.positional
        and name != "plot"
        and (name not in _NEEDS_A_FILE or command == "log-loss")
    ]


def batch(given: Given) -> BatchReport:
    with open_batch(given) as opened:
        return opened.report(list(opened.rows()))


def _common_options(given: Given) -> Given:
    """The options for every row."""
    command = given.get("command")
    if command not in CALCULATORS:
        problem = f"cannot run {quoted(command)}" if command else "needs a COMMAND and a TABLE"
        raise InputError(f"batch {problem}; {suggestion(str(command), CALCULATORS)}")
    if "table" not in given:
        raise InputError(f"batch needs a table; run `pacbound batch {command} TABLE`")
    if not COMMANDS[command].gives_bound:
        given.forbid("plot", reason="it draws bounds, and these rows give none; drop it")
    common = check(command, given.passed_on)
    common.forbid(*common.keys() - row_flags(command), reason="rows hold numbers only; drop it")
    return common


class Batch:
    """An open table of calculations. Read `rows` to its end, then ask for the `report`."""

    def __init__(self, given: Given, common: Given, table: Table) -> None:
        self._given, self._common, self._table = given, common, table
        self._cells = Cells(table.separator)
        self._inputs = self._input_columns()
        self._verdicts: set[Verdict | None] = set()
        self._assumptions: dict[str, None] = {}
        self._notices: list[str] = []
        self._count = self._passed = self._noticed = 0
        self.command, self.columns = common.command, table.columns

    def rows(self) -> Iterator[BatchRow]:
        common, lines = self._common.briefly(), self._lines()
        if "simultaneous" in self._given:
            count, lines = _counted(lines)
            delta = EXACT.divide(terms.total_delta(common), count or 1)
            common.pop("confidence", None)
            common["delta"] = delta
        for place, cells in lines:
            try:
                result = run(self._options(common, cells))
            except PacboundError as error:
                raise error.within(f"{self._table.name}, {place}") from None
            self._note(place, result)
            yield BatchRow(command=self.command, place=place, cells=cells, result=result)
        if not self._count:
            raise FileError(f"{self._table.name} has no rows below its header; add some")

    def report(self, rows: Sequence[BatchRow]) -> BatchReport:
        verdict, count = overall(self._verdicts), self._count
        if "simultaneous" in self._given:
            delta = show(float(terms.total_delta(self._common)))
            sharing = f"The rows share delta = {delta}, so their bounds hold together."
        else:
            sharing = "Each row has its own delta; --simultaneous makes them hold together."
        used = [self.columns[position] for position in self._inputs.values()]
        notices = [f"Columns used as inputs: {listing(used, 50)}.", sharing, *self._table.notices]
        notices += self._notices
        if unlisted := self._noticed - len(self._notices):
            notices.append(f"{unlisted:,} more notices of single rows are in the JSON output.")
        passing = f", of which {self._passed:,} passed" if verdict else ""
        return BatchReport(
            command="batch",
            calculator=self.command,
            verdict=verdict,
            simultaneous="simultaneous" in self._given,
            statement=f"{self.command} on {count:,} row{'s' * (count > 1)}{passing}.",
            columns=self.columns,
            input_columns=used,
            rows=rows,
            assumptions=list(self._assumptions),
            notices=notices,
            inputs=self._given.echo() | self._common.echo(),
        )

    def _input_columns(self) -> dict[str, int]:
        table, known = self._table, row_flags(self._common.command)
        kept = {position_of(table, name, "--keep") for name in self._given.get("keep", ())}
        inputs: dict[str, int] = {}
        for position, column in enumerate(table.columns):
            if position in kept or (name := _flag_named(table.name, column, known)) is None:
                continue
            if name in inputs or name in self._common:
                raise FileError(
                    f"{table.name}: the column {quoted(column)} gives {flag(name)} a second time; "
                    "drop one, or carry the column through with --keep"
                )
            inputs[name] = position
        if not inputs:
            raise FileError(
                f"{table.name}: none of the columns {listing(table.columns)} is named like a flag "
                f"of {self._common.command}; rename them, as in samples and errors"
            )
        if "simultaneous" in self._given and inputs.keys() & {"delta", "confidence"}:
            raise InputError("--simultaneous shares one delta, but each row has its own; drop one")
        return inputs

    def _lines(self) -> Iterator[tuple[str, Row]]:
        for batch in self._table.row_blocks(range(len(self.columns))):
            for index, cells in enumerate(batch.rows):
                yield batch.place(index), cells

    def _options(self, common: Given, cells: Row) -> Given:
        typed = {name: self._cells.as_typed(cells[i]) for name, i in self._inputs.items()}
        try:
            given = common.extended({name: text for name, text in typed.items() if text})
        except InputError as error:
            raise InputError(f"{error} (--keep carries a column that is no input)") from None
        given.forbid("adaptive", reason="a verdict for each row is more than one bit; use gate")
        if typed.keys() & terms.LIMITS and not given.keys() & {*terms.LIMITS, "gap"}:
            raise InputError("this row has no limit; fill it in, so that no row goes unchecked")
        return given

    def _note(self, place: str, result: Any) -> None:
        verdict = getattr(result, "verdict", None)
        self._verdicts.add(verdict)
        self._count += 1
        self._passed += verdict == "pass"
        if len(self._assumptions) < 20:
            self._assumptions |= dict.fromkeys(result.assumptions)
        self._noticed += len(result.notices)
        if len(self._notices) < 5:
            self._notices += [f"{place}: {notice}" for notice in result.notices]


def _flag_named(table: str, column: str, known: Sequence[str]) -> str | None:
    """A misspelt limit must not be carried through, as every row would then exit 0."""
    from difflib import get_close_matches

    names = {squeezed(name): name for name in known}
    if squeezed(column) in names:
        return names[squeezed(column)]
    limits = [name for name in names if names[name] in terms.LIMITS]
    if close := get_close_matches(squeezed(column), limits, n=1, cutoff=0.87):
        raise FileError(
            f"{table}: the column {quoted(column)} is nearly {flag(names[close[0]])}; "
            "rename it, or carry it through with --keep"
        )
    return None


@contextmanager
def open_batch(given: Given) -> Iterator[Batch]:
    common = _common_options(given)
    with open_table(given["table"]) as table:
        yield Batch(given, common, table)


def _counted(lines: Iterator[tuple[str, Row]]) -> tuple[int, Iterator[tuple[str, Row]]]:
    """How many lines there are, and the lines again. They wait on disk, as a pipe reads once."""
    import tempfile

    def replay() -> Iterator[Any]:
        with tempfile.TemporaryFile("w+") as spool:
            yield sum(spool.write(json.dumps(line) + "\n") > 0 for line in lines)
            spool.seek(0)
            yield from ((place, tuple(cells)) for place, cells in map(json.loads, spool))

    stream = replay()
    return next(stream), stream
