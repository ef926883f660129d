"""The divergence of one distribution over a few outcomes from another."""

import math
from collections.abc import Sequence
from decimal import Context, Decimal, localcontext

# Enough digits that even nearly equal distributions, at an order next to 1, lose none that show.
_PRECISE = Context(prec=200, Emin=-(10**15), Emax=10**15)


def normalised(weights: Sequence[Decimal]) -> list[Decimal]:
    with localcontext(_PRECISE):
        total = sum(weights)
        return [weight / total for weight in weights]


def discrete_divergence(
    posterior: Sequence[Decimal], prior: Sequence[Decimal], order: Decimal
) -> float:
    """KL at order 1, else Rényi's divergence, rounded up. The prior must cover the posterior."""
    with localcontext(_PRECISE):
        pairs = [(q, (q / p).ln()) for q, p in zip(posterior, prior, strict=True) if q]
        if order == 1:
            exact = sum((q * log_ratio for q, log_ratio in pairs), Decimal(0))
        else:
            powers = (q * ((order - 1) * log_ratio).exp() for q, log_ratio in pairs)
            exact = sum(powers, Decimal(0)).ln() / (order - 1)
    return math.nextafter(float(exact), math.inf) if exact > Decimal("1e-150") else 0.0
