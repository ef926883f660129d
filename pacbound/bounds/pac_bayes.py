"""Bounds on the Gibbs risk, each for every posterior at once.

`samples` is a float because dependent examples count as n over the chromatic number.
"""

import math

from pacbound.numerics.kl import kl_log_odds, kl_upper
from pacbound.numerics.rounding import round_up
from pacbound.numerics.search import minimise


def cost(kl: float, samples: float, log_delta: float, exact: bool = False) -> float:
    """KL + ln(2 sqrt(n) / delta) (Maurer 2004), or the same with the exact constant."""
    return kl + math.log(xi(round(samples)) if exact else 2 * math.sqrt(samples)) - log_delta


def xi(n: int) -> float:
    """The sum over j of n! / ((n - j)! n^j), rounded up."""
    if n > 10**6:  # The next term is negative, and under 3e-11 of the sum.
        return round_up(math.sqrt(math.pi * n / 2) + 2 / 3 + math.sqrt(math.pi / (2 * n)) / 12)
    total = term = 1.0
    for j in range(n):
        term *= (n - j) / n
        total += term
        if term < 1e-17:
            break
    return total * (1 + 4e-12)  # Under 10,000 terms, with three roundings each.


def mcallester_gap(cost: float, samples: float) -> float:
    """The textbook gap term."""
    return math.sqrt(cost / (2 * samples))


def mcallester_bound(risk: float, cost: float, samples: float) -> float:
    """McAllester 1999, in Maurer's form."""
    return _capped(risk + mcallester_gap(cost, samples))


def seeger_bound(risk: float, cost: float, samples: float) -> float:
    """Langford and Seeger 2001; Maurer 2004."""
    return kl_upper(risk, cost / samples)


def quadratic_bound(risk: float, cost: float, samples: float) -> float:
    """A relaxation of Seeger's bound."""
    half = cost / (2 * samples)
    return _capped((math.sqrt(risk + half) + math.sqrt(half)) ** 2)


#: These hold on one and the same event.
SAME_EVENT = {"seeger": seeger_bound, "quadratic": quadratic_bound, "mcallester": mcallester_bound}


def catoni_bound(risk: float, kl: float, samples: float, log_delta: float, lambda_: float) -> float:
    """Catoni 2007, for a lambda fixed before the data."""
    return _capped(_phi(lambda_, risk, kl - log_delta, samples))


def catoni_best_lambda(risk: float, cost: float, samples: float) -> float | None:
    """The lambda at which Catoni's form of this cost equals Seeger's bound; None if infinite."""
    if not 0 < risk < 1:
        return None
    return samples * (kl_log_odds(risk, 1 - risk, cost / samples) - math.log(risk / (1 - risk)))


def catoni_grid(
    risk: float, kl: float, samples: float, log_delta: float, log_ratio: float
) -> tuple[float, float]:
    """The bound and its lambda, paid for by a union over a geometric grid (Zhou et al. 2019)."""

    def bound_at(log_lambda: float) -> float:
        paid = math.exp(log_ratio) * (kl - log_delta + 2 * math.log(2 + log_lambda / log_ratio))
        return _phi(math.exp(log_lambda), risk, paid, samples)

    # Past lambda = 40 n the denominator is 1, and the bound only grows.
    best = minimise(bound_at, 0.0, math.log(40 * samples), step=0.2)
    # The extra step covers exp(log_ratio), which magnifies the rounding of its argument.
    return _capped(bound_at(best) * (1 + 1e-14)), math.exp(best)


def renyi_bound(
    risk: float, divergence: float, samples: float, log_delta: float, conjugate: float
) -> float:
    """Bégin et al. 2016, for the order alpha whose conjugate is s = alpha / (alpha - 1)."""
    log_moment = renyi_log_moment(conjugate, samples)
    # The terms cancel, so each is rounded up by its own size.
    log_gap = math.fsum(map(round_up, [divergence, -log_delta, *log_moment])) / conjugate
    return _capped(risk + math.exp(min(round_up(log_gap), 0.0)))


def renyi_log_moment(s: float, samples: float) -> list[float]:
    """The terms of the logarithm of a bound on the gap's s-th moment."""
    if s <= 2:
        return [-s / 2 * math.log(4 * samples)]
    return [math.log(s), math.lgamma(s / 2), -s / 2 * math.log(2 * samples)]


def monte_carlo_risk(risk: float, draws: int, log_delta: float) -> float:
    """Upper bound on the empirical Gibbs risk, from its mean over independent draws."""
    return kl_upper(risk, -log_delta / draws)


def prior_index_cost(index: int) -> float:
    """Minus the log of the weight 6 / (pi^2 j^2); the weights sum to 1."""
    return math.log(math.pi**2 * index**2 / 6)


def _phi(lambda_: float, risk: float, paid: float, samples: float) -> float:
    return math.expm1(-(lambda_ * risk + paid) / samples) / math.expm1(-lambda_ / samples)


def _capped(bound: float) -> float:
    return min(1.0, round_up(bound))
