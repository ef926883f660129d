"""What the tests of the derived bounds share. It uses nothing of the package."""

import itertools
import math
from collections import Counter

from tests.oracle import dirichlet_tail

LOG_5_PERCENT = math.log(0.05)
LOG_TINY = math.log(1e-300)


def samples(chances, size):
    """Yield the counts of every sample of this size, with its probability."""
    for draws in itertools.combinations_with_replacement(chances, size):
        counts = Counter(draws)
        chance = math.factorial(size)
        for outcome, count in counts.items():
            chance *= chances[outcome] ** count / math.factorial(count)
        yield counts, chance


def gaffke_p(values_and_counts, largest):
    """P(sum of E_i z_i + E_0 M >= 0), as an exact finite sum."""
    counts = Counter({largest: 1})
    for value, count in values_and_counts:
        counts[value] += count
    return dirichlet_tail(+counts, 0)


def wins(positive, negative):
    return (positive > negative) + (positive == negative) / 2
