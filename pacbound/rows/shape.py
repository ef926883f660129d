"""Watches examples go by, for what their labels, attempts and judges show."""

from collections import Counter
from collections.abc import Iterable, Iterator

from pacbound.doubts import Doubt, DoubtKind
from pacbound.examples import ONE, ZERO, Counted, Example, Run, Slice

_KINDS_REMEMBERED = 20_000


class Shape:
    def __init__(self, has_classes: bool, has_attempts: bool, has_judge: bool) -> None:
        self._has_judge = has_judge
        self._unjudged: Counter[Slice] = Counter()
        self._has_classes, self._has_attempts = has_classes, has_attempts
        self._labels: Counter[tuple[str | None, Slice, str | None]] = Counter()
        self._attempts: Counter[tuple[str | None, Slice, str | None]] = Counter()

    def watching(self, examples: Iterable[Counted]) -> Iterator[Counted]:
        for counted in examples:
            if not isinstance(counted, Run) and not counted[0].dropped:
                example, count = counted
                if self._has_judge and example.value is None and example.baseline == (ONE, ZERO):
                    self._unjudged[example.slice] += count
                if self._has_attempts:
                    self._attempts[example.cluster, example.slice, example.group] += count
                elif (
                    self._has_classes
                    and example.prediction
                    and len(self._labels) <= _KINDS_REMEMBERED
                ):
                    self._labels[example.label, example.slice, example.group] += count
            yield counted

    def always_the_commonest(self) -> list[tuple[Example, int]]:
        """The examples of a model that always predicts the commonest label, if that is known."""
        labels: Counter[str | None] = Counter()
        for (label, *_), count in self._labels.items():
            labels[label] += count
        if not labels or len(self._labels) > _KINDS_REMEMBERED:
            return []
        commonest = max(labels, key=lambda label: (labels[label], label))
        return [
            (Example(loss, loss, label, commonest, slice=slice_, group=group), count)
            for (label, slice_, group), count in self._labels.items()
            for loss in [ZERO if label == commonest else ONE]
        ]

    def supposed(self) -> dict[DoubtKind, list[tuple[Example, int]]]:
        """The examples that its doubts would add."""
        graded_as_worst = Example(ONE, ZERO, value=ZERO, baseline=(ONE, ZERO), doubted=True)
        unjudged = [(graded_as_worst._replace(slice=key), n) for key, n in self._unjudged.items()]
        return {"unequal-attempts": self._lacking_attempts(), "unjudged-rows": unjudged}

    def _lacking_attempts(self) -> list[tuple[Example, int]]:
        """Missing attempts that would bring every task up to the largest number."""
        most = max(self._attempts.values(), default=0)
        return [
            (Example(ONE, ZERO, cluster=cluster, slice=slice_, group=group), most - count)
            for (cluster, slice_, group), count in self._attempts.items()
            if count < most
        ]

    def doubts(self, name: str) -> list[Doubt]:
        if unjudged := self._unjudged.total():
            cause = (
                f"{name}: {unjudged:,} row(s) have neither a judge's score nor a trusted grade, "
                "so some may have crashed after being picked for grading"
            )
            fix = "give every picked row a trusted grade, the worst if it crashed"
            return [Doubt("unjudged-rows", cause, fix)]
        if len(sizes := set(self._attempts.values())) < 2:
            return []
        cause = f"{name}: the tasks have {min(sizes):,} to {max(sizes):,} attempts"
        fix = "give each the same number, fixed beforehand, with NA for an attempt that crashed"
        return [Doubt("unequal-attempts", cause, fix)]
