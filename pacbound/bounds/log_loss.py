"""The PAC-Bayes bound for a loss that need not be bounded, such as the log loss."""

from pacbound.numerics.gradients import plain_float
from pacbound.numerics.rounding import round_up


def log_loss_bound(
    risk: float, kl: float, samples: int, log_delta: float, tempering: float, psi: float
) -> float:
    """Return U such that the true Gibbs risk exceeds U with probability at most delta.

    Args:
        risk: The empirical Gibbs risk. It may be negative.
        kl: KL(posterior || prior), in nats.
        samples: The number of examples.
        log_delta: ln delta.
        tempering: A positive number that was fixed before the data.
        psi: A bound on the logarithm of the gap's moment generating function, as from
            `moment_term`.

    Source:
        Alquier et al. 2016; Germain et al. 2016.
    """
    risk, kl, log_delta, tempering, psi = map(plain_float, (risk, kl, log_delta, tempering, psi))
    gap = (kl - log_delta + psi) / (tempering * samples)
    return round_up(risk) + round_up(round_up(gap))


def moment_term(samples: int, tempering: float, variance: float, headroom: float = 1.0) -> float:
    """Return the psi of `log_loss_bound` for a sub-gamma loss.

    Args:
        samples: The number of examples.
        tempering: As for `log_loss_bound`.
        variance: The variance factor. A loss in [a, b] has (b - a)^2 / 4.
        headroom: 1 - tempering * scale, which must be positive. A sub-Gaussian loss has 1.
    """
    return samples * tempering**2 * variance / (2 * headroom)
