"""Adam (Kingma and Ba 2015), the optimiser of every model that is fitted by gradient steps."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]

MEAN_DECAY = 0.9
SQUARE_DECAY = 0.999
EPSILON = 1e-8


class Adam:
    """Descends a loss by changing `parameters` in place. To ascend, negate the gradients.

    >>> x = np.array([3.0])
    >>> adam = Adam([x])
    >>> for _ in range(500):
    ...     adam.step([2 * (x - 1)], rate=0.05)
    >>> x.round(3)
    array([1.])
    """

    def __init__(self, parameters: Sequence[Floats]) -> None:
        self._parameters = list(parameters)
        self._means = [np.zeros_like(parameter) for parameter in parameters]
        self._squares = [np.zeros_like(parameter) for parameter in parameters]
        self._steps = 0

    def step(self, gradients: Sequence[Floats], rate: float) -> None:
        """Take one step, given a gradient for each parameter, in the same order."""
        self._steps += 1
        # Both averages start at zero; this undoes the bias that gives them.
        rate *= math.sqrt(1 - SQUARE_DECAY**self._steps) / (1 - MEAN_DECAY**self._steps)
        for parameter, gradient, mean, square in zip(
            self._parameters, gradients, self._means, self._squares, strict=True
        ):
            mean += (1 - MEAN_DECAY) * (gradient - mean)
            square += (1 - SQUARE_DECAY) * (gradient * gradient - square)
            parameter -= rate * mean / (np.sqrt(square) + EPSILON)
