"""Inspect's reducers, which make one score of a sample's epochs. Here epochs are averaged."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from pacbound.doubts import Doubt, RowsMarked, update
from pacbound.readers.cells import Cells
from pacbound.readers.columns import listing
from pacbound.readers.objects.rows import Fields, Numbered
from pacbound.readers.objects.values import cell_text, list_at, object_at
from pacbound.readers.table import RowBlock, Table

# The mean claims no more than these do. Under any other, a sample may score less than its mean.
_NO_STRICTER_THAN_MEAN = re.compile(r"mean|max|pass_at(_\d+)?")
_CELLS = Cells()


def reducers_of(header: Fields) -> list[str]:
    """Return the names of the reducers that a log mentions."""
    views = [*list_at(object_at(header, "results"), "scores"), *list_at(header, "reductions")]
    configured = list_at(object_at(header, "eval", "config"), "epochs_reducer")
    names = [*configured, *(object_at(view).get("reducer") for view in views)]
    return sorted({name for name in names if isinstance(name, str)})


def doubt_differing_epochs(
    table: Table, header: Fields, records: Sequence[Numbered], score_keys: Sequence[str]
) -> None:
    """Make the table mark the samples that the log's reducer may score below their mean.

    Only the scores that are read count, so the doubt is given with the rows.
    """
    strict = [name for name in reducers_of(header) if not _NO_STRICTER_THAN_MEAN.fullmatch(name)]
    if not strict:
        return
    unmarked_blocks = table.row_blocks

    def row_blocks(positions: Sequence[int]) -> Iterator[RowBlock]:
        columns = {table.columns[position] for position in positions}
        keys = [key for key in score_keys if cell_text(key).strip() in columns]
        samples = _samples_whose_epochs_differ(records, keys)
        if samples:
            cause = (
                f"{table.name}: the epochs of {len(samples):,} sample(s) differ, and the reducer "
                f"{listing(strict)} may score those below the mean that is used here"
            )
            fix = "if the mean is what you want to bound, run the task with `--epochs-reducer mean`"
            update(table.doubts, Doubt("ungraded", cause, fix, RowsMarked()))
        numbers = {number for number, record in records if record["id"] in samples}
        for block in unmarked_blocks(positions):
            marked = [index for index, number in enumerate(block.numbers) if number in numbers]
            yield block._replace(doubted=marked)

    table.row_blocks = row_blocks


def _samples_whose_epochs_differ(records: Iterable[Numbered], keys: Sequence[str]) -> set[str]:
    scores: dict[str, set[tuple[str, ...]]] = defaultdict(set)
    for _, record in records:
        scores[record["id"]].add(tuple(_comparable(record.get(key)) for key in keys))
    return {sample for sample, found in scores.items() if len(found) > 1}


def _comparable(score: object) -> str:
    """Return a score in a form in which 1 equals 1.0."""
    return _CELLS.key(cell_text(score))
