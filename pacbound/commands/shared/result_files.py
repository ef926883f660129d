"""What the commands that read result files share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from decimal import Decimal
from typing import TYPE_CHECKING, Literal, get_args

from pacbound.bounds.budget import Budget
from pacbound.claims.certify import certify_metric
from pacbound.claims.claim import Claim
from pacbound.errors import FileError, InputError
from pacbound.metrics.metric import Evidence, Metric
from pacbound.options import option, parsers
from pacbound.options.call import Options
from pacbound.options.option import Flag, Option, Switch, flag, one_of, repeated, switch
from pacbound.options.parsers import name_or_data
from pacbound.results.certificate import Certificate

if TYPE_CHECKING:
    from pacbound.examples.example import Reading, Role
    from pacbound.examples.shape import Shape
    from pacbound.examples.stream import Examples
    from pacbound.metrics.summary import Summary
    from pacbound.readers.doubts import DoubtKind  # noqa: F401
    from pacbound.readers.table import Log

#: A column's name, or in place of a file the values themselves.
Column = Option[Iterable[object] | None, Iterable[object] | None]
Slices = Option[Iterable[object] | None, Iterable[object]]
Kinds = Option["DoubtKind | Sequence[DoubtKind] | None", tuple[str, ...]]
Missing = Literal["worst", "drop", "error"]
Filters = Option[str | Sequence[str] | Mapping[str, object] | None, tuple[str, ...]]


def _kinds(value: object) -> tuple[str, ...]:
    from pacbound.readers.doubts import DoubtKind

    return parsers.several(parsers.choice(*get_args(DoubtKind)))(value)


def metric_name(value: object) -> str:
    from pacbound.metrics.catalogue import parse

    return parse(value)


class FileOptions(Options):
    """A group of options that mean nothing without a result file."""


def file_flags(flags: Mapping[str, Flag]) -> list[Flag]:
    return [flag for flag in flags.values() if FileOptions in flag.group.__bases__]


class RowOptions(FileOptions):
    """How rows are read and accounted for."""

    label: Column = flag(name_or_data, "COL", "Column of true labels.")
    prediction: Column = flag(name_or_data, "COL", "Column of predictions.")
    positive: Option[str | int | None, str | None] = flag(
        parsers.text, "LABEL", "The positive class, unless the labels are 0 and 1."
    )
    ignore_case: Switch = switch("Compare labels without regard to letter case.")
    range: option.Pair = flag(parsers.interval, "LO HI", "What a number could be. Default 0 1.")
    where: Filters = repeated(
        parsers.conditions, "COL=VALUE", "Keep these rows; also != < <= > >=."
    )
    missing: option.Choice[Missing] = one_of("What a missing result counts as. Default worst.")
    na: option.Names = option.names("TEXT", "Means missing, in place of NA, NaN, null and #N/A.")
    id: option.Name = flag(parsers.text, "COL", "Column that names each example, and pairs rows.")
    table: option.Name = flag(parsers.text, "NAME", "The workbook's sheet, or the JSON list.")
    expect: option.Count = flag(parsers.whole(1), "N", "There must be N rows, before any filter.")
    trust: Kinds = repeated(_kinds, "KIND", "Settle a doubt about the rows that a message names.")

    def ends(self) -> tuple[Decimal, Decimal]:
        return self.range or (Decimal(0), Decimal(1))

    def columns(self) -> "dict[Role, Iterable[object]]":
        """The name, or else the values, of each column that was given a role."""
        return _given({"label": self.label, "prediction": self.prediction, "id": self.id})

    def reading(self) -> "Reading":
        from pacbound.examples.example import Reading

        # Values that are given in place of a name become a column that is named by its role.
        return Reading(
            {role: c if isinstance(c, str) else role for role, c in self.columns().items()},
            where=self.where,
            range=self.range,
            ignore_case=self.ignore_case,
            missing=self.missing or "worst",
            na=self.na or None,
            table=self.table,
            expect=self.expect,
            positive=self.positive,
        )

    def arrays(self, beside_file: bool) -> dict[str, Iterable[object]]:
        """The columns that were given as values, by their role."""
        return {role: c for role, c in self.columns().items() if not isinstance(c, str)}

    def examples(self, file: object, files: Sequence[str], reading: "Reading") -> "Examples":
        from pacbound.examples.stream import Examples

        if file is not None and files:
            raise InputError("both file and files are given; list them all in files")
        if file is not None or files:
            if arrays := self.arrays(beside_file=True):
                raise InputError(f"beside a file, {min(arrays)} names a column; give the name")
            return Examples.of(files or [file], reading)
        if not (arrays := self.arrays(beside_file=False)):
            name = self.command_name
            raise InputError(f"{name} needs a file of results; run `pacbound {name} FILE ...`")
        from pacbound.readers.arrays.columns import table_of_arrays

        name = " and ".join(path for path in arrays.values() if isinstance(path, str)) or "the data"
        reading = reading._replace(by=["by"]) if "by" in arrays else reading
        return Examples(name, [lambda: nullcontext(table_of_arrays(arrays, name))], reading)

    def qualifier(self, subject: str) -> str:
        """Add to a sentence which examples it is about."""
        among = [f"where {' and '.join(self.where)}"] if self.where else []
        among += ["on answered examples"] if self.missing == "drop" else []
        return ", ".join([subject.removesuffix(","), *among]) if among else subject

    def trust_assumptions(self) -> list[str]:
        return [f"The rows are right as they stand, as --trust {kind} says." for kind in self.trust]

    def accounted(
        self,
        record: Certificate,
        passes: Callable[[Evidence, Budget], bool],
        budget: Budget,
        summary: "Summary[Evidence]",
        sides: "Sequence[Examples]",
    ) -> Certificate:
        """The record with an account of what was read. A pass must survive the doubts about it."""
        from pacbound.claims.doubts import UNANSWERED, check_pass

        shape, repeats = sides[0].shape, [one for side in sides for one in side.repeats.repeated()]
        doubts = [
            *(doubt for side in sides for doubt in side.doubts()),
            *shape.doubts(sides[0].name),
        ]
        if record.verdict == "pass":
            settled = [*self.trust, *(UNANSWERED if self.missing == "drop" else ())]
            lacking, can_average = shape.lacking_attempts(), sides[0].reading.can_average
            check_pass(passes, budget, summary, doubts, repeats, lacking, settled, can_average)
        notices = [
            *(doubt.notice() for doubt in [*doubts, *(repeated.doubt for repeated in repeats)]),
            *(text for side in sides for text in side.notices()),
            *record.notices,
            *summary.notices,
        ]
        sources = [part.source() for side in sides for part in side.parts]
        return replace(record, notices=notices, sources=sources)


class Columns(RowOptions, FileOptions):
    """With scores, slices and clusters too."""

    threshold: option.Real = flag(parsers.number_or_percent, "T", "T or more predicts positive.")
    score: Column = flag(name_or_data, "COL", "Column in which higher is better.")
    loss: Column = flag(name_or_data, "COL", "Column in which lower is better.")
    by: Slices = repeated(name_or_data, "COL", "A bound for each value; all must pass.")
    no_simultaneous: Switch = switch("Give each slice's upper bound the whole delta.")
    cluster: Column = flag(name_or_data, "COL", "Average rows that share a value, as one example.")

    def columns(self) -> "dict[Role, Iterable[object]]":
        return super().columns() | _given(
            {"score": self.score, "loss": self.loss, "cluster": self.cluster}
        )

    def reading(self) -> "Reading":
        self.at_most_one(Columns.label, Columns.score, Columns.loss)
        self.at_most_one(Columns.prediction, Columns.score, Columns.loss)
        if not self.has(Columns.by):
            self.forbid(Columns.no_simultaneous, reason="it goes with --by; add that")
        return super().reading()._replace(by=self._slice_names() or (), threshold=self.threshold)

    def arrays(self, beside_file: bool) -> dict[str, Iterable[object]]:
        """Without a file, a list of texts is the slices' values, and not several names."""
        are_values = self._slice_names() is None or not (beside_file or isinstance(self.by, str))
        by = {"by": self.by} if self.has(Columns.by) and are_values else {}
        return super().arrays(beside_file) | by

    def _slice_names(self) -> list[str] | None:
        names = [self.by] if isinstance(self.by, str) else self.by
        are_names = isinstance(names, list | tuple) and set(map(type, names)) <= {str}
        return list(map(str, names)) if are_names else None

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
        if self.has(Columns.by):
            assumptions.append("Slices that are absent from the file are not covered.")
        assumptions += self.trust_assumptions()
        return claim._replace(subject=subject, quantity=quantity, assumptions=assumptions)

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


def _given(roles: "Mapping[Role, Iterable[object] | None]") -> "dict[Role, Iterable[object]]":
    return {role: column for role, column in roles.items() if column is not None}


def _commonest_label(
    passes: Callable[[Evidence, Budget], bool],
    budget: Budget,
    metric: Metric[Evidence],
    shape: "Shape",
) -> list[str]:
    from pacbound.metrics.summary import Summary

    with suppress(FileError):  # Such a model may not even have the metric, as with precision.
        summary = Summary(metric.tally, shape.always_the_commonest(), "")
        if all(passes(one, budget) for one in summary.slices.values() or [summary.whole]):
            return ["Always predicting the commonest label would pass this limit too."]
    return []
