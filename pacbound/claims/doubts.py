"""A pass must survive every doubt: it must still be a pass with the doubts read against it."""

from collections.abc import Collection, Sequence

from pacbound.bounds.budget import Budget
from pacbound.claims.claim import Limit
from pacbound.errors import FileError
from pacbound.examples.example import MISSING, Example, averaged
from pacbound.examples.repeats import Repeated
from pacbound.metrics.metric import Evidence, Metric
from pacbound.metrics.summary import Summary
from pacbound.readers.doubts import Doubt

#: These stand for examples that got no answer, which --missing drop would leave out anyway.
UNANSWERED = ("empty-rows", "filtered-rows", "ungraded")


def check_pass(
    limit: Limit,
    budget: Budget,
    metric: Metric[Evidence],
    summary: Summary[Evidence],
    doubts: Sequence[Doubt],
    repeats: Sequence[Repeated],
    settled: Collection[str],
) -> None:
    """Refuse a pass that rests on a doubt whose kind is not among the settled ones."""

    def survives(doubts: Sequence[Doubt], repeated: Repeated | None) -> bool:
        if any(doubt.allows_no_pass for doubt in doubts):
            return False
        marks_rows = any(doubt.marks_rows for doubt in doubts)
        changes: list[tuple[Example, int]] = []

        def as_read(example: Example) -> Example:
            return example.as_missing() if example.doubted and marks_rows else example

        for example, count in summary.doubted:
            changes += [(example, -count), (as_read(example), count)]
        for group in repeated.groups if repeated else ():
            group = [(as_read(example), count) for example, count in group]
            changes += [*((example, -count) for example, count in group), (averaged(group), 1)]
        # Examples that come r times each are worth 1/r as many, which is like delta to the power r.
        worth = budget._replace(
            log_upper=budget.log_upper * (repeated.rows_per_id if repeated else 1)
        )
        missing = MISSING, sum(doubt.missing for doubt in doubts)
        return all(
            evidence is not None and limit.verdict(metric.bound(evidence, worth)) == "pass"
            for evidence in summary.supposing(changes, missing)
        )

    doubts = [
        d
        for d in doubts
        if d.kind not in settled and (d.missing or d.marks_rows or d.allows_no_pass)
    ]
    repeats = [repeated for repeated in repeats if repeated.doubt.kind not in settled]
    # Each column of ids is one way of grouping the rows, so each is tried in turn.
    for repeated in [*([None] if doubts else []), *repeats]:
        if survives(doubts, repeated):
            continue
        alone = (doubt for doubt in doubts if not survives([doubt], None))
        doubt = repeated.doubt if repeated else next(alone, doubts[0])
        raise FileError(
            f"{doubt.cause}, and the pass depends on that; {doubt.fix}, or if all is as it should "
            f"be, add --trust {doubt.kind}"
        )
