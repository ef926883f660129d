import math
import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Literal, cast

from pacbound.commands.base import Budget, Certificate, Claim, Question, function
from pacbound.commands.base.check import TwoSidedCheck
from pacbound.commands.base.counted import CountedCheck
from pacbound.commands.flags.evaluations import Evaluation
from pacbound.commands.flags.measures import Measure
from pacbound.commands.flags.result_columns import Columns
from pacbound.commands.flags.result_files import FileOptions, file_flags
from pacbound.errors import InputError
from pacbound.metrics.mean import Mean, Sample
from pacbound.metrics.metric import Metric
from pacbound.options import option
from pacbound.options.groups import TIGHTEST, Counts, Picture
from pacbound.options.option import Choice, Data, IfDropped, argument, flag, one_of
from pacbound.options.parsers import path_or_data
from pacbound.results.chart import Chart
from pacbound.results.units import Units

if TYPE_CHECKING:
    from pacbound.metrics.summary import Summary
    from pacbound.readers.table import Log
    from pacbound.rows.part import Part
    from pacbound.rows.stream import Examples

_HELD_OUT = "The model was not trained, tuned or chosen on these examples."


class ArrayFiles(FileOptions):
    heading = "Columns"
    label_file: Data = flag(
        path_or_data, "FILE", "Labels, as a .npy array.", if_dropped=IfDropped.HARMLESS
    )
    prediction_file: Data = flag(
        path_or_data, "FILE", "Predictions or class scores, as .npy.", if_dropped=IfDropped.HARMLESS
    )


