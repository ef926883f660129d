import json
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches

from pacbound.bounds.budget import Budget
from pacbound.commands.base import Certificate, Check, Command, Question, function, registry
from pacbound.commands.base.calculator import Calculator
from pacbound.commands.base.check import TwoSidedCheck
from pacbound.commands.flags.result_files import file_flags
from pacbound.errors import FileError, InputError, PacboundError, quoted
from pacbound.numerics.rounding import show
from pacbound.options import option, parsers
from pacbound.options.groups import Confidence, Noted, Picture, Reuse
from pacbound.options.option import Data, Flag, Switch, argument, switch
from pacbound.options.spelling import suggestion
from pacbound.readers.cells import Cells
from pacbound.readers.columns import listing, position_of, squeezed
from pacbound.readers.detect import open_table
from pacbound.readers.table import Row, Table
from pacbound.results.plan import Plan
from pacbound.results.record import Record, Verdict, overall
from pacbound.results.reports import BatchReport, BatchRow
from pacbound.saving import writing


class Batch(Picture, Command[BatchReport]):
    """Run one calculator on every row of a table.

    COMMAND is one that can work on numbers alone, such as validate or seeger. Columns named like
    its long flags are its inputs, and the others are copied to the output. Any flag of COMMAND
    that you give here applies to every row.

    >>> report = batch("validate", {"errors": [37, 50]}, samples=2000, max_risk=0.03)
    >>> [row.verdict for row in report.rows]
    ['pass', 'inconclusive']
    """

    question = Question.MANY_CHECKS
    usage = (r"printf 'model,errors\na,37\nb,30\n' | pacbound batch validate - -n 2000",)
    command: option.Name = argument(parsers.text, "The calculator.", default=None, kw_only=False)
    table: Data = argument(parsers.path_or_data, "A row per call.", default=None, kw_only=False)
    keep: option.Names = option.names(
        "COL", "Only copy this column, though it is named like a flag."
    )
    take: option.Names = option.names(
        "COL",
        "Read a flag from its column. Flags newer than 0.1.0, such as --min, need this.",
    )
    simultaneous: Switch = switch("Share delta, so that the confidence covers all rows at once.")

    def __init__(
        self,
        command: str | None = None,
        table: option.Path | Iterable[object] = None,
        **options: object,
    ) -> None:
        own = {name: options.pop(name) for name in self.flags if name in options}
        super().__init__()
        self._read({"command": command, "table": table, **own})
        if not (calculator := registry.find(command)) or not calculator.is_calculator:
            possible = [one.command_name for one in registry.calculators()]
            problem = f"cannot run {quoted(command)}" if command else "needs a COMMAND and a TABLE"
            raise InputError(f"batch {problem}; {suggestion(str(command), possible)}")
        if table is None:
            raise InputError(f"batch needs a table; run `pacbound batch {command} TABLE`")
        #: The calculator with the options that apply to every row.
        self.common = calculator.parsed(options)
        if not isinstance(self.common, Check):
            self.forbid(Batch.plot, reason="it draws bounds, and these rows give none; drop it")
        unfit = [flag for flag in self.common.given() if flag not in _row_flags(self.common)]
        self.common.forbid(*unfit, reason="rows hold numbers only; drop it")

    def run(self) -> BatchReport:
        with self.opened() as rows:
            return rows.report(list(rows))

    @contextmanager
    def opened(self) -> "Iterator[Rows]":
        with open_table(self.table) as table:
            yield Rows(self, table)


