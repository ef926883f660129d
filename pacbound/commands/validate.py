import math
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

from pacbound.commands.shared import Budget, Certificate, Claim, Question, function
from pacbound.commands.shared.check import CountedCheck, TwoSidedCheck
from pacbound.commands.shared.measures import Measure
from pacbound.commands.shared.result_files import Columns, FileOptions, file_flags
from pacbound.errors import InputError
from pacbound.metrics.mean import Sample
from pacbound.options import option
from pacbound.options.groups import TIGHTEST, Counts, Picture
from pacbound.options.option import Choice, Data, argument, flag, one_of
from pacbound.options.parsers import path_or_data
from pacbound.results.chart import Chart
from pacbound.results.units import Units

if TYPE_CHECKING:
    from pacbound.examples.part import Part
    from pacbound.readers.table import Log

_HELD_OUT = "The model was not trained, tuned or chosen on these examples."


class ArrayFiles(FileOptions):
    label_file: Data = flag(path_or_data, "FILE", "Labels, as a .npy array.")
    prediction_file: Data = flag(path_or_data, "FILE", "Predictions or class scores, as .npy.")


class Validate(CountedCheck, TwoSidedCheck, Measure, Picture, ArrayFiles):
    """Bound one model's true error, recall, F1, AUC, latency and more.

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

    question = Question.TEST_SET
    example = "validate --errors 37 -n 2000 --max-risk 3%"
    file: Data = argument(path_or_data, "A row per example.", default=None, kw_only=False)
    files: option.Files = option.more_files("Several files, folders or patterns, as one table.")
    method: Choice[Literal["binomial", "kl", "hoeffding", "gaffke"]] = one_of(TIGHTEST)

    def claim(self, budget: Budget) -> Claim:
        if self._has_rows():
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
        if not self.has(Measure.metric, Measure.min, Measure.max):
            return claim
        measured = self.measured("label", is_counted=True)
        limit, subject = self.loss_limit(measured, measured.units), f"the true {measured.noun}"
        claim = self.new_claim(
            budget, limit, subject, claim.quantity, claim.assumptions, measured.units
        )
        return claim._replace(metric=measured.name)

    def prove(self, claim: Claim) -> Certificate:
        if not self._has_rows():
            return self.certify_counts(claim, self.method)
        from pacbound.metrics.summary import Summary

        metric = self.chosen_metric(self.method)
        reading = self.reading()._replace(grading=metric.grading, can_average=metric.can_average)
        examples = self.examples(self.file, self.files, reading)
        first = examples.first_part(self._check_kind)
        summary = Summary(metric.tally, examples.shape.watching(examples.counted()), examples.name)
        worded = self._file_claim(claim.budget, first.kind, summary.whole, first.table.log)
        return self.certify_files(worded._replace(brief=claim.brief), metric, summary, [examples])

    def chart(self, record: Certificate) -> Chart | None:
        if record.slices or (record.sources and (record.errors is None or record.unit != "rate")):
            return None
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

    def _has_rows(self) -> bool:
        results = Columns.label, Columns.prediction, Columns.score, Columns.loss
        return self.has(Validate.file, Validate.files, *ArrayFiles.flags.values(), *results)

    def _assumptions(self) -> list[str]:
        return self.reuse_assumptions() or [_HELD_OUT]

    def _file_claim(self, budget: Budget, kind: str, evidence: object, log: "Log | None") -> Claim:
        """Before the file is read, there is no evidence."""
        metric = self.chosen_metric(self.method)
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
        if scope := metric.scope(evidence):
            subject, quantity = f"{subject}, {scope},", f"{quantity}, {metric.scope(None)}"
        limit, has_loss = self.loss_limit(measured, units), metric.grading != "values"
        claim = self.new_claim(budget, limit, subject, quantity, self._assumptions(), units)
        column = units if units.unit in ("score", "loss") else None
        if kind != "label" and metric.grading == "results" and self.gap is None:
            column = Units("score" if kind == "score" else "loss", *map(float, self.ends()))
        claim = claim._replace(metric=measured.name, rows=metric.rows, has_loss=has_loss)
        claim = claim._replace(column=column, group_units=measured.units)
        return self.qualified(claim if has_loss else claim._replace(ceiling=math.inf), log)

    def _check_kind(self, part: "Part") -> None:
        limits = {"score": Measure.min_score, "loss": Measure.max_loss}
        fitting = limits.pop(part.kind, Measure.max_risk)
        self.forbid(*limits.values(), reason=f"the column is a {part.kind}; use {fitting}")
        if self.metric == "mean" and part.kind == "label":
            reason = "it needs --score or --loss; for labels use --metric error or accuracy"
            raise self.refusal(Measure.metric, reason)


validate = function(Validate)
