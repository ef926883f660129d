"""The priors of the Gaussian method, and the price of choosing among them.

A prior is N(centre, λI). The variance λ is the j-th of a fixed grid, paid for as `prior_index`.
The centre depends on the settings that `prior_count` lists, and is paid for as `priors`.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from pacbound.models.networks.arrays import Tensors
from pacbound.models.networks.streams import Stream

LARGEST_VARIANCE = 0.1
GRID_POINTS_PER_NAT = 100

# The constants that shape a prior (the initialisation below, the grid, and the way a prior is
# learnt) were tuned on MNIST, Fashion-MNIST and generated tables, in under a hundred trials.
# Every certificate pays as if they had been the best of this many recipes.
RECIPE_ALLOWANCE = 2**16

# The initial weights, in units of `natural_std`. Pixels and ReLU outputs are never negative, so a
# slightly negative mean starts hidden units nearly silent: the unused ones add no noise, and no KL
# is spent on switching them off.
INITIAL_STD = 0.5
INITIAL_HIDDEN_MEAN = -0.15


def prior_std(index: int) -> float:
    """The standard deviation at a point of the grid λ = 0.1 exp(-j/100), j = 1, 2, ..."""
    return math.sqrt(LARGEST_VARIANCE * math.exp(-index / GRID_POINTS_PER_NAT))


def nearest_index(std: float) -> int:
    """The point of the grid that is nearest to `std`."""
    return max(1, round(GRID_POINTS_PER_NAT * math.log(LARGEST_VARIANCE / std**2)))


def natural_std(widths: Sequence[int]) -> float:
    """A weight scale at which signals neither fade nor grow much from layer to layer."""
    return min(prior_std(1), 1 / math.sqrt(max(widths[1:])))


def initial_weights(widths: Sequence[int], seed: int) -> Tensors:
    """The seeded initialisation, which no data touches."""
    rng = Stream.INITIALISATION.generator(seed)
    std = natural_std(widths)
    tensors: Tensors = {}
    for layer, (inputs, units) in enumerate(pairwise(widths)):
        mean = INITIAL_HIDDEN_MEAN if layer < len(widths) - 2 else 0
        weights = std * rng.normal(mean, INITIAL_STD, (inputs, units))
        tensors[f"weight{layer}"] = weights.astype(np.float32)
        tensors[f"bias{layer}"] = np.zeros(units, np.float32)
    return tensors


def prior_count(
    hidden: Sequence[int], seed: int, prior_samples: int = 0, epochs: int | None = None
) -> int:
    """The J of a union bound over every centre that the settings can give: Σ 1/J <= 1.

    The settings are spelt as a list of whole numbers k >= 1, in which earlier entries say how many
    follow. Each entry takes the share 1/(k(k+1)), and those shares sum to 1 over k. So the
    certificate holds even if the settings were chosen by trying many on the certified rows.
    """
    choices = [len(hidden) + 1, *hidden, seed + 1, prior_samples + 1]
    if prior_samples:  # Only a learnt centre depends on the length of training.
        choices.append(1 if epochs is None else epochs + 1)
    return RECIPE_ALLOWANCE * math.prod(int(k) * (int(k) + 1) for k in choices)
