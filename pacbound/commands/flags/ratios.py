"""The flags for ratios, weights and stratified test sets."""

from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING

from pacbound.commands.flags.result_columns import Results
from pacbound.commands.flags.result_files import Column, FileOptions, given_roles
from pacbound.errors import InputError, quoted
from pacbound.numerics.rounding import EXACT
from pacbound.options import parsers
from pacbound.options.option import IfDropped, Option, Real, flag
from pacbound.options.parsers import name_or_data

if TYPE_CHECKING:
    from pacbound.rows.read_options import ReadOptions, Role

Shares = Option[str | Sequence[str] | Mapping[str, object] | None, tuple[str, ...]]

_HEADING = "Ratios and weights"
#: Shares such as thirds cannot be written exactly.
_ROOM_IN_SUM = Decimal("1e-9")


def _parse_cap(value: object) -> Decimal:
    """A record stores 12 as 12.0, and `verify` must word the two alike."""
    return EXACT.normalize(parsers.real(Decimal("1e-30"), Decimal("1e30"))(value))


class Ratios(Results, FileOptions):
    heading = _HEADING
    numerator: Column = flag(
        name_or_data,
        "COL",
        "For --metric ratio, the column of what is counted, such as edits.",
        if_dropped=IfDropped.HARMLESS,
    )
    denominator: Column = flag(
        name_or_data,
        "COL",
        "For --metric ratio, the column of what it is counted among, such as words.",
        if_dropped=IfDropped.HARMLESS,
    )
    cap: Real = flag(
        _parse_cap,
        "C",
        "The most mistakes that one document can hold, or the largest weight. Fix it beforehand.",
        from_column=False,
        if_dropped=IfDropped.DOCUMENTS_NEED_WITHOUT,
    )

    def columns(self) -> "dict[Role, Iterable[object]]":
        own = given_roles({"numerator": self.numerator, "denominator": self.denominator})
        return super().columns() | own

    def read_options(self) -> "ReadOptions":
        return super().read_options()._replace(cap=self.cap)

    def ratio_name(self) -> str | None:
        """Return what a ratio is of, such as "edits to words", if its columns have names."""
        if isinstance(self.numerator, str) and isinstance(self.denominator, str):
            return f"{self.numerator} to {self.denominator}"
        return None


class Weights(Ratios, FileOptions):
    heading = _HEADING
    weight: Column = flag(
        name_or_data,
        "COL",
        "Column of weights for a mean, where the rows were drawn independently. Needs --cap.",
        if_dropped=IfDropped.ROWS_NEED_WITHOUT,
    )

    def columns(self) -> "dict[Role, Iterable[object]]":
        return super().columns() | given_roles({"weight": self.weight})


def parse_shares(value: object) -> tuple[str, ...]:
    """Return texts of the form GROUP=SHARE, from such texts or a mapping, or refuse them."""
    if isinstance(value, Mapping):
        value = [f"{group}={share}" for group, share in value.items()]
    texts = parsers.several(parsers.text, ",")(value)
    if texts:
        shares_by_group(texts)
    return texts


def shares_by_group(texts: Sequence[str]) -> dict[str, Decimal]:
    """Return each share by the name that a group's cells are compared by, or refuse them."""
    from pacbound.readers.cells import Cells

    by_group: dict[str, Decimal] = {}
    for text in texts:
        name, _, number = text.rpartition("=")
        if not name.strip():
            raise InputError("write each as GROUP=SHARE, such as easy=0.8,hard=0.2")
        group = Cells().key(name)
        if group in by_group:
            raise InputError(f"{quoted(name.strip())} has two shares; keep one")
        by_group[group] = parsers.number_or_percent(number)
        if not Decimal("1e-30") <= by_group[group] <= 1:
            raise InputError(f"the share of {quoted(name.strip())} must be above 0 and at most 1")
    if abs((total := sum(by_group.values(), Decimal(0))) - 1) > _ROOM_IN_SUM:
        raise InputError(
            f"they add up to {total:f}; give shares of the population that add up to 1"
        )
    return by_group
