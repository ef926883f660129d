"""A reading of one plain table that may stop after any row."""

from collections.abc import Callable, Iterator

from pacbound.rows.block import Block
from pacbound.rows.reading import Reading
from pacbound.rows.result_files import ResultFiles


class StepwiseReading(Reading):
    """No row enters the account, or is refused, before it is asked for."""

    def __init__(self, results: ResultFiles, rows_wanted: Callable[[Block], int]) -> None:
        """`rows_wanted` is shown the next rows, and says how many of them make the next block."""
        super().__init__(results)
        self._rows_wanted = rows_wanted
        self._file = results.first_file()
        self._graded = self._file.graded_blocks()
        #: The rows that are graded, but were not asked for yet.
        self._ahead: Block | None = None

    @property
    def has_rest_at_hand(self) -> bool:
        """Whether the rows after a stop can be read without waiting for them to be made."""
        return not self._file.table.is_open_ended

    def rest(self) -> Iterator[Block]:
        """Yield the rows after the stop. They stay out of the account, and no watcher sees them."""
        self._file.table.bad_lines.are_passed_over = True
        if self._ahead:
            yield self._ahead
        yield from self._graded

    def lines_passed_over(self) -> int:
        """Return how many lines of the rest were no rows."""
        return self._file.table.bad_lines.count

    def _unwatched_blocks(self) -> Iterator[Block]:
        for file in self.first.each_file():
            while block := self._ahead or next(self._graded, None):
                size = self._rows_wanted(block)
                self._ahead = None
                if size < block.size:
                    self._ahead = block.take(range(size, block.size))
                    block = block.take(range(size))
                file.count(block)
                yield block
            file.finish()
