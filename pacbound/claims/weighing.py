"""The one weigher of doubts. A pass must still be a pass with every doubt read against it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import assert_never

from pacbound.claims.proof import Proof, Result
from pacbound.doubts import (
    AnswersNearlyRight,
    Doubt,
    ExamplesChanged,
    ExamplesLost,
    RowsMarked,
    RowsMissing,
    RowsRepeated,
    RowsWithoutId,
    Unknown,
    ValuesAreShares,
)
from pacbound.errors import FileError
from pacbound.messages import Message, Setting


class DoubtError(FileError):
    """A pass depends on a doubt."""

    doubt: Doubt


def weighed(proof: Proof[Result]) -> Result:
    """Return the record with its account, or raise DoubtError if its pass rests on a doubt."""
    require_pass_survives_doubts(proof)
    record = proof.record.with_account(proof.account)
    if proof.keep:
        proof.keep(record)
    return record


def require_pass_survives_doubts(proof: Proof[Result]) -> None:
    """Raise DoubtError if the pass fails in the worst case."""
    at_stake = proof.record.at_stake()
    if at_stake is None:
        return
    harmful, two_edged, by_column = _sorted_by_effect(proof.account.open_doubts())
    if not _survives(proof, harmful):
        fatal = [doubt for doubt in harmful if not _survives(proof, [doubt])]
        raise _refusal(max(fatal or harmful, key=_rows_missing), at_stake)
    # Each column of ids is one way of telling the rows apart, so each is tried in turn.
    for of_column in by_column or [[]]:
        for chosen in _subsets([*two_edged, *of_column]):
            if not _survives(proof, [*harmful, *chosen]):
                raise _refusal(chosen[0], at_stake)


def _sorted_by_effect(
    doubts: Sequence[Doubt],
) -> tuple[list[Doubt], list[Doubt], list[list[Doubt]]]:
    """Return the doubts that can only harm a pass, those that may help it, and those about ids."""
    harmful = []
    two_edged = []
    by_column: dict[str, list[Doubt]] = defaultdict(list)
    for doubt in doubts:
        match doubt.effect:
            case RowsMissing() | RowsMarked() | ExamplesLost() | AnswersNearlyRight() | Unknown():
                harmful.append(doubt)
            case ExamplesChanged() | ValuesAreShares():
                two_edged.append(doubt)
            case RowsRepeated(column=column) | RowsWithoutId(column=column):
                by_column[column].append(doubt)
            case _:
                assert_never(doubt.effect)
    return harmful, two_edged, list(by_column.values())


def _subsets(doubts: Sequence[Doubt]) -> Iterator[Sequence[Doubt]]:
    """A doubt that helps the pass must not hide one that harms it. A kind comes true as a whole."""
    kinds = list(dict.fromkeys(doubt.kind for doubt in doubts))
    for size in range(1, len(kinds) + 1):
        for chosen in combinations(kinds, size):
            yield [doubt for doubt in doubts if doubt.kind in chosen]


def _survives(proof: Proof[Result], doubts: Sequence[Doubt]) -> bool:
    if not doubts:
        return True
    try:
        return proof.holds_despite([doubt.effect for doubt in doubts])
    except FileError:  # Such rows would not even be accepted.
        return False


def _rows_missing(doubt: Doubt) -> int:
    return doubt.effect.rows if isinstance(doubt.effect, RowsMissing) else 0


def _refusal(doubt: Doubt, at_stake: str) -> DoubtError:
    trust = Message("or if all is as it should be, add ", Setting("trust", doubt.kind))
    error = DoubtError(doubt.cause, f", and {at_stake} on that; ", doubt.fix, ", ", trust)
    error.doubt = doubt
    return error
