from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Literal, Self

from pacbound.bounds.holdout import SEQUENTIAL
from pacbound.bounds.paired import disagreements
from pacbound.claims.certify import certify_metric
from pacbound.claims.claim import INDEPENDENT
from pacbound.commands.base import Budget, Certificate, Claim, Question, function
from pacbound.commands.base.check import TwoSidedCheck
from pacbound.commands.base.explanations import ExplainedCheck
from pacbound.commands.flags.evaluations import Sequential
from pacbound.commands.flags.result_columns import Columns
from pacbound.commands.flags.result_files import FileOptions, file_flags
from pacbound.commands.flags.several_models import SeveralModels
from pacbound.commands.flags.unlabelled import Unlabelled
from pacbound.errors import FileError, InputError
from pacbound.metrics.difference import Difference, Differences
from pacbound.metrics.metric import Evidence, Metric
from pacbound.numerics.rounding import EXACT
from pacbound.options.call import Options
from pacbound.options.groups import SAMPLES, Picture
from pacbound.options.option import (
    Choice,
    Count,
    Data,
    IfDropped,
    Real,
    Switch,
    argument,
    flag,
    limit,
    one_of,
    switch,
)
from pacbound.options.parsers import number_or_percent, path_or_data, whole
from pacbound.results.chart import Chart
from pacbound.results.units import ACCURACY, RATE, Units

if TYPE_CHECKING:
    from pacbound.examples import Counted
    from pacbound.rows.stream import Examples

_APART = "The two models' examples were drawn apart from each other, from the same population."


class Disagreements(Options):
    heading = "Counts"
    samples: Count = SAMPLES
    worse: Count = flag(
        whole(0), "B", "Examples that only the new model gets wrong.", if_dropped=IfDropped.HARMLESS
    )
    better: Count = flag(
        whole(0), "C", "Examples that only the new model gets right.", if_dropped=IfDropped.HARMLESS
    )


class Arms(FileOptions):
    heading = "What to compare"
    unpaired: Switch = switch(
        "The two models were run on different examples.", if_dropped=IfDropped.HARMLESS
    )


