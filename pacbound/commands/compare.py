from collections.abc import Iterable
from typing import Literal, Self

from pacbound.bounds.paired import disagreements
from pacbound.claims.certify import certify_metric
from pacbound.claims.claim import INDEPENDENT
from pacbound.commands.shared import Budget, Certificate, Claim, Question, function
from pacbound.commands.shared.check import TwoSidedCheck
from pacbound.commands.shared.result_files import Columns, FileOptions, file_flags, metric_name
from pacbound.errors import InputError
from pacbound.metrics.difference import Difference, Differences
from pacbound.metrics.mean import Mean
from pacbound.numerics.rounding import EXACT
from pacbound.options import option
from pacbound.options.call import Options
from pacbound.options.groups import SAMPLES, Picture
from pacbound.options.option import Choice, Count, Data, Real, argument, flag, limit, one_of
from pacbound.options.parsers import number_or_percent, path_or_data, whole
from pacbound.results.chart import Chart
from pacbound.results.units import Units


class Disagreements(Options):
    samples: Count = SAMPLES
    worse: Count = flag(whole(0), "B", "Only the new model gets these wrong.")
    better: Count = flag(whole(0), "C", "Only the new model gets these right.")


class PairedMetric(FileOptions):
    metric: option.Name = flag(
        metric_name,
        "NAME",
        "error (the default), accuracy, mean, recall, specificity, false-positive-rate, mae, "
        "pass@K or pass^K.",
    )


class Compare(Disagreements, TwoSidedCheck, Columns, PairedMetric, Picture):
    """Bound how much worse a new model is than a baseline.

    Give three counts, or two files of results on the same examples: FILE is the new model's and
    BASELINE the baseline's. Each may be a folder or a quoted pattern.

    >>> round(compare(worse=30, better=25, samples=2000).bound, 7)
    0.0091693
    """

    is_calculator = True
    question = Question.TEST_SET
    example = "compare --worse 30 --better 25 -n 2000 --margin 1%"
    file: Data = argument(path_or_data, "The new model's results.", default=None, kw_only=False)
    baseline: Data = argument(path_or_data, "The baseline's results.", default=None, kw_only=False)
    margin: Real = limit(number_or_percent, "M", "Pass only if it is proved at most M worse.")
    method: Choice[Literal["gaffke", "kl", "hoeffding"]] = one_of("Default gaffke.")

    def claim(self, budget: Budget) -> Claim:
        if self.has(Compare.file, Compare.baseline):
            self.forbid(*Disagreements.flags.values(), reason="the file gives the counts; drop it")
            return self.qualified(self._difference_claim(budget), log=None)
        self.forbid(*file_flags(self.flags), reason="it needs two files; name them")
        claim = self._difference_claim(budget)
        return claim._replace(assumptions=[INDEPENDENT, *claim.assumptions])

    def prove(self, claim: Claim) -> Certificate:
        metric = Difference(self._mean(), self.method, span=claim.ceiling)
        if self.has(Compare.file, Compare.baseline):
            return self._prove_files(claim, metric)
        worse, better, samples = map(self.required, (Compare.worse, Compare.better, SAMPLES))
        if worse + better > samples:
            reason = f"with --better, more than the {samples:,} examples; check all"
            raise self.refusal(Compare.worse, reason)
        counts = disagreements(worse, better, samples)
        evidence = Differences(counts, counts, (worse - better) / samples)
        return certify_metric(claim, metric, evidence)

    def chart(self, record: Certificate) -> Chart | None:
        return None if record.sources else super().chart(record)

    def resized(self, record: Certificate, samples: int) -> Self:
        twin, ratio = self.changed(SAMPLES, samples), samples / self.required(SAMPLES)
        for count in (Compare.worse, Compare.better):
            twin = twin.changed(count, round(self.required(count) * ratio))
        return twin

    def _mean(self) -> Mean:
        if self.metric is None:
            return Mean()
        from pacbound.metrics.catalogue import named

        metric = named(self.metric, None, is_score=False)
        if not isinstance(metric, Mean) or not metric.can_pair:
            reason = "no bound is proved on its difference; bound each model with validate"
            raise self.refusal(Compare.metric, reason)
        self.check_attempts(metric)
        return metric

    def _difference_claim(self, budget: Budget) -> Claim:
        mean = self._mean()
        in_own_units = self.range is not None and self.metric in (None, "mean", "mae")
        span = float(EXACT.subtract(*reversed(self.ends()))) if in_own_units else 1.0
        margin = None if self.margin is None else float(self.margin)
        if margin is not None and abs(margin) >= span:
            outcome = "anything" if margin > 0 else "nothing"
            fix = "give less than the width of --range" if in_own_units else "write 1% for a point"
            raise self.refusal(Compare.margin, f"{outcome} would pass this margin; {fix}")
        if span != 1 and self.is_percentage(Compare.margin):
            raise self.refusal(Compare.margin, "give it in the column's own units, without %")
        name, noun = "error", "rise in error"
        if self.has(Columns.score, Columns.loss):
            name, noun = "loss", "rise in loss" if self.score is None else "loss in score"
        units = Units("number" if in_own_units or self.metric == "mae" else "rate")
        if self.metric:
            if self.metric == "mean" and not self.has(Columns.score, Columns.loss):
                raise self.refusal(Compare.metric, "name its column with --score or --loss")
            is_score = self.metric == "mean" and self.score is not None
            is_higher = mean.higher_is_better or self.metric == "accuracy" or is_score
            name, noun = self.metric, f"{mean.noun or self.metric}, less the baseline's,"
            units = units._replace(mirror=0.0 if is_higher else None)
        held_out = "Neither model was trained, tuned or chosen on these examples."
        return self.new_claim(
            budget,
            margin,
            f"the new model's true {noun}",
            f"difference in true {mean.noun or self.metric or 'risk'}, "
            "the new model's less the baseline's",
            self.reuse_assumptions() or [held_out],
            units,
            ceiling=span,
        )._replace(metric=name, rows=mean.rows)

    def _prove_files(self, claim: Claim, metric: Difference) -> Certificate:
        from pacbound.examples.example import Counted
        from pacbound.examples.pairing import Pairing
        from pacbound.metrics.summary import Summary

        if self.file is None or self.baseline is None:
            raise InputError("compare needs two files; run `pacbound compare NEW BASELINE`")
        if all(isinstance(side, str) and side == "-" for side in (self.file, self.baseline)):
            raise InputError("standard input can be read once only; name a file for one of the two")
        reading = self.reading()._replace(grading=metric.grading)
        sides = [self.examples(side, (), reading) for side in (self.file, self.baseline)]
        pairing = Pairing(*sides)
        differences: Iterable[Counted] = pairing.differences()
        if metric.grading == "attempts":
            differences = sides[0].shape.watching(differences)
        summary = Summary(metric.tally, differences, sides[0].name)
        worded = self.qualified(self._difference_claim(claim.budget), sides[0].parts[0].table.log)
        worded = worded._replace(brief=claim.brief)
        return self.certify_files(worded, metric, summary, sides, pairing.notices())


compare = function(Compare)
