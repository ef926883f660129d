"""The wealth of 80 constant bets that a mean loss is below m (Waudby-Smith and Ramdas 2024).

    W(m) = sum over j of pi_j * product over i of (1 + lambda_j (m - x_i) / (1 - m))

At the true mean W is a martingale that starts at 1. So by Ville's inequality the chance that it
ever reaches 1 / delta is at most delta, however often one looks. ln W rises with m, and is convex
in the log-odds of m.
"""

import math
from collections.abc import Mapping, Sequence
from operator import add
from typing import TYPE_CHECKING

from pacbound.numerics import logit

if TYPE_CHECKING:
    from pacbound.numerics._betting_arrays import Floats

_BETS = [1 / (1 + 2 ** (j / 2)) for j in range(-16, 64)]
_WEIGHTS = [bet * (1 - bet) for bet in _BETS]
_LOG_SHARES = [math.log(weight / math.fsum(_WEIGHTS)) for weight in _WEIGHTS]
# With more values than this, numpy repays the time that it takes to import.
_MANY_VALUES = 200

#: A loss and one less it, so that either is exact where it is small.
Loss = tuple[float, float]


def betting_upper(counts: Mapping[float, int], log_delta: float) -> float:
    """The least m with W(m) >= 1 / delta, rounded up. `counts` says how often each loss occurs."""
    losses = [(loss, 1 - loss) for loss in counts]
    return logit.upper_probability(_log_odds(losses, list(counts.values()), log_delta))


def betting_lower(counts: Mapping[float, int], log_delta: float) -> float:
    """The same from below, rounded down."""
    mirrored = [(1 - loss, loss) for loss in counts]
    return logit.lower_probability(_log_odds(mirrored, list(counts.values()), log_delta))


class Wealth:
    """Follows W at one m in (0, 1) as losses arrive, to tell when it is worth a closer look."""

    def __init__(self, m: float, rest: float, log_delta: float) -> None:
        self._m, self._rest = m, rest
        self._target = -log_delta * (1 - 1e-6)  # Below it by more than the sums' rounding.
        self._logs, self._waiting = _LOG_SHARES, dict[Loss, int]()
        self._at_most = 0.0

    def add(self, loss: Loss) -> None:
        self._waiting[loss] = self._waiting.get(loss, 0) + 1
        # No bet can gain more than one that stakes everything.
        self._at_most += math.log(max(loss[1] / self._rest, 1))

    def is_near_target(self) -> bool:
        """True whenever W >= 1 / delta."""
        if self._waiting and (self._at_most >= self._target or len(self._waiting) > 1000):
            self._settle()
        return self._at_most >= self._target

    def add_all(self, losses: "Floats", rests: "Floats") -> None:
        """Add many losses, as `add` would one at a time.

        Args:
            losses: A numpy array of losses in [0, 1].
            rests: One less each loss.
        """
        from pacbound.numerics import _betting_arrays

        self._settle()
        gains = _betting_arrays.gains_at(self._m, self._rest, losses, rests)
        self._logs = _betting_arrays.logs_after(_BETS, self._logs, gains)
        self._at_most = _log_sum(self._logs)

    def first_near_target(self, losses: "Floats", rests: "Floats") -> int | None:
        """Find the first of these losses after which `is_near_target` would be true, adding none.

        Args:
            losses: A numpy array of the next losses, in their order.
            rests: One less each loss.

        Returns:
            Its index, or None. After each loss before it, W is below 1 / delta.
        """
        from pacbound.numerics import _betting_arrays

        self._settle()
        gains = _betting_arrays.gains_at(self._m, self._rest, losses, rests)
        return _betting_arrays.first_reaching(self._target, _BETS, self._logs, gains)

    def _settle(self) -> None:
        """Bring each bet's wealth up to date with the losses that `add` has put aside."""
        if not self._waiting:
            return
        losses = list(self._waiting)
        counts = list(self._waiting.values())
        growth, _ = _growth(losses, counts, self._m, self._rest)
        self._logs = list(map(add, self._logs, growth))
        self._waiting = {}
        self._at_most = _log_sum(self._logs)


def _log_odds(losses: Sequence[Loss], counts: Sequence[int], log_delta: float) -> float:
    samples = sum(counts)
    mean, mean_rest = (
        math.fsum(loss[side] * count for loss, count in zip(losses, counts, strict=True)) / samples
        for side in (0, 1)
    )
    if mean_rest <= 0:
        return math.inf

    def log_wealth_and_slope(m: float, rest: float) -> tuple[float, float]:
        growth, slopes = _growth(losses, counts, m, rest)
        logs = list(map(add, _LOG_SHARES, growth))
        total = _log_sum(logs)
        pairs = zip(logs, slopes, strict=True)
        return total, m * sum(math.exp(log - total) * slope for log, slope in pairs)

    start = logit.first_guess(mean, mean_rest, (3 - log_delta) / samples)
    return logit.solve(log_wealth_and_slope, -log_delta, start)


def _growth(
    losses: Sequence[Loss], counts: Sequence[int], m: float, rest: float
) -> tuple[list[float], list[float]]:
    """For each bet, the logarithm of its product, and that logarithm's slope in -ln(1 - m)."""
    gains = [(m - loss if m < 0.5 else other - rest) / rest for loss, other in losses]
    payouts = [other / rest for _, other in losses]
    if len(losses) > _MANY_VALUES:
        import numpy as np

        bets, often = np.array(_BETS)[:, None], np.array(counts, dtype=float)
        stakes = bets * gains
        return (
            (np.log1p(stakes) * often).sum(axis=1).tolist(),
            (bets * payouts / (1 + stakes) * often).sum(axis=1).tolist(),
        )
    rows = list(zip(gains, payouts, counts, strict=True))
    return (
        [math.fsum([n * math.log1p(bet * gain) for gain, _, n in rows]) for bet in _BETS],
        [sum([n * (bet * pay / (1 + bet * gain)) for gain, pay, n in rows]) for bet in _BETS],
    )


def _log_sum(logs: Sequence[float]) -> float:
    largest = max(logs)
    return largest + math.log(math.fsum([math.exp(log - largest) for log in logs]))
