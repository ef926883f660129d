import math
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from pacbound.claims.certify import with_confidence
from pacbound.commands.base import Budget, Claim, Command, Question, function
from pacbound.commands.base.check import fixed_beforehand
from pacbound.commands.flags.several_models import SeveralModels
from pacbound.errors import InputError, quoted
from pacbound.metrics.mean import Mean
from pacbound.numerics.rounding import EXACT
from pacbound.options import option
from pacbound.options.groups import Confidence, Picture, Reuse
from pacbound.options.option import Data, argument
from pacbound.options.parsers import path_or_data
from pacbound.results.ranking import RankedModel, Ranking
from pacbound.results.units import ACCURACY, RATE, Units

if TYPE_CHECKING:
    from pacbound.examples import Example
    from pacbound.rows.stream import Examples

MAX_MODELS = 50


class Rank(Confidence, SeveralModels, Reuse, Picture, Command[Ranking]):
    """Rank several models, and show which wins are proved.

    The models must have been run on the same examples. Give a FILE for each, or a folder of them.
    If one file holds them all, add --models or --model-column. The confidence applies to all the
    ranks and wins at once.

    >>> results = {"old": [1, 0] * 20, "new": [1, 1] * 20}
    >>> rank(results, models=["old", "new"]).proved_better
    (('new', 'old'),)
    """

    question = Question.TEST_SET
    usage = (r"printf 'a,b,c\n1,0,1\n1,1,0\n1,0,0\n' | pacbound rank - --models a,b,c",)
    file: Data = argument(
        path_or_data,
        "Results: a file, a list of paths, or a mapping of name to data.",
        default=None,
        kw_only=False,
    )
    files: option.Files = option.more_files("A file, folder or pattern for each model.")

    def run(self) -> Ranking:
        from pacbound.claims.doubts import check_ranking, doubts_about, notices_about
        from pacbound.metrics.ranking import losses_of, proved_better
        from pacbound.rows.lineup import line_up

        mean = self.paired_mean()
        budget = Budget.of(float(self.total_delta())).split(self.runs or 1, "other_runs")
        named = self._sides(mean)
        names, sides = list(named), list(named.values())
        lineup = line_up(sides)
        losses = losses_of(mean, lineup.columns)
        wins = proved_better(losses, budget.log_upper)

        def still_proved(columns: "Sequence[Sequence[Example]]") -> bool:
            return wins <= proved_better(losses_of(mean, columns), budget.log_upper)

        if mean.grading == "attempts":
            list(sides[0].shape.watching((example, 1) for example in lineup.columns[0]))
        doubts, repeats = doubts_about(sides)
        if wins:
            supposed, settled = sides[0].shape.supposed(), self.settled_doubts()
            check_ranking(still_proved, lineup.columns, doubts, repeats, supposed, settled)

        risks = [math.fsum(model.worst) / len(model.worst) for model in losses]
        order = sorted(range(len(names)), key=lambda i: (risks[i], names[i]))
        is_counted = all(set(model.worst) <= {0, 1} for model in losses)
        claim = self._claim(budget, mean, sides[0], is_counted)
        models = [
            RankedModel(
                name=names[i],
                estimate=claim.units.convert(risks[i]),
                best_rank=1 + sum(loser == i for _, loser in wins),
                worst_rank=len(names) - sum(winner == i for winner, _ in wins),
            )
            for i in order
        ]
        return Ranking(
            command=self.command_name,
            method="holm",
            metric=claim.metric,
            unit=claim.units.unit,
            higher_is_better=claim.units.higher_is_better,
            samples=len(losses[0].worst),
            delta=budget.delta,
            statement=_statement(claim, models, len(wins)),
            models=models,
            proved_better=[(names[i], names[j]) for i in order for j in order if (i, j) in wins],
            assumptions=[f"What is ranked: the {claim.quantity}.", *claim.assumptions],
            notices=[*notices_about(sides, doubts, repeats), *lineup.notices],
            inputs=claim.inputs,
            sources=[part.source() for side in sides for part in side.parts],
        )

    def _sides(self, mean: Mean) -> "dict[str, Examples]":
        reading = self.reading()._replace(grading=mean.grading)
        if self.has(Rank.models, Rank.model_column):
            sides = self.models_in(self.file, self.files, reading)
        else:
            sides = {name: self.examples(one, (), reading) for name, one in self._sources().items()}
        if len(sides) < 2:
            fix = "give a file for each, or name them with --models or --model-column"
            raise InputError(f"rank needs two or more models; {fix}")
        if len(sides) > MAX_MODELS:
            fix = "choose some before you look at their results"
            raise InputError(f"rank takes up to {MAX_MODELS} models, not {len(sides):,}; {fix}")
        return sides

    def _sources(self) -> Mapping[str, object]:
        """Each model's data by its name: a file's stem, or where stems are equal, its path."""
        from pacbound.readers.paths import children

        if self.file is not None and self.files:
            raise InputError("both file and files are given; list them all in files")
        if isinstance(self.file, Mapping):
            from pacbound.rows.alignment import check_same_order

            check_same_order(() if self.id else self.file.values())
            return {str(name): path_or_data(data) for name, data in self.file.items()}
        listed = self.file if isinstance(self.file, list | tuple) else [self.file]
        paths = [*self.files, *(os.fspath(x) for x in listed if isinstance(x, str | os.PathLike))]
        paths = children(paths[0]) if len(paths) == 1 else paths
        real = list(map(os.path.realpath, paths))
        if twice := [path for path, one in zip(paths, real, strict=True) if real.count(one) > 1]:
            raise InputError(f"{quoted(twice[0])} is given twice; give each model once")
        stems = list(map(_stem, paths))
        return dict(zip(stems if len(set(stems)) == len(stems) else paths, paths, strict=True))

    def _claim(self, budget: Budget, mean: Mean, side: "Examples", is_counted: bool) -> Claim:
        """The metric is named and shown as `validate` would."""
        kind, (low, high) = side.parts[0].kind, self.ends()
        name = self.metric or ("error" if is_counted and not self.range else "mean")
        if name == "mean" and kind == "label":
            if self.metric:
                raise self.refusal(Rank.metric, "name its column with --score or --loss")
            name = "error"  # Clusters or repeats were averaged.
        noun, units = mean.noun or name, RATE
        if mean.higher_is_better or name == "accuracy":
            units = ACCURACY
        elif name == "mae":
            units = Units("loss", 0.0, float(EXACT.subtract(high, low)))
        elif name == "mean":
            noun = f"mean {kind}"
            units = Units("score" if kind == "score" else "loss", float(low), float(high))
        fixed = "No model was trained, tuned or chosen on these examples, whose number was fixed."
        assumptions = [fixed, *fixed_beforehand(self.runs)]
        call, noun = (self.command_name, self.inputs()), f"true {noun}"
        claim = Claim(*call, budget, None, noun, noun, assumptions, units, rows=mean.rows)
        return self.qualified(claim._replace(metric=name), side.parts[0].table.log)


def _stem(path: str) -> str:
    name = os.path.basename(os.path.abspath(path))
    return name if os.path.isdir(path) else os.path.splitext(name.removesuffix(".gz"))[0]


def _statement(claim: Claim, models: Sequence[RankedModel], wins: int) -> str:
    leaders = [model["name"] for model in models if model["best_rank"] == 1]
    opening, subject = with_confidence(claim.budget.delta), claim.subject.removesuffix(",")
    if not wins:
        return f"{opening} no model is proved to beat another, going by {subject}."
    best = leaders[0] if len(leaders) == 1 else f"{', '.join(leaders[:-1])} or {leaders[-1]}"
    best = best if len(leaders) <= 4 else f"one of {len(leaders)}"
    pairs = math.comb(len(models), 2)
    return (
        f"{opening} the best of the {len(models)} models, going by {subject}, is {best}. "
        f"A winner is proved in {wins:,} of {pairs:,} pair{'s' if pairs > 1 else ''}."
    )


rank = function(Rank)
