"""Summarises examples by a metric: all of them together, and slice by slice."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Generic, Self

from pacbound.errors import FileError, quoted
from pacbound.examples import Counted, Example, Run, Slice
from pacbound.metrics.metric import Evidence, LackingError, Tally


class Summary(Generic[Evidence]):
    #: The evidence of all the examples and of each slice, as of the last call of `take_stock`.
    whole: Evidence
    slices: dict[Slice, Evidence]
    notices: list[str]

    def __init__(self, tally: Callable[[], Tally[Evidence]], name: str) -> None:
        self._name = name
        self._whole = tally()
        self._slices: dict[Slice, Tally[Evidence]] = defaultdict(tally)
        #: The examples that their reader doubts, with how often each occurs.
        self.doubted: list[tuple[Example, int]] = []

    def of(self, examples: Iterable[Counted]) -> Self:
        for counted in examples:
            self.add(counted)
        self.take_stock()
        return self

    def add(self, counted: Counted) -> None:
        example = counted.like if isinstance(counted, Run) else counted[0]
        for part in self._tallies(example):
            if isinstance(counted, Run):
                part.add_run(counted)
            elif example.dropped:
                part.see_dropped(example)
            else:
                part.add(*counted)
        if example.doubted and not isinstance(counted, Run):
            self.doubted.append(counted)

    def take_stock(self) -> None:
        self.whole = self._evidence((), self._whole)
        self.slices = {key: self._evidence(key, tally) for key, tally in self._slices.items()}
        self.notices = self._whole.notices()

    def supposing(
        self, changes: Sequence[tuple[Example, int]], anywhere: tuple[Example, int]
    ) -> list[Evidence | None]:
        """The evidence that the verdict would rest on, had there been other examples.

        A negative count takes examples away. Those `anywhere` are added to every slice.
        """
        tallies = list(self._slices.values()) or [self._whole]
        steps = [(tally, *change) for change in changes for tally in self._tallies(change[0])[-1:]]
        with _added([*steps, *((tally, *anywhere) for tally in tallies if anywhere[1])]):
            try:
                return [tally.evidence() for tally in tallies]
            except LackingError:
                return [None]

    def _tallies(self, example: Example) -> list[Tally[Evidence]]:
        return [self._whole, self._slices[example.slice]] if example.slice else [self._whole]

    def _evidence(self, key: Slice, tally: Tally[Evidence]) -> Evidence:
        where = f", slice {quoted(', '.join(key))}" if key else ""
        try:
            if (evidence := tally.evidence()) is None:
                raise FileError(
                    "every result is missing, so --missing drop leaves nothing to bound"
                )
        except FileError as error:
            raise error.within(self._name + where) from None
        return evidence


@contextmanager
def _added(steps: Sequence[tuple[Tally[Evidence], Example, int]]) -> Iterator[None]:
    steps = [step for step in steps if not step[1].dropped]
    for tally, example, count in steps:
        tally.add(example, count)
    yield
    for tally, example, count in steps:
        tally.add(example, -count)
