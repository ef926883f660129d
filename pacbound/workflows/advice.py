"""Says what would pass, after a gate did not."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from pacbound.bounds.holdout import Losses
from pacbound.bounds.paired import disagreements
from pacbound.bounds.planning import fewest_samples
from pacbound.inputs import MAX_SAMPLES
from pacbound.numerics.rounding import show_down, three_digits_up
from pacbound.numerics.search import last_true
from pacbound.workflows.certify import Claim

# These leave a gap that more examples do not close.
_OBSTACLES = {
    "mc_samples": "more --mc-samples",
    "lambda_": "a --lambda that grows with the examples",
}


def wanted(claim: Claim, bound: float) -> bool:
    is_shown = not claim.given.brief and "adaptive" not in claim.given
    return is_shown and claim.limit is not None and not bound <= claim.limit


def by_search(claim: Claim, losses: Losses, bound_of: Callable[[Losses], float]) -> dict[str, Any]:
    """Certificate fields, from a search of a bound that depends on the mean and n alone."""
    limit, samples, counted = claim.limit, losses.samples, losses.errors is not None
    assert limit is not None

    def passes(risk: float, n: int) -> bool:
        return bound_of(Losses.at_rate(risk, n) if counted else Losses(n, risk)) <= limit

    steps = samples if counted else 10**9
    most = last_true(lambda step: passes(step / steps, samples), steps)
    if most < 0:
        now = f"With {samples:,} examples not even a perfect result would pass."
    elif counted:
        now = f"With {samples:,} examples, at most {most:,} error{'s' * (most != 1)} would pass."
    else:
        risk = show_down(most / steps, percent=True)
        now = f"With {samples:,} examples, an empirical risk of at most {risk} would pass."

    needed = None
    if losses.risk < limit:
        needed = fewest_samples(lambda n: passes(losses.risk, n), samples)
    if needed:
        # Rounding the errors up makes a saw-tooth, so the round figure is checked too.
        needed = three_digits_up(needed)
        while not passes(losses.risk, needed):
            needed = three_digits_up(needed + 1)
        needed += claim.given.get("prior_samples", 0)
    return {
        "advice": f"{now} {_more_examples(claim, needed, losses.risk < limit)}",
        "allowed_errors": most if counted and most >= 0 else None,
        "samples_needed": needed,
    }


def by_examples(
    claim: Claim, floor: float, samples: int, bound_at: Callable[[int], float]
) -> dict[str, Any]:
    """The same for a bound in which only n can be varied; it falls towards `floor`."""
    limit, needed = claim.limit, None
    assert limit is not None
    if floor < limit and (needed := fewest_samples(lambda n: bound_at(n) <= limit, samples)):
        needed = three_digits_up(needed)
    return {"advice": _more_examples(claim, needed, floor < limit), "samples_needed": needed}


def by_scaling(
    claim: Claim, mean: float, samples: int, bound_at: Callable[[int], float]
) -> dict[str, Any]:
    """The same for a bound that is too slow to search: its gap falls as a power of n."""
    assert claim.limit is not None
    room, size, power = claim.limit - mean, samples, 2.0
    gap = bound_at(samples) - mean if room > 0 else 0.0
    while gap > room > 0 and size < MAX_SAMPLES:
        # The first steps are cautious, so that the figure is not far above the least that passes.
        growth = max(min(gap / room, 1e6) ** (1 if size == samples else power), 1.01)
        earlier, size = size, three_digits_up(min(math.ceil(size * growth), MAX_SAMPLES))
        previous, gap = gap, max(bound_at(size) - mean, 1e-300)
        fall = math.log(previous / gap)
        power = min(max(math.log(size / earlier) / fall, 1.0), 2.0) if fall > 0 else 2.0
    needed = size if 0 < gap <= room else None
    return {"advice": _more_examples(claim, needed, room > 0), "samples_needed": needed}


def most_worse(
    claim: Claim, differences: Mapping[float, int], bound_of: Callable[[dict[float, int]], float]
) -> str:
    """For a comparison of 0/1 losses: how many examples the new model may lose."""
    limit, samples, better = claim.limit, sum(differences.values()), differences.get(-1, 0)
    assert limit is not None

    def passes(worse: int) -> bool:
        return bound_of(disagreements(worse, better, samples)) <= limit

    most = last_true(passes, samples - better)
    outcome = f"at most {most:,} worse would pass" if most >= 0 else "not even 0 worse would pass"
    return f"With {samples:,} examples and {better:,} better, {outcome}."


def resized(counts: Mapping[float, int], samples: int) -> dict[float, int]:
    """About the same shares of each value, in a sample of another size."""
    total, result, seen, placed = sum(counts.values()), {}, 0, 0
    for value, count in sorted(counts.items()):
        seen += count
        if due := (2 * seen * samples + total) // (2 * total) - placed:
            result[value] = due
            placed += due
    return result


def _more_examples(claim: Claim, needed: int | None, possible: bool) -> str:
    if needed:
        in_all = ", the prior's included," * bool(claim.given.get("prior_samples"))
        return f"At this rate about {needed:,} examples{in_all} would pass."
    if not possible:
        return "At this rate no number of examples would pass."
    fixes = [fix for name, fix in _OBSTACLES.items() if name in claim.given]
    fixes += ["a smaller --tempering"] * (claim.given.command == "log-loss")
    remedy = f"; it takes {' or '.join(fixes)}" if fixes else ""
    return f"At this rate not even 10^12 examples would pass{remedy}."