class Validate(CountedCheck, TwoSidedCheck, Evaluation, Picture, ArrayFiles):
    """Bound a model's true error, recall, F1, latency and more.

    Give counts, or a FILE of results: CSV, JSON, Parquet, xlsx, an evaluation log, or - for
    standard input. Several files, a folder or a quoted pattern are read as one table. The model
    must not have been tuned on these examples.

    >>> result = validate(errors=37, samples=2000, max_risk=0.03)
    >>> result.statement, result.verdict
    ('With 95% confidence the true error is at most 2.427%.', 'pass')
    >>> validate(label=[1, 0, 1, 1], prediction=[1, 0, 0, 1]).errors
    1
    >>> validate(label=[1] * 99, prediction=[1] * 99, metric="recall", min="95%").statement
    'With 95% confidence the true recall is at least 97.01%.'
    """

    claim_is_fixed = True
    question = Question.TEST_SET
    usage = (
        "pacbound validate --errors 37 -n 2000 --max-risk 3%",
        r"printf 'label,prediction\ncat,cat\ndog,cat\ndog,dog\n' | pacbound validate -",
    )
    file: Data = argument(path_or_data, "A row per example.", default=None, kw_only=False)
    files: option.Files = option.more_files("Several files, folders or patterns, as one table.")
    method: Choice[Literal["binomial", "kl", "hoeffding", "gaffke"]] = one_of(
        TIGHTEST, if_dropped=IfDropped.HARMLESS
    )

    def _read(self, values: Mapping[str, object]) -> None:
        """An array as `correct` is a column of scores, and a list of paths is `files`."""
        file = values.get("file")
        if (
            isinstance(file, list)
            and file
            and values.get("files") is None
            and all(map(_is_file, file))
        ):
            values = {**values, "file": None, "files": file}
        correct = values.get("correct")
        is_one = isinstance(correct, str) or getattr(correct, "ndim", None) == 0
        if isinstance(correct, Iterable) and not is_one:
            if values.get("score") is not None:
                raise InputError("--correct and --score cannot be given together; keep one")
            values = {**values, "correct": None, "score": correct}
        super()._read(values)

    def claim(self, budget: Budget) -> Claim:
        if self._has_rows():
            self._check_stopping()
            self.forbid(*Counts.flags.values(), reason="the file gives the counts; drop it")
            # Until the file is read, the kind of result is known only if the options show it.
            is_score = self.has(Columns.score, Measure.min_score) or self.metric == "mean"
            kind = (
                "loss"
                if self.has(Columns.loss, Measure.max_loss)
                else "score"
                if is_score
                else "label"
            )
            is_named = kind != "label" or self.has(Columns.label, Measure.metric)
            if self.adaptive and self.range and self.has(Measure.gap) and not is_named:
                raise self.refusal(
                    Measure.gap, "with --adaptive and --range, add --score or --loss"
                )
            return self._file_claim(budget, kind, evidence=None, log=None)
        for_files = [*file_flags(self.flags), Measure.min_score, Measure.max_loss]
        if self.metric not in (None, "error", "accuracy"):
            for_files.append(Measure.metric)
        self.forbid(*for_files, reason="it needs a file; name one")
        claim = self.counted_claim(budget, "one fixed model", self._assumptions())
        if self.has(Measure.metric, Measure.min, Measure.max):
            measured = self.measured("label", is_counted=True)
            limit, subject = self.loss_limit(measured, measured.units), f"the true {measured.noun}"
            claim = self.new_claim(
                budget, limit, subject, claim.quantity, claim.assumptions, measured.units
            )._replace(metric=measured.name)
        metric = self.evaluated(self.method)
        return self.gathered(_scoped(claim, metric, None), metric)

    def prove(self, claim: Claim) -> Certificate:
        metric = self.evaluated(self.method)
        if not self._has_rows():
            self.check_population(self.required(Counts.samples))
            return self.certify_counts(claim, cast(Mean, metric))
        from pacbound.metrics.summary import Summary

        reading = self.reading()._replace(
            grading=metric.grading,
            can_average=metric.can_average,
            is_live=self.stop_early,
            is_fixed_set=bool(self.population),
        )
        examples = self.examples(self.file, self.files, reading)
        first = examples.first_part(self._check_kind)
        is_one_stream = len(examples.openers) == 1 and not (first.table.log or first.keyed)
        if self.stop_early or (self.sequential and self.plot and is_one_stream and not reading.by):
            from pacbound.claims.looks import Looks

            worded = self._file_claim(claim.budget, first.kind, None, None)
            looks = Looks(worded, cast(Mean, metric), examples, draws=bool(self.plot))
            return looks.certificate(
                lambda summary: self._certify(claim, cast("Summary[object]", summary), examples)
            )
        summary = Summary(metric.tally, examples.name)
        return self._certify(
            claim, summary.of(examples.shape.watching(examples.counted())), examples
        )

    def chart(self, record: Certificate) -> Chart | None:
        is_counted = record.errors is not None and record.unit == "rate" and not record.graded
        if record.chart or record.slices or (record.sources and not is_counted):
            return record.chart
        # A file of errors has the curve of its counts.
        counts = self.without(
            Validate.file, Validate.files, Measure.metric, *file_flags(self.flags)
        )
        return TwoSidedCheck.chart(counts, record)

    def arrays(self, beside_file: bool) -> dict[str, Iterable[object]]:
        arrays = super().arrays(beside_file)
        if not self.has(*ArrayFiles.flags.values()):
            return arrays
        for one in ArrayFiles.flags.values():
            self.at_most_one(Validate.file, Validate.files, one, Validate.score, Validate.loss)
        if arrays.keys() & {"label", "prediction"}:
            raise InputError("labels or predictions are given twice; keep one of each")
        pair = self.required(Validate.label_file), self.required(Validate.prediction_file)
        paths = [os.path.realpath(path) for path in pair if isinstance(path, str)]
        if len(set(paths)) < len(paths):
            raise self.refusal(
                Validate.prediction_file, "this is the file of labels; name the other"
            )
        return arrays | {"label": pair[0], "prediction": pair[1]}

    def _certify(
        self, claim: Claim, summary: "Summary[object]", examples: "Examples"
    ) -> Certificate:
        metric, first = self.evaluated(self.method), examples.parts[0]
        if self.population:
            self.check_population(metric.observed(summary.whole).samples)
        worded = self._file_claim(claim.budget, first.kind, summary.whole, first.table.log)
        record = self.certify_files(worded._replace(brief=claim.brief), metric, summary, [examples])
        if self.judge is None or summary.slices or claim.brief:
            return record
        from pacbound.claims.judges import with_each_alone
        from pacbound.metrics.judge import Grades

        return with_each_alone(record, cast(Grades, summary.whole), claim.budget)

    def _check_stopping(self) -> None:
        if not self.stop_early:
            return
        from pacbound.readers.paths import is_several

        reason = "--stop-early reads one stream of rows; use --sequential in its place"
        self.forbid(Columns.by, Columns.cluster, Columns.expect, reason=reason)
        paths = [path for path in (self.file, *self.files) if isinstance(path, str)]
        if len(paths) > 1 or any(map(is_several, paths)):
            raise InputError(f"there are several files, but {reason}")
        self.forbid(Validate.adaptive, reason="where --stop-early stops tells more; drop one")
        if not self.limits():
            raise self.refusal(Validate.stop_early, "it needs a limit; add one such as --max-risk")

    def _has_rows(self) -> bool:
        results = Columns.label, Columns.prediction, Columns.score, Columns.loss
        return self.has(Validate.file, Validate.files, *ArrayFiles.flags.values(), *results)

    def _assumptions(self) -> list[str]:
        return self.reuse_assumptions() or [_HELD_OUT]

    def _file_claim(self, budget: Budget, kind: str, evidence: object, log: "Log | None") -> Claim:
        """Before the file is read, there is no evidence."""
        metric = self.evaluated(self.method)
        samples = evidence.values() if isinstance(evidence, dict) else [evidence]
        is_counted = all(
            isinstance(one, Sample) and one.worst.errors is not None for one in samples
        )
        measured = self.measured(kind, is_counted)
        units = self.shown_units(measured)
        noun = measured.noun if self.gap is None else f"gap in {measured.noun}"
        subject, quantity = f"the true {noun}", f"true {noun} of one fixed model"
        if self.min_accuracy is not None:  # The record's `bound` is on the error all the same.
            quantity = (
                f"true {'error' if kind == 'label' or is_counted else 'risk'} of one fixed model"
            )
        limit, has_loss = self.loss_limit(measured, units), metric.grading != "values"
        claim = self.new_claim(budget, limit, subject, quantity, self._assumptions(), units)
        column = units if units.unit in ("score", "loss") else None
        if kind != "label" and metric.grading == "results" and self.gap is None:
            column = Units("score" if kind == "score" else "loss", *map(float, self.ends()))
        claim = claim._replace(metric=measured.name, rows=metric.rows, has_loss=has_loss)
        claim = claim._replace(column=column, group_units=measured.units)
        claim = _scoped(claim if has_loss else claim._replace(ceiling=math.inf), metric, evidence)
        return self.gathered(self.qualified(claim, log), metric)

    def _check_kind(self, part: "Part") -> None:
        if part.table.log:
            reason = "a log is not one stream of rows in random order; use --sequential"
            self.forbid(Validate.stop_early, reason=reason)
        limits = {"score": Measure.min_score, "loss": Measure.max_loss}
        fitting = limits.pop(part.kind, Measure.max_risk)
        self.forbid(*limits.values(), reason=f"the column is a {part.kind}; use {fitting}")
        if self.metric == "mean" and part.kind == "label":
            reason = "it needs --score or --loss; for labels use --metric error or accuracy"
            raise self.refusal(Measure.metric, reason)


def _is_file(item: object) -> bool:
    return isinstance(item, str | os.PathLike) and os.path.isfile(item)


def _scoped(claim: Claim, metric: Metric[object], evidence: object) -> Claim:
    """With the classes, groups or fixed set that the claim covers."""
    if not (scope := metric.scope(evidence)):
        return claim
    quantity = f"{claim.quantity}, {metric.scope(None)}"
    return claim._replace(subject=f"{claim.subject}, {scope},", quantity=quantity)


validate = function(Validate)
