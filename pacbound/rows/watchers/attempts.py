"""Watches the number of attempts at each task, which must not depend on their results."""

from collections import Counter
from collections.abc import Mapping, Sequence

from pacbound.doubts import Doubt, ExamplesLost
from pacbound.examples import ONE, ZERO, Example, Slice
from pacbound.rows.block import Block
from pacbound.rows.watchers.watcher import Scene, Watcher, side_of

#: A cluster's name, its slice and its group.
Task = tuple[str | None, Slice, str | None]

_FIX = "give each the same number, fixed beforehand, with NA for an attempt that crashed"


class AttemptCounter(Watcher):
    """For pass@k and pass^k, where every task must have the same number."""

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self._attempts: Counter[Task] = Counter()

    @classmethod
    def is_needed(cls, scene: Scene) -> bool:
        return scene.options.grading == "attempts"

    def see(self, block: Block) -> None:
        self._attempts.update(_tasks(block))

    def doubts(self) -> list[Doubt]:
        sizes = set(self._attempts.values())
        if len(sizes) < 2:
            return []
        cause = f"{self.scene.name}: the tasks have {min(sizes):,} to {max(sizes):,} attempts"
        return [Doubt("unequal-attempts", cause, _FIX, _lacking_attempts(self._attempts))]


class RetryWatcher(Watcher):
    """For the mean of each cluster, which is too good if the attempts stopped at a success."""

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        self._attempts: Counter[Task] = Counter()
        #: For each model and group, the tasks with a success. None once a task has had two.
        self._solved: dict[tuple[int, str | None], set[Task] | None] = {}

    @classmethod
    def is_needed(cls, scene: Scene) -> bool:
        options = scene.options
        return "cluster" in options.columns and options.grading not in ("attempts", "predictions")

    def see(self, block: Block) -> None:
        side = side_of(block, self.scene)
        models = {(number, side): model for number, model in enumerate(block.each_model())}
        for key, model in models.items():
            if (solved := self._solved.setdefault(key, set())) is not None:
                successes = _tasks(model.take(_successes(model)))
                size = len(solved) + successes.total()
                solved.update(successes)
                if len(solved) < size:
                    self._solved[key] = None
        if any(self._solved[key] is not None for key in models):
            self._attempts.update(_tasks(block))

    def doubts(self) -> list[Doubt]:
        for (_, side), solved in self._solved.items():
            if solved is None:
                continue
            attempts = {task: n for task, n in self._attempts.items() if side in (None, task[2])}
            most = max(attempts.values(), default=0)
            shorter = [task for task, size in attempts.items() if size < most]
            if shorter and solved.issuperset(shorter):
                cause = (
                    f"{self.scene.name}: no cluster has two successes, and each with fewer than "
                    f"{most:,} rows has one, so the attempts may have stopped at a success"
                )
                fix = "keep only each cluster's first attempt, or run each the same number of times"
                return [Doubt("unequal-attempts", cause, fix, _lacking_attempts(attempts))]
        return []


def _tasks(block: Block) -> Counter[Task]:
    """Return how many attempts that count the rows hold for each task."""
    tasks: Counter[Task] = Counter()
    clusters: Sequence[str | None] = block.clusters or [None] * block.size
    for (code, cluster), rows in Counter(zip(block.codes, clusters, strict=True)).items():
        if (example := block.kinds[code].example) and not example.dropped:
            tasks[cluster, example.slice, example.group] += rows * example.times
    return tasks


def _successes(block: Block) -> list[int]:
    """Return the rows whose loss is 0."""
    kinds = block.kinds
    rows = [
        row
        for row, code in enumerate(block.codes)
        if (example := kinds[code].example) and not (example.worst or kinds[code].takes_value)
    ]
    if block.values is not None and block.scale:
        rows += (block.values == float(block.scale.best)).nonzero()[0].tolist()
    return rows


def _lacking_attempts(attempts: Mapping[Task, int]) -> ExamplesLost:
    """Return the missing attempts that would bring every task up to the largest number."""
    most = max(attempts.values())
    return ExamplesLost(
        [
            (Example(ONE, ZERO, cluster=cluster, slice=slice_, group=group), most - size)
            for (cluster, slice_, group), size in attempts.items()
            if size < most
        ]
    )
