"""The fast ways through a plain table, for metrics that ignore the order of its rows."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import islice

from pacbound.examples import part as parts
from pacbound.examples.example import Counted, Example
from pacbound.examples.part import Graded, Part
from pacbound.examples.repeats import Repeats
from pacbound.readers.arrays.floats import Floats
from pacbound.readers.table import Row, RowBlock


def counted_rows(part: Part, repeats: Repeats) -> Iterator[Counted]:
    """Equal rows are counted in C and graded once. Where they seldom repeat, numpy takes over."""
    counts: Counter[Row] = Counter()
    graded: list[Graded] = []
    numbers, bulk = part.grader.positions[-1], None
    can_bulk = part.grader.has_numbers and part.positions.count(numbers) == 1
    can_bulk = can_bulk and "cluster" not in part.roles
    for block, id_cells in part.blocks(part.ids):
        if id_cells:
            with part.locating(block):
                slices = list(part.selected(block)) if part.selector.positions else None
            repeats.add(part, id_cells, slices, partial(_example_at, part, block))
        if block.doubted:
            yield from accounted(part, Counter(part.graded(block)))
            continue
        is_varied = len(counts) > parts.ROWS_REMEMBERED
        if can_bulk and not bulk and (is_varied or isinstance(block.columns[-1], Floats)):
            from pacbound.examples.bulk import Bulk

            bulk = Bulk(part)
        if is_varied:
            yield from accounted(part, _totals(graded, counts))
            counts, graded = Counter(), []
        with part.locating(block):
            counts.update(bulk.take(block) if bulk else zip(*block.columns, strict=True))
            new_rows = list(islice(reversed(counts), len(counts) - len(graded)))
            graded += map(part.grade, reversed(new_rows))
        if bulk and bulk.is_full:
            yield from bulk.emptied()
    yield from accounted(part, _totals(graded, counts))
    yield from bulk.emptied() if bulk else ()


def accounted(part: Part, counts: Counter[Graded]) -> Iterator[tuple[Example, int]]:
    """The examples among these rows. All of the rows go into the part's account."""
    for graded, count in counts.items():
        part.marks[graded.mark] += count
        if graded.example:
            yield graded.example, count


def _totals(graded: list[Graded], counts: Counter[Row]) -> Counter[Graded]:
    return Counter(dict(zip(graded, counts.values(), strict=True)))


def _example_at(part: Part, block: RowBlock, index: int) -> Example | None:
    with part.locating(block):
        example = part.grade(tuple(column[index] for column in block.columns)).example
    return example._replace(doubted=True) if example and index in block.doubted else example
