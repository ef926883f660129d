"""Watches for rows that neither a judge nor a trusted grader scored."""

from collections import Counter

from pacbound.doubts import Doubt, ExamplesLost
from pacbound.examples import ONE, ZERO, Example, Slice
from pacbound.rows.block import Block
from pacbound.rows.watchers.watcher import Scene, Watcher

_GRADED_AS_WORST = Example(ONE, ZERO, value=ZERO, baseline=(ONE, ZERO), doubted=True)


class UnjudgedRows(Watcher):
    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self._rows: Counter[Slice] = Counter()

    @classmethod
    def is_needed(cls, scene: Scene) -> bool:
        return "judge" in scene.options.columns

    def see(self, block: Block) -> None:
        for batch in block.batches():
            if batch.like.value is None and batch.like.baseline == (ONE, ZERO):
                self._rows[batch.like.slice] += batch.size

    def doubts(self) -> list[Doubt]:
        if not self._rows:
            return []
        cause = (
            f"{self.scene.name}: {self._rows.total():,} row(s) have neither a judge's score nor a "
            "trusted grade, so some may have crashed after being picked for grading"
        )
        fix = "give every picked row a trusted grade, the worst if it crashed"
        lost = [(_GRADED_AS_WORST._replace(slice=key), rows) for key, rows in self._rows.items()]
        return [Doubt("unjudged-rows", cause, fix, ExamplesLost(lost))]
