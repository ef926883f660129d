"""The options for scores, clusters and slices, and what they change in a claim."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from pacbound.bounds.budget import Budget
from pacbound.claims.certify import certify_metric
from pacbound.claims.claim import Claim
from pacbound.commands.flags.result_files import (
    Column,
    FileOptions,
    RowOptions,
    given_roles,
    trust_assumptions,
)
from pacbound.errors import FileError, InputError
from pacbound.metrics.metric import Evidence, Metric
from pacbound.options import option, parsers
from pacbound.options.option import IfDropped, Option, Switch, flag, repeated, switch
from pacbound.options.parsers import name_or_data
from pacbound.results.certificate import Certificate

if TYPE_CHECKING:
    from pacbound.examples import Reading, Role
    from pacbound.metrics.summary import Summary
    from pacbound.readers.table import Log
    from pacbound.rows.shape import Shape
    from pacbound.rows.stream import Examples

Slices = Option[Iterable[object] | None, Iterable[object]]


class Results(RowOptions, FileOptions):
    """With scores and clusters too."""

    heading = "Columns"
    threshold: option.Real = flag(
        parsers.number_or_percent,
        "T",
        "The predictions are scores, and T or more means positive.",
        if_dropped=IfDropped.HARMLESS,
    )
    score: Column = flag(
        name_or_data, "COL", "Column in which higher is better.", if_dropped=IfDropped.HARMLESS
    )
    loss: Column = flag(
        name_or_data, "COL", "Column in which lower is better.", if_dropped=IfDropped.HARMLESS
    )
    cluster: Column = flag(
        name_or_data,
        "COL",
        "Average rows that share a value, as one example.",
        if_dropped=IfDropped.NEVER,
    )

    def columns(self) -> "dict[Role, Iterable[object]]":
        return super().columns() | given_roles(
            {"score": self.score, "loss": self.loss, "cluster": self.cluster}
        )

    def reading(self) -> "Reading":
        self.at_most_one(Results.label, Results.score, Results.loss)
        self.at_most_one(Results.prediction, Results.score, Results.loss)
        return super().reading()._replace(threshold=self.threshold)

    def check_attempts(self, metric: Metric[Evidence]) -> None:
        if metric.grading == "attempts" and self.cluster is None:
            raise InputError(
                f"{metric.noun} needs the column that names the task; add --cluster COL"
            )

    def qualified(self, claim: Claim, log: "Log | None") -> Claim:
        """Add what clusters, filters and dropped rows change in the claim's meaning."""
        subject, quantity, unit = claim.subject, claim.quantity, "row"
        assumptions = list(claim.assumptions)
        if log:
            averaged = ", averaged over its repeats," if log.repeats else ""
            unit = " and ".join(log.example) + averaged
        if claim.rows == "tasks":
            unit = "task"
            assumptions.append("The number of attempts was fixed before any result was seen.")
        elif self.cluster is not None:
            unit = "cluster, averaged over its rows,"
            subject = f"{subject.removesuffix(',')}, averaged by cluster,"
            quantity += ", as the mean of cluster averages and not per row"
        if self.where:
            quantity += ", among the examples that the filters keep"
        if self.missing == "drop":
            quantity += ", among the answered examples only"
        if self.where or self.missing == "drop":
            subject = f"{self.qualifier(subject)},"
        assumptions = [
            f"Each {unit} is an independent example, drawn at random from the population that the "
            "claim is about.",
            *assumptions,
            "Any threshold, range, filters and slices were chosen before the results were seen.",
        ]
        if "by" in claim.inputs:
            assumptions.append("Slices that are absent from the file are not covered.")
        assumptions += trust_assumptions(self.trust)
        return claim._replace(subject=subject, quantity=quantity, assumptions=assumptions)


class Columns(Results, FileOptions):
    """With slices too."""

    heading = "Slices and groups"
    by: Slices = repeated(
        name_or_data,
        "COL",
        "Bound each slice, the rows with one value of COL. All must pass.",
        if_dropped=IfDropped.ROWS_NEED_WITHOUT,
    )
    no_simultaneous: Switch = switch(
        "Do not share delta between slices. A pass stays valid, but their bounds need not all "
        "hold.",
        if_dropped=IfDropped.HARMLESS,
    )

    def reading(self) -> "Reading":
        if not self.has(Columns.by):
            self.forbid(Columns.no_simultaneous, reason="it goes with --by; add that")
        return super().reading()._replace(by=self._slice_names() or ())

    def arrays(self, beside_file: bool) -> dict[str, Iterable[object]]:
        """Without a file, a list of texts is the slices' values, and not several names."""
        are_values = self._slice_names() is None or not (beside_file or isinstance(self.by, str))
        by = {"by": self.by} if self.has(Columns.by) and are_values else {}
        return super().arrays(beside_file) | by

    def _slice_names(self) -> list[str] | None:
        names = [self.by] if isinstance(self.by, str) else self.by
        are_names = isinstance(names, list | tuple) and set(map(type, names)) <= {str}
        # No column would be named twice, so such a list holds the slices' values.
        return list(map(str, names)) if are_names and len(set(names)) == len([*names]) else None

    def certify_files(
        self,
        claim: Claim,
        metric: Metric[Evidence],
        summary: "Summary[Evidence]",
        sides: "Sequence[Examples]",
        notices: Sequence[str] = (),
    ) -> Certificate:
        """The certificate of all rows, or of the worst slice."""
        from pacbound.claims.slices import certify_slices

        slices = len(summary.slices)
        budget = claim.budget.split(slices or 1, "other_slices", not self.no_simultaneous)
        if slices:
            record = certify_slices(claim, metric, summary, sides[0].names.of_slices, budget)
        else:
            record = certify_metric(claim, metric, summary.whole)

        def passes(evidence: Evidence, budget: Budget) -> bool:
            return bool(
                claim.limit and claim.limit.verdict(metric.bound(evidence, budget)) == "pass"
            )

        notices = [*notices, *record.notices]
        if record.verdict == "pass" and not claim.brief and self.cluster is None:
            notices += _commonest_label(passes, budget, metric, sides[0].shape)
        if self.no_simultaneous:
            notices.append(
                "Each slice's bound has the whole delta. The largest, and so a pass, is valid; the "
                "bounds do not all hold together."
            )
        return self.accounted(replace(record, notices=notices), passes, budget, summary, sides)


def _commonest_label(
    passes: Callable[[Evidence, Budget], bool],
    budget: Budget,
    metric: Metric[Evidence],
    shape: "Shape",
) -> list[str]:
    from pacbound.metrics.summary import Summary

    with suppress(FileError):  # Such a model may not even have the metric, as with precision.
        summary = Summary(metric.tally, "").of(shape.always_the_commonest())
        if all(passes(one, budget) for one in summary.slices.values() or [summary.whole]):
            return ["Always predicting the commonest label would pass this limit too."]
    return []
