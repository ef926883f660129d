"""Divergences of diagonal Gaussians, as sums of terms that are never negative."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

#: Each term is good to about 1,000 ulps, and a pairwise sum adds some 20 more.
ROUNDING_UP = 1 + 1e-12


def divergence_terms(
    posterior_mean: Floats,
    posterior_std: Floats,
    prior_mean: Floats,
    prior_std: Floats,
    order: float,
) -> Floats:
    """Each weight's Rényi divergence of this order, or KL at order 1. It may be infinite.

    With rho = var_Q / var_P - 1 and g(x) = x - ln(1 + x), the usual formula is

        (g(rho) + g(-b rho) / b) / 2 + order d^2 / (2 var_P (1 - b rho)),   b = order - 1,

    in which nothing cancels when the posterior is near the prior.
    """
    with np.errstate(all="ignore"):
        change = (posterior_std - prior_std) / prior_std
        rho = change * (2 + change)
        shift = np.square((posterior_mean - prior_mean) / prior_std)
        spread = _above_log(rho, 2 * np.log(posterior_std / prior_std))
        if order == 1:
            return (spread + shift) / 2
        # The pole at b rho = 1 magnifies rounding, so move towards it by more than that.
        used = (order - 1) * rho
        used = np.where(used > 0, used * (1 + 1e-15), used)
        terms = (
            spread + _above_log(-used, np.log1p(-used)) / (order - 1) + order * shift / (1 - used)
        )
        return np.where(used < 1, terms / 2, np.inf)


def _above_log(x: Floats, log_of_one_plus_x: Floats) -> Floats:
    """x - ln(1 + x), by series where that cancels."""
    series = np.zeros_like(x)
    for power in range(17, 1, -1):
        series = 1 / power - x * series
    return np.where(np.abs(x) < 0.1, x * x * series, x - log_of_one_plus_x)
