import os
from contextlib import nullcontext
from typing import TYPE_CHECKING, Literal

from pacbound.commands.shared import Budget, Certificate, Claim, Question, function
from pacbound.commands.shared.check import CountedCheck, TwoSidedCheck
from pacbound.commands.shared.result_files import Columns, FileOptions, file_flags
from pacbound.errors import InputError
from pacbound.metrics.mean import Mean
from pacbound.numerics.rounding import EXACT
from pacbound.options import option
from pacbound.options.groups import MAX_LOSS, TIGHTEST, Counts, Picture
from pacbound.options.option import Choice, Data, Real, argument, flag, limit, one_of
from pacbound.options.parsers import number_or_percent, path_or_data
from pacbound.results.chart import Chart
from pacbound.results.units import RATE, Units

if TYPE_CHECKING:
    from pacbound.examples.stream import Examples
    from pacbound.readers.table import Log

_HELD_OUT = "The model was not trained, tuned or chosen on these examples."


class ArrayFiles(FileOptions):
    label_file: Data = flag(path_or_data, "FILE", "Labels, as a .npy array.")
    prediction_file: Data = flag(path_or_data, "FILE", "Predictions or class scores, as .npy.")


class Validate(CountedCheck, TwoSidedCheck, Columns, Picture, ArrayFiles):
    """Bound one model's true error or mean score.

    Give counts, or a FILE of results: CSV, JSON, Parquet, xlsx, an evaluation log, or - for
    standard input. Several files, a folder or a quoted pattern are read as one table. The model
    must not have been tuned on these examples.

    >>> result = validate(errors=37, samples=2000, max_risk=0.03)
    >>> result.statement, result.verdict
    ('With 95% confidence the true error is at most 2.427%.', 'pass')
    >>> validate(label=[1, 0, 1, 1], prediction=[1, 0, 0, 1]).errors
    1
    """

    question = Question.TEST_SET
    example = "validate --errors 37 -n 2000 --max-risk 3%"
    file: Data = argument(path_or_data, "A row per example.", default=None, kw_only=False)
    files: option.Files = option.more_files("Several files, folders or patterns, as one table.")
    min_score: Real = limit(number_or_percent, "SCORE", "The mean must be proved at least this.")
    max_loss: Real = MAX_LOSS
    method: Choice[Literal["binomial", "kl", "hoeffding", "gaffke"]] = one_of(TIGHTEST)

    def claim(self, budget: Budget) -> Claim:
        if not self._has_rows():
            limits = Validate.min_score, Validate.max_loss
            self.forbid(*file_flags(self.flags), *limits, reason="it needs a file; name one")
            return self.counted_claim(budget, "one fixed model", self._assumptions())
        self.forbid(*Counts.flags.values(), reason="the file gives the counts; drop it")
        # Until the file is read, the kind of result is known only if the options show it.
        kind = "score" if self.has(Columns.score, Validate.min_score) else "label"
        kind = "loss" if self.has(Columns.loss, Validate.max_loss) else kind
        return self._file_claim(budget, kind, is_counted=False, log=None)

    def prove(self, claim: Claim) -> Certificate:
        if not self._has_rows():
            return self.certify_counts(claim, self.method)
        from pacbound.metrics.summary import Summary

        metric, examples = Mean(self.method), self._examples()
        summary = Summary(metric, examples.counted(), examples.name)
        first, is_counted = examples.parts[0], summary.whole.worst.errors is not None
        self._check_limit(first.kind)
        worded = self._file_claim(claim.budget, first.kind, is_counted, first.table.log)
        return self.certify_files(worded._replace(brief=claim.brief), metric, summary, [examples])

    def chart(self, record: Certificate) -> Chart | None:
        if record.slices or (record.sources and (record.errors is None or record.unit != "rate")):
            return None
        # A file of errors has the curve of its counts.
        counts = self.without(Validate.file, Validate.files, *file_flags(self.flags))
        return TwoSidedCheck.chart(counts, record)

    def _has_rows(self) -> bool:
        results = Columns.label, Columns.prediction, Columns.score, Columns.loss
        return self.has(Validate.file, Validate.files, *ArrayFiles.flags.values(), *results)

    def _assumptions(self) -> list[str]:
        return self.reuse_assumptions() or [_HELD_OUT]

    def _file_claim(self, budget: Budget, kind: str, is_counted: bool, log: "Log | None") -> Claim:
        """Speak of the error where the user does, or where the column is plainly one of 0 and 1."""
        column = None
        if kind != "label":
            column = Units("score" if kind == "score" else "loss", *map(float, self.ends()))
        units, noun = RATE, "error" if kind == "label" or is_counted else "risk"
        is_scaled = not self.limits() and (self.range is not None or not is_counted)
        if column and (is_scaled or self.has(Validate.min_score, Validate.max_loss)):
            units, noun = column, f"mean {kind}"
        subject, quantity = f"the true {noun}", f"true {noun} of one fixed model"
        claim = self.new_claim(budget, self._limit(), subject, quantity, self._assumptions(), units)
        return self.qualified(claim._replace(column=column), log)

    def _limit(self) -> float | None:
        """The limit on the loss, once that is scaled to [0, 1]."""
        low, high = self.ends()
        if self.min_score is not None:
            given, room = Validate.min_score, EXACT.subtract(high, self.min_score)
        elif self.max_loss is not None:
            given, room = Validate.max_loss, EXACT.subtract(self.max_loss, low)
        else:
            return self.risk_limit()
        if self.is_percentage(given) and (low != 0 or high != 1):
            raise self.refusal(given, "give it in the column's own units, without %")
        scaled = float(EXACT.divide(room, EXACT.subtract(high, low)))
        if not 0 <= scaled < 1:
            outcome = "nothing" if scaled < 0 else "anything"
            reason = f"{outcome} from {low} to {high} would pass; check it and --range"
            raise self.refusal(given, reason)
        return scaled

    def _check_limit(self, kind: str) -> None:
        limits = {"score": Validate.min_score, "loss": Validate.max_loss}
        fitting = limits.pop(kind, Validate.max_risk)
        self.forbid(*limits.values(), reason=f"the column is a {kind}; use {fitting}")

    def _examples(self) -> "Examples":
        from pacbound.examples.stream import Examples

        self.at_most_one(Validate.file, Validate.files, Validate.label_file)
        if self.has(Validate.file, Validate.files):
            self.refuse_values()
            self.forbid(Validate.prediction_file, reason="it goes with --label-file; drop it")
            return Examples.of(self.files or [self.file], self.reading())
        arrays = {str(role): c for role, c in self.columns().items() if not isinstance(c, str)}
        if self.has(*ArrayFiles.flags.values()):
            self.at_most_one(Validate.label_file, Validate.score, Validate.loss)
            if arrays.keys() & {"label", "prediction"}:
                raise InputError("labels or predictions are given twice; keep one of each")
            pair = self.required(Validate.label_file), self.required(Validate.prediction_file)
            paths = [os.path.realpath(path) for path in pair if isinstance(path, str)]
            if len(set(paths)) < len(paths):
                reason = "this is the file of labels; name the other"
                raise self.refusal(Validate.prediction_file, reason)
            arrays |= {"label": pair[0], "prediction": pair[1]}
        if not arrays:
            raise InputError("columns are named but no file is; run `pacbound validate FILE ...`")
        from pacbound.readers.arrays.columns import table_of_arrays

        by = None
        if self.has(Validate.by) and not isinstance(self.by, str):
            arrays["by"], by = self.by, ["by"]
        name = " and ".join(path for path in arrays.values() if isinstance(path, str)) or "the data"
        table = table_of_arrays(arrays, name)
        return Examples(name, [lambda: nullcontext(table)], self.reading(by))


validate = function(Validate)
