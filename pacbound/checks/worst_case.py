"""Tries the effects of doubts on the examples that a metric has tallied."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, assert_never

from pacbound.doubts import (
    Effect,
    ExamplesLost,
    RowsMarked,
    RowsMissing,
    RowsRepeated,
    RowsWithoutId,
    Unknown,
)
from pacbound.examples import Example, WeightedExample, agreed, averaged
from pacbound.metrics.metric import Evidence
from pacbound.metrics.summary import Summary
from pacbound.rows.reading import Reading


class TalliedRows(NamedTuple, Generic[Evidence]):
    reading: Reading
    summary: Summary[Evidence]
    #: Whether one slice's evidence, or that of all rows, gives a pass.
    passes: Callable[[Evidence], bool]

    def holds_despite(self, effects: Sequence[Effect]) -> bool:
        """Return whether every slice would still pass if all these effects came true."""
        are_marked = any(isinstance(effect, RowsMarked) for effect in effects)
        changes: list[WeightedExample] = []
        missing = 0
        for effect in effects:
            match effect:
                case RowsMissing():
                    missing += effect.rows
                case RowsMarked():
                    missing += effect.unseen
                case ExamplesLost():
                    changes += effect.examples
                case RowsRepeated():
                    changes += self._one_for_each(effect.groups, are_marked)
                case RowsWithoutId():
                    examples = Counter(self._examples_at(effect.rows, are_marked).values())
                    changes += [(example, -count) for example, count in examples.items()]
                case Unknown():
                    return False
                case _:
                    assert_never(effect)
        for example, count in self.summary.doubted if are_marked else ():
            changes += [(example, -count), (example.as_missing(), count)]
        supposed = self.summary.supposing(changes, missing)
        return all(evidence is not None and self.passes(evidence) for evidence in supposed)

    def _one_for_each(
        self, groups: Sequence[Sequence[int]], are_marked: bool
    ) -> list[WeightedExample]:
        """Return the changes that put one example in the place of each group of rows."""
        examples = self._examples_at([row for group in groups for row in group], are_marked)
        merged = averaged if self.reading.options.can_average else agreed
        alike = Counter(tuple(map(examples.__getitem__, group)) for group in groups)
        changes = []
        for repeats, count in alike.items():
            changes += [(example, -count) for example in repeats]
            changes.append((merged(repeats), count))
        return changes

    def _examples_at(self, rows: Sequence[int], are_marked: bool) -> dict[int, Example]:
        examples = self.reading.held.examples_at(rows)
        if are_marked:
            examples |= {row: one.as_missing() for row, one in examples.items() if one.doubted}
        return examples
