"""What a code costs. The coded model is then one hypothesis, bounded at delta exp(-cost)."""

import math


def code_cost(bits: int, prefix_free: bool) -> float:
    """Return the cost of a code in nats: minus the logarithm of its weight in a prior over codes.

    Args:
        bits: The code's length L, at least 1.
        prefix_free: Whether no code begins another. If one may, the length is paid for too, with
            the weight 1 / (L (L + 1)).
    """
    cost_of_length = 0.0 if prefix_free else math.log(bits * (bits + 1))
    return bits * math.log(2) + cost_of_length
