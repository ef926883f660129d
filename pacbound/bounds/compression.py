"""What a code costs. The coded model is then one hypothesis, bounded at delta exp(-cost)."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

#: These say how a tensor is coded: as the base's, entry by entry, or by its counts.
TAG_BITS = 2

# Up to this many entries, whole numbers are quick enough to give the length exactly.
_MOST_ENTRIES_EXACTLY = 10_000
# lgamma is good to a few ulps. This allows each term some hundreds.
_LGAMMA_ERROR = 2.0**-44


class Code(NamedTuple):
    bits: int
    prefix_free: bool

    @property
    def cost(self) -> float:
        return code_cost(self.bits, self.prefix_free)


def code_cost(bits: int, prefix_free: bool) -> float:
    """Return the cost of a code in nats: minus the logarithm of its weight in a prior over codes.

    Args:
        bits: The code's length L, at least 1.
        prefix_free: Whether no code begins another. If one may, the length is paid for too, with
            the weight 1 / (L (L + 1)).
    """
    cost_of_length = 0.0 if prefix_free else math.log(bits * (bits + 1))
    return bits * math.log(2) + cost_of_length


def tensor_bits(counts: Sequence[int], entry_bits: int) -> int:
    """Return the length of a tensor in a prefix-free code, if its shape and type are known.

    The code gives either each entry, or the distinct values, their counts and their arrangement.

    Args:
        counts: How often each distinct bit pattern occurs. There is at least one, and none is 0.
        entry_bits: The bits that one entry is stored in.

    >>> tensor_bits([900, 50, 50], 16)
    634
    """
    distinct = len(counts)
    counted = TAG_BITS + 2 * distinct.bit_length() + distinct * entry_bits + _index_bits(counts)
    return min(counted, plain_tensor_bits(sum(counts), entry_bits))


def plain_tensor_bits(entries: int, entry_bits: int) -> int:
    """Return the length of a tensor that is coded entry by entry."""
    return TAG_BITS + entries * entry_bits


def _index_bits(counts: Sequence[int]) -> int:
    """Return log2 of the ways to choose so many counts and then to arrange these, rounded up."""
    entries = sum(counts)
    distinct = len(counts)
    if distinct == 1:
        return 0
    repeats = Counter(counts)
    if entries <= _MOST_ENTRIES_EXACTLY:
        alike = math.prod(math.factorial(count) ** times for count, times in repeats.items())
        ways = math.factorial(entries) // alike * math.comb(entries - 1, distinct - 1)
        return (ways - 1).bit_length()
    logs = [math.lgamma(entries + 1)]
    logs += [-times * math.lgamma(count + 1) for count, times in repeats.items()]
    logs += [math.lgamma(entries), -math.lgamma(distinct), -math.lgamma(entries - distinct + 1)]
    # The terms cancel, so the margin goes by their sizes and not by that of their sum.
    margin = _LGAMMA_ERROR * math.fsum(map(abs, logs))
    return math.ceil((math.fsum(logs) + margin) / math.log(2))
