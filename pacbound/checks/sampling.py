"""How the examples were gathered, and what a claim must then assume."""

from typing import NamedTuple

from pacbound.claims.claim import AFRESH, Claim

_FIXED_SIZE = "The number of examples was fixed before any result was seen."
_OR_SEQUENTIAL = "To add them as you go, use --sequential from the first look."
_RANDOM_ORDER = (
    "The examples come in random order: not sorted, not task by task, and not as they finish. "
    "A sequential bound was chosen before the first look."
)


class Sampling(NamedTuple):
    """By default, a sample of a size that was fixed beforehand."""

    is_sequential: bool = False
    stops_early: bool = False
    #: The size of the fixed set that the examples were drawn from.
    population: int | None = None
    has_judge: bool = False


def with_sampling_assumptions(claim: Claim, sampling: Sampling, could_be_sequential: bool) -> Claim:
    """Return the claim with how its examples were gathered, and how more may be added."""
    if sampling.is_sequential:
        return _sequential(claim)
    claim = claim._replace(assumptions=[*claim.assumptions, _FIXED_SIZE])
    if sampling.population:
        drawn = (
            "The examples were drawn at random, each at most once, from the "
            f"{sampling.population:,}. Each has one fixed result, and nothing is claimed beyond "
            "that set."
        )
        how = "Draw the whole subset afresh, or else run all of the set."
        return claim._replace(sampling=drawn, how_to_add=how)
    return claim._replace(
        how_to_add=f"{AFRESH} {_OR_SEQUENTIAL}" if could_be_sequential else AFRESH
    )


def _sequential(claim: Claim) -> Claim:
    assumptions = [*claim.assumptions, _RANDOM_ORDER]
    if claim.inputs.keys() & {"by", "cluster"}:
        assumptions.append("At every look the slices are the same, and each cluster complete.")
    if "adaptive" in claim.inputs:
        assumptions.append("Each look counts as one of the runs.")
    how = "That number includes these: a sequential bound lets you add more, in random order."
    return claim._replace(assumptions=assumptions, how_to_add=how)
