"""The tests of --where."""

import operator
import re
from collections.abc import Callable
from decimal import Decimal
from typing import NamedTuple

from pacbound.errors import InputError, quoted
from pacbound.messages import Setting
from pacbound.readers.cells import Cells
from pacbound.readers.columns import position_of, positions_named, squeezed
from pacbound.readers.table import Table

_TEST = re.compile(r"(.*?)(!=|<=|>=|<|>|=)(.*)", re.DOTALL)
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_ZERO_FRACTION = re.compile(r"(?<=:\d\d)\.0+(?!\d)")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,5})?")
_ORDERS: dict[str, Callable[[int, int], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class Filter(NamedTuple):
    position: int
    sign: str
    value: str

    @property
    def is_ordering(self) -> bool:
        return self.sign in _ORDERS

    def orders(self, cell: str, cells: Cells) -> bool | None:
        """Whether a cell passes a test such as <. None if it is not one number or date."""
        if _DATE.fullmatch(self.value):  # A time after a cell's date is left aside.
            date = cell.strip()[: len(self.value)]
            side = (date > self.value) - (date < self.value)
            return _ORDERS[self.sign](side, 0) if _DATE.match(date) else None
        sides = {int(number.compare(Decimal(self.value))) for number in cells.readings(cell)}
        answers = {_ORDERS[self.sign](side, 0) for side in sides}
        return answers.pop() if len(answers) == 1 else None


def are_equal(key: str, wanted: str) -> bool:
    """Whether a cell is the value that = asks for. A time may have any number of trailing zeros."""
    if key == wanted or not _DATE.match(wanted):
        return key == wanted
    return _ZERO_FRACTION.sub("", key) == _ZERO_FRACTION.sub("", wanted)


def column_of(condition: str) -> str:
    """Return the column that a condition names, as far as can be told without the table."""
    return _parts(condition)[0]


def parse_filter(table: Table, condition: str) -> Filter:
    """Return the test that a condition makes of a table, or refuse one that cannot be made."""
    name, equals, value = condition.partition("=")
    sign = "="
    # A column's own name wins, so that `age>30=1` can test a column named age>30.
    if not (equals and positions_named(table, [squeezed(name)])):
        name, sign, value = _parts(condition)
    if sign in _ORDERS:
        value = value.strip()
        if not _DATE.fullmatch(value) and not _NUMBER.fullmatch(value):
            raise InputError(
                Setting("where"),
                f" {quoted(condition)}: {sign} needs a number such as 0.5, or a date such as "
                "2024-01-31; use = or != for text",
            )
    return Filter(position_of(table, name, Setting("where")), sign, value)


def _parts(condition: str) -> tuple[str, str, str]:
    match = _TEST.fullmatch(condition)
    assert match, "the option's parser has seen a sign"
    return match[1], match[2], match[3]
