"""What `validate` and `compare` share when they read result files."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import TYPE_CHECKING, Literal

from pacbound.claims.certify import certify_metric
from pacbound.claims.claim import Claim
from pacbound.metrics.metric import Evidence, Metric, Summary
from pacbound.options import option, parsers
from pacbound.options.call import Options
from pacbound.options.option import Flag, Option, Switch, flag, one_of, repeated, switch
from pacbound.options.parsers import name_or_data
from pacbound.results.certificate import Certificate

if TYPE_CHECKING:
    from pacbound.examples.example import Reading, Role
    from pacbound.examples.stream import Examples
    from pacbound.readers.table import Log

#: A column's name, or in place of a file the values themselves.
Column = Option[Iterable[object] | None, Iterable[object] | None]
Missing = Literal["worst", "drop", "error"]
Filters = Option[str | Sequence[str] | Mapping[str, object] | None, tuple[str, ...]]


class FileOptions(Options):
    """A group of options that mean nothing without a result file."""


def file_flags(flags: Mapping[str, Flag]) -> list[Flag]:
    return [flag for flag in flags.values() if FileOptions in flag.group.__bases__]


class Columns(FileOptions):
    label: Column = flag(name_or_data, "COL", "Column of true labels.")
    prediction: Column = flag(name_or_data, "COL", "Column of predictions.")
    score: Column = flag(name_or_data, "COL", "Column in which higher is better.")
    loss: Column = flag(name_or_data, "COL", "Column in which lower is better.")
    range: option.Pair = flag(
        parsers.interval, "LO HI", "What a score or loss could be. Default 0 1."
    )
    threshold: option.Real = flag(
        parsers.number_or_percent, "T", "A prediction of T or more means 1."
    )
    ignore_case: Switch = switch("Compare labels without regard to letter case.")
    where: Filters = repeated(parsers.conditions, "COL=VALUE", "Keep these rows only.")
    by: Column = flag(name_or_data, "COL", "One bound for each value; a gate needs all to pass.")
    no_simultaneous: Switch = switch("Give each slice's upper bound the whole delta.")
    cluster: Column = flag(name_or_data, "COL", "Average rows that share a value, as one example.")
    missing: option.Choice[Missing] = one_of("What a missing result counts as. Default worst.")
    na: option.Names = option.names("TEXT", "Means missing, in place of NA, NaN, null and #N/A.")

    def ends(self) -> tuple[Decimal, Decimal]:
        return self.range or (Decimal(0), Decimal(1))

    def columns(self) -> "dict[Role, Iterable[object]]":
        """The name, or else the values, of each column that was given a role."""
        roles: dict[Role, Iterable[object] | None] = {
            "label": self.label,
            "prediction": self.prediction,
            "score": self.score,
            "loss": self.loss,
            "by": self.by,
            "cluster": self.cluster,
        }
        return {role: column for role, column in roles.items() if column is not None}

    def reading(self) -> "Reading":
        from pacbound.examples.example import Reading

        self.at_most_one(Columns.label, Columns.score, Columns.loss)
        self.at_most_one(Columns.prediction, Columns.score, Columns.loss)
        if self.by is None:
            self.forbid(Columns.no_simultaneous, reason="it goes with --by; add that")
        # Values that are given in place of a name become a column that is named by its role.
        names = {role: c if isinstance(c, str) else role for role, c in self.columns().items()}
        missing, na = self.missing or "worst", self.na or None
        return Reading(names, self.range, self.threshold, self.ignore_case, self.where, missing, na)

    def qualified(self, claim: Claim, log: "Log | None") -> Claim:
        """Add what clusters, filters and dropped rows change in the claim's meaning."""
        subject, quantity, unit = claim.subject, claim.quantity, "row"
        if log:
            averaged = ", averaged over its repeats," if log.repeats else ""
            unit = " and ".join(log.example) + averaged
        if self.cluster is not None:
            unit = "cluster, averaged over its rows,"
            subject += ", averaged by cluster,"
            quantity += ", as the mean of cluster averages and not per row"
        if self.where:
            subject = f"{subject.removesuffix(',')}, where {' and '.join(self.where)},"
            quantity += ", among the examples that the filters keep"
        if self.missing == "drop":
            subject = f"{subject.removesuffix(',')}, on answered examples,"
            quantity += ", among the answered examples only"
        assumptions = [
            f"Each {unit} is an independent example, drawn at random from the population that the "
            "claim is about.",
            *claim.assumptions,
            "Any threshold, range, filters and slices were chosen before the results were seen.",
        ]
        if self.by is not None:
            assumptions.append("Slices that are absent from the file are not covered.")
        return claim._replace(subject=subject, quantity=quantity, assumptions=assumptions)

    def certify_files(
        self,
        claim: Claim,
        metric: Metric[Evidence],
        summary: Summary[Evidence],
        files: "Sequence[Examples]",
        notices: Sequence[str] = (),
    ) -> Certificate:
        """The certificate of all rows or of the worst slice, with an account of what was read."""
        if self.by is None:
            record = certify_metric(claim, metric, summary.whole)
        else:
            from pacbound.claims.slices import certify_slices

            names = files[0].slice_names
            record = certify_slices(claim, metric, summary, names, not self.no_simultaneous)
        notices = [*(text for file in files for text in file.notices()), *notices, *summary.notices]
        if self.no_simultaneous:
            notices.append(
                "Each slice's bound has the whole delta. The largest, and so a pass, is valid; the "
                "bounds do not all hold together."
            )
        return replace(record, notices=notices, sources=[file.source() for file in files])