class Rows:
    """The results of an open table. Iterate to its end, then ask for the `report`."""

    def __init__(self, batch: Batch, table: Table) -> None:
        self._batch, self._table = batch, table
        self._cells = Cells(table.separator)
        self._inputs = self._input_columns()
        self._verdicts: Counter[Verdict | None] = Counter()
        self._has_failed = False
        self._assumptions: dict[str, None] = {}
        self._notices: list[str] = []
        self._noticed = 0
        self.command, self.columns = batch.common.command_name, table.columns

    def __iter__(self) -> Iterator[BatchRow]:
        # The number of rows is needed first. They wait in a spool, as a pipe can be read only once.
        with writing("a temporary file"), tempfile.SpooledTemporaryFile(2**20, "w+") as spool:
            count = 0
            for block in self._table.row_blocks(range(len(self.columns))):
                lines = [(block.place(index), cells) for index, cells in enumerate(block.rows)]
                spool.write(json.dumps(lines) + "\n")
                count += len(lines)
            if not count:
                raise FileError(f"{self._table.name} has no rows below its header; add some")
            spool.seek(0)
            common = self._batch.common
            if self._batch.simultaneous:
                share = Budget.of(self._delta()).split(count, "other_rows").spent["bound"]
                common = common.without(Confidence.confidence).changed(Confidence.delta, share)
            for place, cells in (line for lines in map(json.loads, spool) for line in lines):
                try:
                    result = self._result(self._call(common, cells), place, count)
                except PacboundError as error:
                    raise error.within(f"{self._table.name}, {place}") from None
                yield BatchRow(command=self.command, place=place, cells=cells, result=result)

    def report(self, rows: Sequence[BatchRow]) -> BatchReport:
        batch, count, verdict = self._batch, self._verdicts.total(), overall(set(self._verdicts))
        sharing = "Each row has its own delta; --simultaneous makes them hold together."
        if batch.simultaneous:
            delta = show(self._delta())
            sharing = f"The rows share delta = {delta}, so their bounds hold together."
        used = [self.columns[position] for position in self._inputs.values()]
        notices = [f"Columns used as inputs: {listing(used, 50)}.", sharing]
        if verdict == "fail" and not self._has_failed:
            verdict = "inconclusive"
            notices.append(
                f"Among {count:,} rows, some may fail by chance. None fails at delta/{count:,}, so "
                "the overall verdict is inconclusive."
            )
        notices += [*self._table.notices, *self._notices]
        if unlisted := self._noticed - len(self._notices):
            notices.append(f"{unlisted:,} more notices of single rows are in the JSON output.")
        passing = f", of which {self._verdicts['pass']:,} passed" if verdict else ""
        return BatchReport(
            command="batch",
            calculator=self.command,
            verdict=verdict,
            simultaneous=batch.simultaneous,
            statement=f"{self.command} on {count:,} row{'s' if count > 1 else ''}{passing}.",
            columns=self.columns,
            input_columns=used,
            rows=rows,
            assumptions=list(self._assumptions),
            notices=notices,
            inputs=batch.inputs() | batch.common.inputs(),
        )

    def _delta(self) -> float:
        assert isinstance(self._batch.common, Confidence)
        return float(self._batch.common.total_delta())

    def _input_columns(self) -> dict[Flag, int]:
        table, common = self._table, self._batch.common
        taken = {
            squeezed(table.columns[position_of(table, name, "--take")]) for name in self._batch.take
        }
        known = {
            squeezed(flag.name): flag
            for flag in _row_flags(common)
            if flag.from_column or squeezed(flag.name) in taken
        }
        if unknown := taken - known.keys():
            raise InputError(
                f"--take {min(unknown)}: {common.command_name} has no such flag; drop it"
            )
        kept = {position_of(table, name, "--keep") for name in self._batch.keep}
        # A misspelt limit must not be carried through, as every row would then exit 0.
        limits = [name for name, flag in known.items() if flag.is_limit and flag.name != "gap"]
        inputs: dict[Flag, int] = {}
        for position, column in enumerate(table.columns):
            where, flag = f"{table.name}: the column {quoted(column)}", known.get(squeezed(column))
            if position in kept:
                continue
            if flag and (flag in inputs or common.has(flag)):
                fix = "drop one, or carry the column through with --keep"
                raise FileError(f"{where} gives {flag} a second time; {fix}")
            if flag:
                inputs[flag] = position
            elif close := get_close_matches(squeezed(column), limits, n=1, cutoff=0.87):
                fix = "rename it, or carry it through with --keep"
                raise FileError(f"{where} is nearly {known[close[0]]}; {fix}")
        if not inputs:
            raise FileError(
                f"{table.name}: none of the columns {listing(table.columns)} is named like a flag "
                f"of {common.command_name}; rename them, as in samples and errors"
            )
        if self._batch.simultaneous and inputs.keys() & Confidence.flags.values():
            raise InputError("--simultaneous shares one delta, but each row has its own; drop one")
        return inputs

    def _call(self, common: Command[Record], cells: Row) -> Command[Record]:
        typed = {flag.name: self._cells.as_typed(cells[i]) for flag, i in self._inputs.items()}
        try:
            call = common.extended({name: text for name, text in typed.items() if text})
        except InputError as error:
            raise InputError(f"{error} (--keep carries a column that is no input)") from None
        reason = "a verdict for each row is more than one bit; use gate"
        call.forbid(TwoSidedCheck.adaptive, reason=reason)
        if any(flag.is_limit for flag in self._inputs) and not call.limits():
            raise InputError("this row has no limit; fill it in, so that no row goes unchecked")
        return call

    def _result(self, call: Command[Record], place: str, count: int) -> Certificate | Plan:
        result = call.run_briefly()
        assert isinstance(result, Certificate | Plan)
        verdict = result.verdict if isinstance(result, Certificate) else None
        self._verdicts[verdict] += 1
        if verdict == "fail" and not self._has_failed and isinstance(call, Check):
            # Any row's lower bound may be wrong by chance, so an overall `fail` shares delta.
            strict = call if self._batch.simultaneous else call.one_of_many(count)
            self._has_failed = strict.run_briefly().verdict == "fail"
        if len(self._assumptions) < 20:
            self._assumptions |= dict.fromkeys(result.assumptions)
        self._noticed += len(result.notices)
        if len(self._notices) < 5:
            self._notices += [f"{place}: {notice}" for notice in result.notices]
        return result


def _row_flags(calculator: Command[Record]) -> list[Flag]:
    """The options that a row can have. A row holds numbers, not a result file."""
    flags, for_files = calculator.flags.values(), file_flags(calculator.flags)
    unfit = [*for_files, Reuse.ledger, Noted.note, Calculator.explain, Calculator.sweep]
    return [flag for flag in flags if not (flag.positional or flag.writes or flag in unfit)]


batch = function(Batch)
