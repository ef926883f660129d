"""The ways through a plain table: fast for metrics that ignore order, or one row at a time."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice

from pacbound.examples import Counted, Example
from pacbound.readers.floats import Floats
from pacbound.readers.table import Row, RowBlock
from pacbound.rows import part as parts
from pacbound.rows.part import Graded, Part
from pacbound.rows.repeats import Repeats

_FEW_KINDS = 2000


def counted_rows(part: Part, repeats: Repeats) -> Iterator[Counted]:
    """Equal rows are counted in C and graded once. Where they seldom repeat, numpy takes over."""
    counts: Counter[Row] = Counter()
    graded: list[Graded] = []
    numbers, bulk = part.grader.positions[-1], None
    can_bulk = part.grader.has_numbers and part.positions.count(numbers) == 1
    can_bulk = can_bulk and "cluster" not in part.roles and part.reading.na is None
    for block, id_cells in part.blocks(part.ids):
        if id_cells:
            with part.locating(block):
                slices = list(part.selected(block)) if part.selector.positions else None
            repeats.add(part, id_cells, slices, partial(_example_at, part, block))
        if block.doubted:
            yield from ((one.example, 1) for one in part.graded(block) if one.example)
            continue
        is_varied = len(counts) > _FEW_KINDS or isinstance(block.columns[-1], Floats)
        if can_bulk and is_varied and not bulk:
            from pacbound.rows.bulk import Bulk

            bulk = Bulk(part)
        if len(counts) > parts.ROWS_REMEMBERED:
            yield from _accounted(part, graded, counts)
            counts, graded = Counter(), []
        with part.locating(block):
            counts.update(bulk.take(block) if bulk else zip(*block.columns, strict=True))
            new_rows = list(islice(reversed(counts), len(counts) - len(graded)))
            graded += map(part.grade, reversed(new_rows))
        if bulk and bulk.is_full:
            yield from bulk.emptied()
    yield from _accounted(part, graded, counts)
    yield from bulk.emptied() if bulk else ()


def single_rows(part: Part, repeats: Repeats) -> Iterator[Counted]:
    """No row is graded, or enters the account, before it is asked for."""
    blocks: Iterable[tuple[RowBlock, list[Sequence[str]]]] = part.blocks(part.ids)
    if part.reading.is_live and not part.table.is_live:
        blocks = list(blocks)  # Its doubts are known only at its end.
    for block, id_cells in blocks:
        for index in range(len(block.numbers)):
            example = part.graded(block.only([index]))[0].example
            if example and id_cells:
                ids = [column[index : index + 1] for column in id_cells]
                repeats.add(part, ids, None, [example].__getitem__)
            if example:
                yield example, 1


def _accounted(part: Part, rows: list[Graded], counts: Counter[Row]) -> Iterator[Counted]:
    """The examples among these distinct rows. All of the rows go into the part's account."""
    for graded, count in zip(rows, counts.values(), strict=True):
        part.marks[graded.mark] += count
        if graded.example:
            yield graded.example, count


def _example_at(part: Part, block: RowBlock, index: int) -> Example | None:
    with part.locating(block):
        example = part.grade(tuple(column[index] for column in block.columns)).example
    return example._replace(doubted=True) if example and index in block.doubted else example
