"""A pass must survive every doubt: it must still be a pass with the doubts read against it."""

from collections.abc import Callable, Collection, Sequence

from pacbound.bounds.budget import Budget
from pacbound.errors import FileError
from pacbound.examples.example import MISSING, Example, agreed, averaged
from pacbound.examples.repeats import Repeated
from pacbound.metrics.metric import Evidence
from pacbound.metrics.summary import Summary
from pacbound.readers.doubts import Doubt

#: These stand for examples that got no answer, which --missing drop would leave out anyway.
UNANSWERED = ("empty-rows", "filtered-rows")


def check_pass(
    passes: Callable[[Evidence, Budget], bool],
    budget: Budget,
    summary: Summary[Evidence],
    doubts: Sequence[Doubt],
    repeats: Sequence[Repeated],
    lacking: Sequence[tuple[Example, int]],
    settled: Collection[str],
    can_average: bool,
) -> None:
    """Refuse a pass that rests on a doubt whose kind is not among the settled ones.

    `lacking` are the attempts that a doubt about unequal attempts stands for.
    """

    def survives(doubts: Sequence[Doubt], repeated: Repeated | None) -> bool:
        if any(
            doubt.allows_no_pass for doubt in [*doubts, *([repeated.doubt] if repeated else [])]
        ):
            return False
        marks_rows = any(doubt.marks_rows for doubt in doubts)
        changes = list(lacking) if any(doubt.kind == "unequal-attempts" for doubt in doubts) else []

        def as_read(example: Example) -> Example:
            return example.as_missing() if example.doubted and marks_rows else example

        for example, count in summary.doubted:
            changes += [(example, -count), (as_read(example), count)]
        for group in repeated.groups if repeated else ():
            group = [(as_read(example), count) for example, count in group]
            one = averaged(group) if can_average else agreed(group)
            changes += [*((example, -count) for example, count in group), (one, 1)]
        missing = sum(doubt.missing for doubt in doubts)
        if not changes and not missing:
            return True
        # Examples that come r times each are worth 1/r as many, which is like delta to the power r.
        log_upper = budget.log_upper * (repeated.rows_per_id if repeated else 1)
        return all(
            evidence is not None and passes(evidence, budget._replace(log_upper=log_upper))
            for evidence in summary.supposing(changes, (MISSING, missing))
        )

    doubts = [doubt for doubt in doubts if doubt.kind not in settled]
    # Each column of ids is one way of grouping the rows, so each is tried in turn.
    for repeated in [None, *(one for one in repeats if one.doubt.kind not in settled)]:
        if survives(doubts, repeated):
            continue
        alone = [doubt for doubt in doubts if not repeated and not survives([doubt], None)]
        doubt = repeated.doubt if repeated else max(alone or doubts, key=lambda one: one.missing)
        raise FileError(
            f"{doubt.cause}, and the pass depends on that; {doubt.fix}, or if all is as it should "
            f"be, add --trust {doubt.kind}"
        )
