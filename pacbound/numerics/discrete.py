"""The divergence of one distribution over a few outcomes from another."""

import math
from collections.abc import Sequence
from decimal import Context, Decimal, localcontext

# Enough digits that even nearly equal distributions, at an order next to 1, lose none that show.
_PRECISE = Context(prec=200, Emin=-(10**15), Emax=10**15)


def normalised(weights: Sequence[Decimal]) -> list[Decimal]:
    """Return the weights divided by their sum, to 200 digits."""
    with localcontext(_PRECISE):
        total = sum(weights)
        return [weight / total for weight in weights]


def discrete_divergence(
    posterior: Sequence[Decimal], prior: Sequence[Decimal], order: Decimal
) -> float:
    """Return the divergence of the posterior from the prior in nats, rounded up.

    Args:
        posterior: Probabilities that sum to 1.
        prior: Those of the same outcomes. It must be positive wherever the posterior is.
        order: 1 for the KL divergence, and otherwise the order of Rényi's.
    """
    with localcontext(_PRECISE):
        pairs = [(q, (q / p).ln()) for q, p in zip(posterior, prior, strict=True) if q]
        if order == 1:
            exact = sum((q * log_ratio for q, log_ratio in pairs), Decimal(0))
        else:
            powers = (q * ((order - 1) * log_ratio).exp() for q, log_ratio in pairs)
            exact = sum(powers, Decimal(0)).ln() / (order - 1)
    if exact > Decimal("1e-150"):
        return math.nextafter(float(exact), math.inf)
    return 0.0