class Compare(
    Disagreements,
    TwoSidedCheck,
    Sequential,
    Columns,
    SeveralModels,
    Arms,
    Unlabelled,
    Picture,
    ExplainedCheck,
):
    """Bound how much worse a new model is than a baseline.

    Give two files of results on the same examples: FILE is the new model's and BASELINE the
    baseline's. Each may be a folder or a quoted pattern. If one FILE holds both models, name them
    with --models, the new one first. Without files, give --worse, --better and --samples.

    >>> round(compare(worse=30, better=25, samples=2000).bound, 7)
    0.0091693
    """

    claim_is_fixed = True
    question = Question.TEST_SET
    usage = (
        "pacbound compare --worse 30 --better 25 -n 2000 --margin 1%",
        r"printf 'new,old\n1,0\n1,1\n0,0\n' | pacbound compare - --models new,old",
    )
    file: Data = argument(path_or_data, "The new model's results.", default=None, kw_only=False)
    baseline: Data = argument(path_or_data, "The baseline's results.", default=None, kw_only=False)
    margin: Real = limit(
        number_or_percent,
        "M",
        "Pass only if the new model is proved at most M worse.",
        if_dropped=IfDropped.HARMLESS,
    )
    method: Choice[Literal["gaffke", "kl", "hoeffding"]] = one_of(
        "Default gaffke.", if_dropped=IfDropped.HARMLESS
    )

    def claim(self, budget: Budget) -> Claim:
        self.at_most_one(Sequential.sequential, Arms.unpaired, Compare.method)
        if self.has(Compare.file, Compare.baseline):
            self._check_unlabelled()
            self.forbid(*Disagreements.flags.values(), reason="the file gives the counts; drop it")
            return self.qualified(self._difference_claim(budget), log=None)
        self.forbid(*file_flags(self.flags), reason="it needs files of results; name them")
        claim = self._difference_claim(budget)
        return claim._replace(assumptions=[INDEPENDENT, *claim.assumptions])

    def prove(self, claim: Claim) -> Certificate:
        method = SEQUENTIAL if self.sequential else self.method
        metric = Difference(self.paired_mean(), method, span=claim.ceiling)
        if self.unpaired:
            return self._prove_unpaired(claim)
        if self.unlabelled:
            from pacbound.metrics.disagreement import Disagreement

            baseline = self.certified
            record = self._prove_paired(claim, Disagreement(baseline.bound if baseline else 0.0))
            sources = [*(record.sources or ()), *([baseline.source] if baseline else [])]
            return replace(record, sources=sources)
        if self.has(Compare.file, Compare.baseline):
            return self._prove_paired(claim, metric)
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

    def _check_unlabelled(self) -> None:
        if not self.unlabelled:
            self.forbid(Compare.baseline_certificate, reason="it goes with --unlabelled; add that")
        if self.baseline_certificate is None:
            self.forbid(Compare.max_risk, reason="it needs --baseline-certificate; use --margin")
        else:
            self.forbid(Compare.margin, reason="this bounds the model's own error; use --max-risk")
            reason = "the baseline's certificate is about all examples alike; drop it"
            self.forbid(Compare.where, Compare.by, Compare.cluster, reason=reason)
            if self.missing == "drop":
                raise self.refusal(Compare.missing, reason)
        if self.unlabelled:
            reason = "--unlabelled compares the predicted classes, from above only; drop it"
            self.forbid(Compare.label, Compare.score, Compare.loss, Compare.metric, reason=reason)
            self.forbid(Compare.threshold, Compare.positive, Compare.ignore_case, reason=reason)
            self.forbid(Compare.range, Compare.method, Compare.two_sided, reason=reason)
            self.forbid(Compare.sequential, Compare.unpaired, reason=reason)

    def _difference_claim(self, budget: Budget) -> Claim:
        mean = self.paired_mean()
        in_own_units = self.range is not None and self.metric in (None, "mean", "mae")
        span = float(EXACT.subtract(*reversed(self.ends()))) if in_own_units else 1.0
        margin = None if self.margin is None else float(self.margin)
        if margin is not None and abs(margin) >= span:
            outcome = "anything" if margin > 0 else "nothing"
            fix = "give less than the width of --range" if in_own_units else "write 1% for a point"
            raise self.refusal(Compare.margin, f"{outcome} would pass this margin; {fix}")
        if span != 1 and self.is_percentage(Compare.margin):
            raise self.refusal(Compare.margin, "give it in the column's own units, without %")
        is_score = self.score is not None or (
            self.has_columns_of_scores() and (self.range is not None or self.metric == "mean")
        )
        name, noun, plain = "error", "rise in error", "error"
        if is_score or self.loss is not None:
            name, noun = "loss", "loss in score" if is_score else "rise in loss"
            plain = "mean score" if is_score else "mean loss"
        units = Units("number" if in_own_units or self.metric == "mae" else "rate")
        if self.metric:
            if self.metric == "mean" and name != "loss":
                raise self.refusal(Compare.metric, "name its column with --score or --loss")
            is_higher = mean.higher_is_better or self.metric == "accuracy"
            is_higher |= self.metric == "mean" and is_score
            name, plain = self.metric, mean.noun or self.metric
            noun = f"{plain}, less the baseline's,"
            units = units._replace(mirror=0.0 if is_higher else None)
        held_out = "Neither model was trained, tuned or chosen on these examples."
        subject = f"the new model's true {noun}"
        claim = self.new_claim(
            budget,
            margin,
            subject,
            f"difference in true {mean.noun or self.metric or 'risk'}, "
            "the new model's less the baseline's",
            [*(self.reuse_assumptions() or [held_out]), *([_APART] if self.unpaired else [])],
            units,
            ceiling=span,
        )
        win = subject.removesuffix(","), f"its true {plain}"
        claim = claim._replace(metric=name, rows=mean.rows, win=win)
        if self.unpaired:  # Each model's own mean is shown too.
            own = ACCURACY if units.higher_is_better else RATE
            if in_own_units:
                ends = (0.0, span) if self.metric == "mae" else tuple(map(float, self.ends()))
                own = Units("score" if is_score else "loss", ends[0], ends[1])
            claim = claim._replace(group_units=ACCURACY if is_score and own is RATE else own)
        claim = self.own_error_claim(claim) if self.certified else claim
        return self.with_looks(claim, self.sequential, not (self.unpaired or self.unlabelled))

    def _sides(self) -> "list[Examples]":
        """The new model's examples and the baseline's."""
        reading = self.reading()._replace(grading=self.paired_mean().grading)
        if self.unlabelled:
            reading = reading._replace(grading="predictions", can_average=False)
        if self.has(Compare.models, Compare.model_column):
            if len(self.models) != 2 or self.baseline is not None:
                raise InputError("for two models in one file, give that file and --models NEW,OLD")
            return list(self.models_in(self.file, (), reading).values())
        if self.file is None or self.baseline is None:
            raise InputError(
                "compare needs two files, or one with --models; run `pacbound compare NEW BASELINE`"
            )
        if all(isinstance(side, str) and side == "-" for side in (self.file, self.baseline)):
            raise InputError("standard input can be read once only; name a file for one of the two")
        if self.id is None and not self.unpaired:
            from pacbound.rows.alignment import check_same_order

            check_same_order([self.file, self.baseline])
        return [self.examples(side, (), reading) for side in (self.file, self.baseline)]

    def _prove_paired(self, claim: Claim, metric: Metric[Evidence]) -> Certificate:
        from pacbound.metrics.summary import Summary
        from pacbound.rows.pairing import Pairing

        pairing = Pairing(*(sides := self._sides()))
        differences: Iterable[Counted] = pairing.differences()
        if metric.grading == "attempts":
            differences = sides[0].shape.watching(differences)
        summary = Summary(metric.tally, sides[0].name).of(differences)
        worded = self._worded(claim, sides[0])
        return self.certify_files(worded, metric, summary, sides, pairing.notices())

    def _prove_unpaired(self, claim: Claim) -> Certificate:
        from pacbound.metrics.summary import Summary
        from pacbound.metrics.unpaired import BASELINE, NEW, Unpaired
        from pacbound.rows.pairing import check_same_metric, check_same_tasks

        if self.models and self.model_column is None:
            raise self.refusal(Arms.unpaired, "the columns of --models share their rows; drop it")
        metric, (new, baseline) = Unpaired(self.paired_mean(), claim.ceiling), self._sides()
        new.set_against(baseline, (NEW, BASELINE))
        check_same_metric(new, baseline)
        examples: Iterable[Counted] = chain(new.counted(), baseline.counted())
        if metric.grading == "attempts":
            examples = new.shape.watching(examples)
        summary = Summary(metric.tally, f"{new.name} and {baseline.name}").of(examples)
        check_same_tasks(new, baseline)
        ours, theirs = ({part.table.sha256() for part in one.parts} for one in (new, baseline))
        if ours & theirs and self.model_column is None and isinstance(self.file, str):
            raise FileError("both models have a file with the same content; check the two names")
        return self.certify_files(self._worded(claim, new), metric, summary, [new, baseline])

    def _worded(self, claim: Claim, new: "Examples") -> Claim:
        worded = self.qualified(self._difference_claim(claim.budget), new.parts[0].table.log)
        return worded._replace(brief=claim.brief)


compare = function(Compare)
