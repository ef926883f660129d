"""The ways to gather examples other than a sample of a size that was fixed beforehand."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, cast

from pacbound.bounds.holdout import SEQUENTIAL
from pacbound.claims.claim import AFRESH, Claim
from pacbound.commands.flags.measures import Grouping, Measure
from pacbound.commands.flags.result_columns import Columns
from pacbound.commands.flags.result_files import Column, FileOptions, RowOptions
from pacbound.errors import InputError
from pacbound.metrics.mean import Mean
from pacbound.metrics.metric import Metric
from pacbound.options.call import Options
from pacbound.options.groups import Counts
from pacbound.options.option import Count, Flag, IfDropped, Switch, flag, switch
from pacbound.options.parsers import name_or_data, whole

if TYPE_CHECKING:
    from pacbound.examples import Role

_FIXED_SIZE = "The number of examples was fixed before any result was seen."
_OR_SEQUENTIAL = "To add them as you go, use --sequential from the first look."
_RANDOM_ORDER = (
    "The examples come in random order: not sorted, not task by task, and not as they finish. "
    "A sequential bound was chosen before the first look."
)
_RANDOM_GRADES = (
    "The rows with a trusted grade were picked at random, whatever their content and the judge's "
    "score. The judge was not tuned on them."
)


class Sequential(Options):
    heading = "Evaluations that cost money"
    sequential: Switch = switch(
        "Give a bound that holds however often you look, and whenever you stop.",
        from_column=False,
        if_dropped=IfDropped.NEVER,
    )

    def with_looks(self, claim: Claim, is_sequential: bool, could_be: bool) -> Claim:
        """The claim with what it assumes of the number of examples, and how more may be added."""
        if not is_sequential:
            how = f"{AFRESH} {_OR_SEQUENTIAL}" if could_be else AFRESH
            return claim._replace(assumptions=[*claim.assumptions, _FIXED_SIZE], how_to_add=how)
        assumptions = [*claim.assumptions, _RANDOM_ORDER]
        if claim.inputs.keys() & {"by", "cluster"}:
            assumptions.append("At every look the slices are the same, and each cluster complete.")
        if "adaptive" in claim.inputs:
            assumptions.append("Each look counts as one of the runs.")
        how = "That number includes these: a sequential bound lets you add more, in random order."
        return claim._replace(assumptions=assumptions, how_to_add=how)


class Grades(FileOptions):
    heading = "Evaluations that cost money"
    stop_early: Switch = switch(
        "Read row by row, even from a running program, and stop at the first pass or fail.",
        if_dropped=IfDropped.BECOMES_SEQUENTIAL,
    )
    judge: Column = flag(
        name_or_data,
        "COL",
        "Column of a cheap grader's scores. The trusted grades in --score or --loss are then "
        "needed on only a random few rows.",
        if_dropped=IfDropped.HARMLESS,
    )


class Evaluation(Measure, Sequential, Grades):
    heading = "Evaluations that cost money"
    population: Count = flag(
        whole(1),
        "N",
        "The examples are a random subset of a fixed set of N, and the claim is about that set.",
        from_column=False,
        if_dropped=IfDropped.HARMLESS,
    )

    def columns(self) -> "dict[Role, Iterable[object]]":
        return super().columns() | ({} if self.judge is None else {"judge": self.judge})

    def mode(self) -> Flag | None:
        """The one way of gathering or grouping that was asked for. No two are proved together."""
        looking = Grades.stop_early if self.stop_early else Sequential.sequential
        others = Evaluation.population, Grades.judge
        mode = self.at_most_one(Grouping.macro, Grouping.gap, looking, *others)
        return mode if mode in (looking, *others) else None

    def evaluated(self, method: str | None) -> Metric[object]:
        """The metric as the way of gathering the examples lets it be bounded."""
        if self.stop_early and str(self.metric).startswith("pass"):
            raise self.refusal(Grades.stop_early, "a task takes several rows; use --sequential")
        mode, metric = self.mode(), self.chosen_metric(method)
        if mode is None:
            return metric
        if method:
            raise InputError(f"--method {method}: {mode} has a method of its own; drop one")
        if mode not in (Evaluation.population, Grades.judge):
            if not isinstance(metric, Mean):
                raise self.refusal(mode, f"{metric.noun} is not a mean over rows; drop it")
            self.forbid(Counts.risk, reason=f"{mode} needs each loss; give --errors or a file")
            return self.chosen_metric(SEQUENTIAL)
        if type(metric) is not Mean:
            raise self.refusal(mode, f"no bound is proved for it with {metric.noun}; drop one")
        return self._fixed_set() if self.population else self._judged()

    def gathered(self, claim: Claim, metric: Metric[object]) -> Claim:
        """The claim with what it assumes of how the examples were gathered."""
        could_be_sequential = self.mode() is None and isinstance(metric, Mean)
        claim = self.with_looks(claim, self.sequential or self.stop_early, could_be_sequential)
        if self.judge is not None:
            return claim._replace(assumptions=[*claim.assumptions, _RANDOM_GRADES])
        if self.population is None:
            return claim
        drawn = (
            f"The examples were drawn at random, each at most once, from the {self.population:,}. "
            "Each has one fixed result, and nothing is claimed beyond that set."
        )
        how = "Draw the whole subset afresh, or else run all of the set."
        # It takes the place of the first assumption, that of independence.
        return claim._replace(assumptions=[drawn, *claim.assumptions[1:]], how_to_add=how)

    def check_population(self, samples: int) -> None:
        if self.population and samples > self.population:
            reason = f"fewer than the {samples:,} examples that were drawn from it; check both"
            error = self.refusal(Evaluation.population, reason)
            error.depends_on_rows = not self.has(Counts.samples)
            raise error

    def _fixed_set(self) -> Metric[object]:
        from pacbound.metrics.fixed_set import FixedSet

        reason = "--population is about every example of the set, each right or wrong; drop one"
        self.forbid(RowOptions.where, Columns.by, Columns.cluster, Counts.risk, reason=reason)
        if self.missing == "drop":
            raise self.refusal(RowOptions.missing, reason)
        return cast(Metric[object], FixedSet(self.required(Evaluation.population)))

    def _judged(self) -> Metric[object]:
        from pacbound.metrics.judge import Judged

        self.forbid(Columns.cluster, reason="--judge needs independent rows; drop one")
        if not self.has(Columns.score, Columns.loss):
            raise self.refusal(Grades.judge, "name the trusted grades with --score or --loss")
        return cast(Metric[object], Judged())
