"""The PAC-Bayes bound for a loss that need not be bounded, such as the log loss."""

from pacbound.numerics.rounding import round_up


def log_loss_bound(
    risk: float, kl: float, samples: int, log_delta: float, tempering: float, psi: float
) -> float:
    """Alquier et al. 2016; Germain et al. 2016. The risk may be negative."""
    gap = (kl - log_delta + psi) / (tempering * samples)
    return round_up(risk) + round_up(round_up(gap))


def moment_term(samples: int, tempering: float, variance: float, headroom: float = 1.0) -> float:
    """psi for a sub-gamma loss, whose headroom is 1 - tempering * scale.

    A sub-Gaussian loss has headroom 1, and one in [a, b] has variance (b - a)^2 / 4.
    """
    return samples * tempering**2 * variance / (2 * headroom)
