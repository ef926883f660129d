"""The arithmetic of `betting` on numpy arrays. Import it only where there are many losses.

A loss x has the gain g = (m - x) / (1 - m), which is at least -1. It multiplies the wealth of a
bet b by 1 + b g.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from pacbound.numerics._power_series import LARGEST_PRODUCT, Floats, LogSeries

# Losses are taken so many at a time, so that a table of bets by losses fits a processor's cache.
_CHUNK = 1024
# A stretch of losses that is this short is followed loss by loss.
_SHORT_STRETCH = 64
# So many factors are multiplied before a logarithm is taken, unless they could overflow.
_FACTORS_PER_LOG = 32
_LOG_LARGEST_PRODUCT = 700.0
# Forming a factor and multiplying by it are each off by at most 2^-53.
_ROUNDING_PER_FACTOR = 2.0**-52
# A bet whose wealth has fallen by this much, in logarithms, adds less to W than rounding does.
_LOG_RUINED = -60.0


class LargeHistogram:
    """Many losses with their counts, held in arrays for a search that tries one m after another."""

    def __init__(self, counts: Mapping[float, int], mirrored: bool) -> None:
        losses = np.fromiter(counts.keys(), float, len(counts))
        self._counts = np.fromiter(counts.values(), float, len(counts))
        self._losses = 1 - losses if mirrored else losses
        self._rests = losses if mirrored else 1 - losses

    def mean_and_rest(self) -> tuple[float, float]:
        """Return the mean loss, and one less it."""
        samples = self._counts.sum()
        mean = (self._losses * self._counts).sum() / samples
        mean_rest = (self._rests * self._counts).sum() / samples
        return float(mean), float(mean_rest)

    def growth(
        self, bets: Sequence[float], m: float, rest: float
    ) -> tuple[list[float], list[float]]:
        """Return each bet's log growth, and the slope of that in -ln(1 - m). The bets must fall.

        Ruined bets are given no wealth at all. That can only lower W, which is the safe side.
        """
        gains = gains_at(m, rest, self._losses, self._rests)
        payouts = self._rests / rest
        radius = LARGEST_PRODUCT / max(float(np.abs(gains).max()), LARGEST_PRODUCT)
        series = LogSeries(gains, self._counts, radius)
        samples = float(self._counts.sum())
        logs = [-math.inf] * len(bets)
        slopes = [0.0] * len(bets)
        for index in reversed(range(len(bets))):
            bet = bets[index]
            if bet <= radius:
                logs[index], slope_in_bet, _ = series.at(bet)
                # A payout is 1 + g, and 1 / (1 + b g) is 1 - b g / (1 + b g).
                slopes[index] = bet * (samples + (1 - bet) * slope_in_bet)
            else:
                stakes = bet * gains
                logs[index] = float((np.log1p(stakes) * self._counts).sum())
                slopes[index] = bet * float((payouts / (1 + stakes) * self._counts).sum())
            # The growth is concave in the bet and 0 at 0, so every larger bet is ruined too.
            if logs[index] < _LOG_RUINED:
                break
        return logs, slopes


def gains_at(m: float, rest: float, losses: Floats, rests: Floats) -> Floats:
    """Return each loss's gain, from whichever of m and 1 - m is the more exact."""
    if m < 0.5:
        return (m - losses) / rest
    return (rests - rest) / rest


def log_growth_of_counts(
    bets: Sequence[float], m: float, rest: float, counts: Mapping[tuple[float, float], int]
) -> list[float]:
    """Return each bet's log growth, from the count of each pair of a loss and one less it."""
    losses, rests = np.array(list(counts)).T
    log_factors = np.log1p(np.outer(bets, gains_at(m, rest, losses, rests)))
    growth = (log_factors * list(counts.values())).sum(axis=1)
    return [float(log) for log in growth]


def logs_after(bets: Sequence[float], logs: Sequence[float], gains: Floats) -> list[float]:
    """Return the logarithm of each bet's wealth after these gains, given those before them."""
    bet_array = np.array(bets)
    log_array = np.array(logs)
    for start in range(0, len(gains), _CHUNK):
        log_array += _log_growth(bet_array, gains[start : start + _CHUNK])
    return [float(log) for log in log_array]


def first_reaching(
    target: float, bets: Sequence[float], logs: Sequence[float], gains: Floats
) -> int | None:
    """Return the index of the first gain after which ln W is at least the target, or None."""
    bet_array = np.array(bets)
    log_array = np.array(logs)
    start = 0
    length = _CHUNK
    while start < len(gains):
        stretch = gains[start : start + length]
        if _log_ceiling(bet_array, log_array, stretch) < target:
            length = min(2 * length, _CHUNK)
        elif len(stretch) > _SHORT_STRETCH:
            # A shorter stretch has a closer ceiling.
            length = len(stretch) // 2
            continue
        else:
            reached = _log_wealth_after_each(bet_array, log_array, stretch) >= target
            if reached.any():
                return start + int(reached.argmax())
        start += len(stretch)
        if start < len(gains):
            log_array += _log_growth(bet_array, stretch)
    return None


def _log_ceiling(bets: Floats, logs: Floats, gains: Floats) -> float:
    """Return a number that ln W exceeds after none of these gains, as ln(1 + b g) <= b g."""
    best_total_gain = gains.cumsum().max()
    return float(_log_sum(logs + bets * best_total_gain))


def _log_wealth_after_each(bets: Floats, logs: Floats, gains: Floats) -> Floats:
    """Return ln W after each of these gains."""
    growth = np.log1p(np.outer(gains, bets)).cumsum(axis=0)
    return _log_sum(logs + growth)


def _log_growth(bets: Floats, gains: Floats) -> Floats:
    """Return the logarithm of each bet's product of factors, rounded up.

    A product costs far less than a logarithm, so the factors are first multiplied in groups.
    """
    log_largest_factor = math.log1p(max(gains.max(), 1.0))
    group_size = max(1, min(_FACTORS_PER_LOG, int(_LOG_LARGEST_PRODUCT / log_largest_factor)))
    padding = np.zeros(-len(gains) % group_size)
    factors = np.outer(bets, np.concatenate([gains, padding]))
    factors += 1
    products = factors.reshape(len(bets), group_size, -1).prod(axis=1)
    growth: Floats = np.log(products).sum(axis=1)
    return growth + len(gains) * _ROUNDING_PER_FACTOR


def _log_sum(logs: Floats) -> Floats:
    """Return the logarithm of the sum of the exponentials along the last axis."""
    largest = logs.max(axis=-1, keepdims=True)
    total: Floats = largest[..., 0] + np.log(np.exp(logs - largest).sum(axis=-1))
    return total
