"""Lines up several models' results on the same examples, by pairing each with the first."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import compress
from typing import NamedTuple

from pacbound import progress
from pacbound.errors import FileError
from pacbound.examples import Example
from pacbound.rows.paired_rows import Rows
from pacbound.rows.pairing import Pairing
from pacbound.rows.stream import Examples


class Lineup(NamedTuple):
    #: For each model its examples, all in one order.
    columns: Sequence[Sequence[Example]]
    notices: Sequence[str]


def line_up(sides: Sequence[Examples]) -> Lineup:
    """An example that --missing drop takes from one model is taken from all."""
    first, *others = sides
    held: list[Rows] = []
    columns: list[list[Example]] = []
    notices: dict[str, None] = {}
    for other in others:
        pairing = Pairing(first, other)
        held = held or list(_watched(first, pairing.rows(first)))
        matched = list(pairing.matched(iter(held), _watched(other, pairing.rows(other))))
        if not columns:
            columns.append(
                [one.example for rows, _ in matched for one in rows.graded if one.example]
            )
        columns.append([one.example for _, partners in matched for one in partners if one.example])
        both = f"{first.name} and {other.name}"
        notices |= {text.replace("The two files", both): None for text in pairing.notices()}
        progress.report("Reading models", len(columns), len(sides))
    if first.reading.missing == "drop":
        kept = [not any(one.dropped for one in row) for row in zip(*columns, strict=True)]
        if not any(kept):
            raise FileError("no example has a result of every model; drop --missing drop")
        columns = [list(compress(column, kept)) for column in columns]
    return Lineup(columns, list(notices))


def _watched(side: Examples, blocks: Iterator[Rows]) -> Iterator[Rows]:
    for rows in blocks:
        if rows.ids:
            side.repeats.add(rows.part, rows.ids, rows.slices(), partial(_example_at, rows))
        yield rows


def _example_at(rows: Rows, index: int) -> Example | None:
    return rows.graded[index].example
