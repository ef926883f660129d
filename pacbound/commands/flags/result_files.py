"""What the commands that read result files share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from decimal import Decimal
from typing import TYPE_CHECKING, Literal, get_args

from pacbound.bounds.budget import Budget
from pacbound.errors import InputError
from pacbound.metrics.metric import Evidence
from pacbound.options import lists, option, parsers
from pacbound.options.call import Options
from pacbound.options.option import Flag, IfDropped, Option, Switch, flag, one_of, repeated, switch
from pacbound.options.parsers import name_or_data
from pacbound.results.certificate import Certificate

if TYPE_CHECKING:
    from pacbound.doubts import DoubtKind  # noqa: F401
    from pacbound.examples import Reading, Role
    from pacbound.metrics.summary import Summary
    from pacbound.rows.stream import Examples

#: A column's name, or in place of a file the values themselves.
Column = Option[Iterable[object] | None, Iterable[object] | None]
Kinds = Option["DoubtKind | Sequence[DoubtKind] | None", tuple[str, ...]]
Missing = Literal["worst", "drop", "error"]
Filters = Option[Iterable[object] | None, tuple[str, ...]]


def _kinds(value: object) -> tuple[str, ...]:
    from pacbound.doubts import DoubtKind

    return parsers.several(parsers.choice(*get_args(DoubtKind)))(value)


TRUST: Kinds = repeated(
    _kinds,
    "KIND",
    "Vouch that the rows are right, despite the kind of doubt that a message named.",
    if_dropped=IfDropped.HARMLESS,
)


def trust_assumptions(kinds: Sequence[str]) -> list[str]:
    return [f"The rows are right as they stand, as --trust {kind} says." for kind in kinds]


def metric_name(value: object) -> str:
    from pacbound.metrics.catalogue import parse

    return parse(value)


class FileOptions(Options):
    """A group of options that mean nothing without a result file."""


def file_flags(flags: Mapping[str, Flag]) -> list[Flag]:
    return [flag for flag in flags.values() if flag is TRUST or FileOptions in flag.group.__bases__]


class Labels(FileOptions):
    heading = "Columns"
    label: Column = flag(
        name_or_data, "COL", "Column of true labels.", if_dropped=IfDropped.HARMLESS
    )
    prediction: Column = flag(
        name_or_data, "COL", "Column of predictions.", if_dropped=IfDropped.HARMLESS
    )
    positive: Option[str | int | None, str | None] = flag(
        parsers.text,
        "LABEL",
        "The positive class, unless the labels are 0 and 1.",
        if_dropped=IfDropped.HARMLESS,
    )
    ignore_case: Switch = switch(
        "Compare labels without regard to letter case.", if_dropped=IfDropped.HARMLESS
    )
    range: option.Pair = flag(
        parsers.interval,
        "LO HI",
        "The smallest and largest possible value. Default 0 1.",
        if_dropped=IfDropped.HARMLESS,
    )
    id: option.Name = flag(
        parsers.text,
        "COL",
        "Column that names each example, and pairs rows.",
        if_dropped=IfDropped.NOTICE,
    )


class RowOptions(Labels, FileOptions):
    """How rows are read and accounted for."""

    heading = "Which rows count"
    where: Filters = repeated(
        lists.conditions,
        "COL=VALUE",
        "Keep only these rows. It also takes != < <= > and >=.",
        if_dropped=IfDropped.ROWS_NEED_WITHOUT,
    )
    missing: option.Choice[Missing] = one_of(
        "What a missing result counts as. Default worst.", if_dropped=IfDropped.HARMLESS
    )
    na: option.Names = option.names(
        "TEXT",
        "This text marks a missing value, in place of NA, NaN, null and #N/A.",
        if_dropped=IfDropped.HARMLESS,
    )
    table: option.Name = flag(
        parsers.text,
        "NAME",
        "Which sheet of a workbook, or list of a JSON file, to read.",
        if_dropped=IfDropped.HARMLESS,
    )
    expect: option.Count = flag(
        parsers.whole(1),
        "N",
        "Refuse the input unless it has N rows before any filter.",
        if_dropped=IfDropped.NOTICE,
    )
    trust: Kinds = TRUST

    def ends(self) -> tuple[Decimal, Decimal]:
        return self.range or (Decimal(0), Decimal(1))

    def columns(self) -> "dict[Role, Iterable[object]]":
        """The name, or else the values, of each column that was given a role."""
        return given_roles({"label": self.label, "prediction": self.prediction, "id": self.id})

    def reading(self) -> "Reading":
        from pacbound.examples import Reading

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
        mask = {"mask": self.where.values} if isinstance(self.where, lists.Mask) else {}
        return {role: c for role, c in self.columns().items() if not isinstance(c, str)} | mask

    def examples(self, file: object, files: Sequence[str], reading: "Reading") -> "Examples":
        from pacbound.rows.alignment import check_same_order
        from pacbound.rows.stream import Examples

        columns = file.values() if isinstance(file, Mapping) else [file]
        check_same_order([*columns, *self.arrays(beside_file=True).values()])
        if file is not None and files:
            raise InputError("both file and files are given; list them all in files")
        if file is not None or files:
            if arrays := self.arrays(beside_file=True):
                from pacbound.rows.arrays import with_arrays

                return with_arrays(Examples.of(files or [file], reading), arrays)
            return Examples.of(files or [file], reading)
        if not (arrays := self.arrays(beside_file=False)):
            name = self.command_name
            raise InputError(f"{name} needs a file of results; run `pacbound {name} FILE ...`")
        from pacbound.readers.arrays.columns import table_of_arrays
        from pacbound.readers.tables.memory import is_lazy

        if reading.is_live and any(map(is_lazy, arrays.values())):
            return Examples.of([arrays], reading)
        name = " and ".join(path for path in arrays.values() if isinstance(path, str)) or "the data"
        reading = reading._replace(by=["by"]) if "by" in arrays else reading
        return Examples(name, [lambda: nullcontext(table_of_arrays(arrays, name))], reading)

    def qualifier(self, subject: str) -> str:
        """Add to a sentence which examples it is about."""
        among = [f"where {' and '.join(self.where)}"] if self.where else []
        among = ["where the mask is true"] if isinstance(self.where, lists.Mask) else among
        among += ["on answered examples"] if self.missing == "drop" else []
        return ", ".join([subject.removesuffix(","), *among]) if among else subject

    def settled_doubts(self) -> list[str]:
        from pacbound.claims.doubts import UNANSWERED

        return [*self.trust, *(UNANSWERED if self.missing == "drop" else ())]

    def accounted(
        self,
        record: Certificate,
        passes: Callable[[Evidence, Budget], bool],
        budget: Budget,
        summary: "Summary[Evidence]",
        sides: "Sequence[Examples]",
    ) -> Certificate:
        """The record with an account of what was read. A pass must survive the doubts about it."""
        from pacbound.claims.doubts import check_pass, doubts_about, notices_about

        shape, (doubts, repeats) = sides[0].shape, doubts_about(sides)
        if record.verdict == "pass":
            settled = self.settled_doubts()
            supposed, reading = shape.supposed(), sides[0].reading
            check_pass(passes, budget, summary, doubts, repeats, supposed, settled, reading)
        notices = [*notices_about(sides, doubts, repeats), *record.notices, *summary.notices]
        sources = [part.source() for side in sides for part in side.parts]
        return replace(record, notices=notices, sources=sources)


def given_roles(roles: "Mapping[Role, Iterable[object] | None]") -> "dict[Role, Iterable[object]]":
    return {role: column for role, column in roles.items() if column is not None}
