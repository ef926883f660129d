"""What `validate` and `compare` share when they read result files."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import TYPE_CHECKING, Literal, get_args

from pacbound.claims.certify import certify_metric
from pacbound.claims.claim import Claim
from pacbound.errors import InputError
from pacbound.metrics.metric import Evidence, Metric
from pacbound.options import option, parsers
from pacbound.options.call import Options
from pacbound.options.option import Flag, Option, Switch, flag, one_of, repeated, switch
from pacbound.options.parsers import name_or_data
from pacbound.results.certificate import Certificate

if TYPE_CHECKING:
    from pacbound.examples.example import Reading, Role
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
    where: Filters = repeated(
        parsers.conditions, "COL=VALUE", "Keep these rows only; also != < <= > >=."
    )
    by: Slices = repeated(
        name_or_data, "COL", "One bound for each value; a gate needs all to pass."
    )
    no_simultaneous: Switch = switch("Give each slice's upper bound the whole delta.")
    cluster: Column = flag(name_or_data, "COL", "Average rows that share a value, as one example.")
    missing: option.Choice[Missing] = one_of("What a missing result counts as. Default worst.")
    na: option.Names = option.names("TEXT", "Means missing, in place of NA, NaN, null and #N/A.")
    id: option.Name = flag(
        parsers.text, "COL", "Column that names each example, and pairs two files."
    )
    table: option.Name = flag(
        parsers.text, "NAME", "The sheet of a workbook, or list of a JSON file."
    )
    expect: option.Count = flag(parsers.whole(1), "N", "There must be N rows, before any filter.")
    trust: Kinds = repeated(_kinds, "KIND", "Settle a doubt about the rows that a message names.")

    def ends(self) -> tuple[Decimal, Decimal]:
        return self.range or (Decimal(0), Decimal(1))

    def columns(self) -> "dict[Role, Iterable[object]]":
        """The name, or else the values, of each column that was given a role."""
        roles: dict[Role, Iterable[object] | None] = {
            "label": self.label,
            "prediction": self.prediction,
            "score": self.score,
            "loss": self.loss,
            "cluster": self.cluster,
            "id": self.id,
        }
        return {role: column for role, column in roles.items() if column is not None}

    def reading(self, by: Sequence[str] | None = None) -> "Reading":
        """`by` names the slices' column, where the option holds its values instead."""
        from pacbound.examples.example import Reading

        self.at_most_one(Columns.label, Columns.score, Columns.loss)
        self.at_most_one(Columns.prediction, Columns.score, Columns.loss)
        if not self.has(Columns.by):
            self.forbid(Columns.no_simultaneous, reason="it goes with --by; add that")
        # Values that are given in place of a name become a column that is named by its role.
        names = {role: c if isinstance(c, str) else role for role, c in self.columns().items()}
        if by is None:
            by = [self.by] if isinstance(self.by, str) else list(map(str, self.by))
        return Reading(
            names,
            by,
            self.where,
            self.range,
            self.threshold,
            self.ignore_case,
            self.missing or "worst",
            self.na or None,
            self.table,
            self.expect,
        )

    def refuse_values(self) -> None:
        """Beside a file, a column is given by its name."""
        columns: dict[str, object] = {str(role): column for role, column in self.columns().items()}
        if not isinstance(self.by, str):
            are_names = isinstance(self.by, list | tuple) and set(map(type, self.by)) <= {str}
            columns["by"] = "" if are_names else self.by
        for role, column in columns.items():
            if not isinstance(column, str):
                raise InputError(f"beside a file, {role} names one of its columns; give the name")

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
        if self.has(Columns.by):
            assumptions.append("Slices that are absent from the file are not covered.")
        assumptions += [
            f"The rows are as they should be, despite any {k} (--trust)." for k in self.trust
        ]
        return claim._replace(subject=subject, quantity=quantity, assumptions=assumptions)

    def certify_files(
        self,
        claim: Claim,
        metric: Metric[Evidence],
        summary: "Summary[Evidence]",
        sides: "Sequence[Examples]",
        notices: Sequence[str] = (),
    ) -> Certificate:
        """The certificate of all rows or of the worst slice, with an account of what was read."""
        from pacbound.claims import doubts
        from pacbound.claims.slices import certify_slices

        budget = claim.budget.split(
            len(summary.slices) or 1, "other_slices", not self.no_simultaneous
        )
        if summary.slices:
            record = certify_slices(claim, metric, summary, sides[0].names.of_slices, budget)
        else:
            record = certify_metric(claim, metric, summary.whole)
        found = [doubt for side in sides for doubt in side.doubts()]
        repeats = sides[0].repeats.repeated()
        if claim.limit and record.verdict == "pass":
            settled = [*self.trust, *(doubts.UNANSWERED if self.missing == "drop" else ())]
            doubts.check_pass(claim.limit, budget, metric, summary, found, repeats, settled)
        notices = [
            *(doubt.notice() for doubt in [*found, *(repeated.doubt for repeated in repeats)]),
            *(text for side in sides for text in side.notices()),
            *notices,
            *summary.notices,
        ]
        if self.no_simultaneous:
            notices.append(
                "Each slice's bound has the whole delta. The largest, and so a pass, is valid; the "
                "bounds do not all hold together."
            )
        sources = [part.source() for side in sides for part in side.parts]
        return replace(record, notices=notices, sources=sources)
