"""Counts the labels, to show how a model would do that always predicts the commonest one."""

from collections import Counter
from collections.abc import Iterable, Iterator

from pacbound.examples import ONE, ZERO, Batch, Example, Slice

_KINDS_REMEMBERED = 20_000


class LabelCounter:
    def __init__(self) -> None:
        self._rows: Counter[tuple[str | None, Slice, str | None]] = Counter()

    def counting(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Yield the same batches."""
        for batch in batches:
            example = batch.like
            if example.prediction and not example.dropped and not self._is_full():
                self._rows[example.label, example.slice, example.group] += batch.size
            yield batch

    def always_the_commonest(self) -> list[Batch]:
        """Return the examples of such a model, or none if the labels are not known."""
        labels: Counter[str | None] = Counter()
        for (label, _, _), rows in self._rows.items():
            labels[label] += rows
        if not labels or self._is_full():
            return []
        commonest = max(labels, key=lambda label: (labels[label], label))
        batches = []
        for (label, slice_, group), rows in self._rows.items():
            loss = ZERO if label == commonest else ONE
            example = Example(loss, loss, label, commonest, slice=slice_, group=group)
            batches.append(Batch(example, rows))
        return batches

    def _is_full(self) -> bool:
        return len(self._rows) > _KINDS_REMEMBERED
