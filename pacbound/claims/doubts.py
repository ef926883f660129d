"""A pass must survive every doubt: it must still be a pass with the doubts read against it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress

from pacbound.bounds.budget import Budget
from pacbound.doubts import Doubt, DoubtKind, Unknown
from pacbound.errors import FileError
from pacbound.examples import MISSING, ONE, ZERO, Example, Reading, agreed, averaged
from pacbound.metrics.metric import Evidence
from pacbound.metrics.summary import Summary
from pacbound.rows.repeats import Repeated
from pacbound.rows.stream import Examples

#: These stand for examples that got no answer, which --missing drop would leave out anyway.
UNANSWERED = ("empty-rows", "filtered-rows")
#: For some kinds of doubt, the examples that reading it against the claim adds.
Supposed = Mapping[DoubtKind, Sequence[tuple[Example, int]]]


class DoubtError(FileError):
    """A pass depends on a doubt."""

    doubt: Doubt

    @classmethod
    def of(cls, doubt: Doubt, what: str) -> "DoubtError":
        error = cls(
            f"{doubt.cause}, and {what} on that; {doubt.fix}, or if all is as it should be, add "
            f"--trust {doubt.kind}"
        )
        error.doubt = doubt
        return error


def doubts_about(sides: Sequence[Examples]) -> tuple[list[Doubt], list[Repeated]]:
    """The doubts and repeated ids of all models, once each: models may share a file."""
    doubts = [doubt for side in sides for doubt in side.doubts()]
    doubts += sides[0].shape.doubts(sides[0].name)
    watchers = dict.fromkeys(side.repeats for side in sides)
    return list(dict.fromkeys(doubts)), [one for ids in watchers for one in ids.repeated()]


def notices_about(
    sides: Sequence[Examples], doubts: Sequence[Doubt], repeats: Sequence[Repeated]
) -> list[str]:
    notices = [doubt.notice() for doubt in [*doubts, *(repeated.doubt for repeated in repeats)]]
    return list(dict.fromkeys([*notices, *(text for side in sides for text in side.notices())]))


def check_pass(
    passes: Callable[[Evidence, Budget], bool],
    budget: Budget,
    summary: Summary[Evidence],
    doubts: Sequence[Doubt],
    repeats: Sequence[Repeated],
    supposed: Supposed,
    settled: Collection[str],
    reading: Reading,
) -> None:
    """Refuse a pass that rests on a doubt whose kind is not among the settled ones."""

    def survives(doubts: Sequence[Doubt], repeated: Repeated | None) -> bool:
        if any(
            doubt.allows_no_pass for doubt in [*doubts, *([repeated.doubt] if repeated else [])]
        ):
            return False
        if reading.is_fixed_set and repeated and repeated.rows_per_id > 1:
            return False  # Near the whole set, a smaller delta does not make up for unseen repeats.
        marks_rows = any(doubt.marks_rows for doubt in doubts)
        changes = _added_by(doubts, supposed)

        def as_read(example: Example) -> Example:
            return example.as_missing() if example.doubted and marks_rows else example

        for example, count in summary.doubted:
            changes += [(example, -count), (as_read(example), count)]
        for group in repeated.groups if repeated else ():
            group = [(as_read(example), count) for example, count in group]
            one = averaged(group) if reading.can_average else agreed(group)
            changes += [*((example, -count) for example, count in group), (one, 1)]
        missing = sum(doubt.missing for doubt in doubts)
        if not changes and not missing:
            return True
        # Examples that come r times each are worth 1/r as many, which is like delta to the power r.
        log_upper = budget.log_upper * (repeated.rows_per_id if repeated else 1)
        with suppress(FileError):  # Such examples might not even be accepted.
            return all(
                evidence is not None and passes(evidence, budget._replace(log_upper=log_upper))
                for evidence in summary.supposing(changes, (MISSING, missing))
            )
        return False

    doubts = [doubt for doubt in doubts if doubt.kind not in settled]
    # Each column of ids is one way of grouping the rows, so each is tried in turn.
    for repeated in [None, *(one for one in repeats if one.doubt.kind not in settled)]:
        if survives(doubts, repeated):
            continue
        alone = [doubt for doubt in doubts if not repeated and not survives([doubt], None)]
        doubt = repeated.doubt if repeated else max(alone or doubts, key=lambda one: one.missing)
        raise DoubtError.of(doubt, "the pass depends")


def _added_by(doubts: Sequence[Doubt], supposed: Supposed) -> list[tuple[Example, int]]:
    return [one for kind in {doubt.kind for doubt in doubts} for one in supposed.get(kind, ())]


def check_matrix(doubts: Sequence[Doubt], settled: Collection[str]) -> None:
    """A matrix does not keep which rows a doubt marks, so no pass survives such a doubt either."""
    for doubt in doubts:
        if (doubt.allows_no_pass or doubt.marks_rows) and doubt.kind not in settled:
            raise DoubtError.of(doubt, "the pass may depend")


def check_ranking(
    holds: Callable[[Sequence[Sequence[Example]]], bool],
    columns: Sequence[Sequence[Example]],
    doubts: Sequence[Doubt],
    repeats: Sequence[Repeated],
    supposed: Supposed,
    settled: Collection[str],
) -> None:
    """The same for the wins of a ranking, from each model's examples. None survives a repeat."""
    doubts = [*doubts, *(one.doubt._replace(effect=Unknown()) for one in repeats)]
    if not (doubts := [doubt for doubt in doubts if doubt.kind not in settled]):
        return
    more = [MISSING] * sum(doubt.missing for doubt in doubts)
    more += [example for example, count in _added_by(doubts, supposed) for _ in range(count)]
    if any(doubt.marks_rows for doubt in doubts):
        columns = [
            [one._replace(worst=ONE, best=ZERO) if one.doubted else one for one in column]
            for column in columns
        ]
    gravest = max(doubts, key=lambda doubt: (doubt.allows_no_pass, doubt.missing))
    if gravest.allows_no_pass or not holds([[*column, *more] for column in columns]):
        raise DoubtError.of(gravest, "what is proved may depend")
