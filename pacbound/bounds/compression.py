"""What a code costs. The coded model is then one hypothesis, bounded at delta exp(-cost)."""

import math


def code_cost(bits: int, prefix_free: bool) -> float:
    """Minus the log of a prior over codes; the length L has the weight 1 / (L (L + 1))."""
    return bits * math.log(2) + (0.0 if prefix_free else math.log(bits * (bits + 1)))
