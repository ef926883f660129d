"""The steps that shrink a network: fit it, prune it, and round it to levels.

A network in training is a list of matrices, each with its biases in the last row. A weight that is
exactly zero has been pruned, and stays so.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import expit, softmax

from pacbound.models.adam import Adam
from pacbound.models.networks import schedule
from pacbound.models.networks.arrays import Floats, Integers
from pacbound.models.networks.quantised import (
    LARGEST_LEVEL,
    LARGEST_SCALE,
    Layer,
    activations,
    nearest_scale,
    step_size,
)

RATE = 0.03
ROUNDED_RATE = 0.015
# A layer's step, as a share of the mean size of the weights that it has left.
STEP_SHARE = 0.8
# A soft-max share below exp(-20) is as good as none, and would make slow subnormal numbers.
DECIDED_GAP = 20


def random_weights(widths: Sequence[int], rng: np.random.Generator) -> list[Floats]:
    """A dense network to start from."""
    return [
        rng.normal(0, 1 / math.sqrt(inputs + 1), (inputs + 1, units)).astype(np.float32)
        for inputs, units in pairwise(widths)
    ]


def loss_gradients(weights: Sequence[Floats], x: Floats, y: Integers, power: float) -> list[Floats]:
    """The gradient of the mean of (1 - p^power)/power, where p is the label's soft-max share.

    Power 0 is the log loss. Higher powers are nearer the error rate, and give up on hopeless rows.
    """
    *inputs, outputs = activations(weights, x)
    if outputs.shape[1] == 1:
        by_sum = expit(np.clip(outputs, -DECIDED_GAP, DECIDED_GAP)) - y[:, None].astype(x.dtype)
        right = 1 - np.abs(by_sum[:, 0])
    else:
        label = np.arange(len(y)), y
        gaps = outputs - outputs.max(axis=1, keepdims=True)
        by_sum = softmax(np.maximum(gaps, -DECIDED_GAP), axis=1)
        right = by_sum[label]
        by_sum[label] -= 1
    by_sum *= right[:, None] ** power / len(y)
    gradients = []
    for layer in reversed(range(len(weights))):
        gradients.append(np.vstack([inputs[layer].T @ by_sum, by_sum.sum(axis=0)]))
        if layer > 0:
            by_sum = (by_sum @ weights[layer][:-1].T) * (inputs[layer] > 0)
    return gradients[::-1]


@dataclass(frozen=True)
class Trainer:
    """Fits networks to (x, y), with `penalty` times the sum of |weights| added to the loss."""

    x: Floats
    y: Integers
    penalty: float
    rng: np.random.Generator

    def fit(self, start: Sequence[Floats], epochs: int, power: float) -> list[Floats]:
        """Better values for the weights that `start` has left."""
        return self._descend(start, epochs, power, None)

    def fit_rounded(self, start: Sequence[Floats], epochs: int, power: float) -> tuple[Layer, ...]:
        """The same in levels. The gradient at the rounded weights moves the unrounded ones."""
        scales = [_choose_scale(matrix) for matrix in start]
        return _rounded(self._descend(start, epochs, power, scales), scales)

    def _descend(
        self, start: Sequence[Floats], epochs: int, power: float, scales: Sequence[int] | None
    ) -> list[Floats]:
        weights = [matrix.copy() for matrix in start]
        masks = [matrix != 0 for matrix in start]
        adam, rate = Adam(weights), RATE if scales is None else ROUNDED_RATE
        for epoch in range(epochs):
            for done, rows in schedule.batches(len(self.x), epoch, epochs, self.rng):
                used = weights
                if scales is not None:
                    used = [layer.weights.astype(np.float32) for layer in _rounded(weights, scales)]
                by_loss = loss_gradients(used, self.x[rows], self.y[rows], power)
                gradients = [
                    (gradient + self.penalty * np.sign(matrix)) * mask
                    for gradient, matrix, mask in zip(by_loss, weights, masks, strict=True)
                ]
                adam.step(gradients, rate * schedule.cosine_decay(done))
        return weights


def prune(weights: Sequence[Floats], x: Floats, keep: int) -> list[Floats]:
    """Keep the `keep` weights that matter most on the rows `x`, and the units that they join."""
    effects = _effects(weights, x)
    least = np.sort(np.concatenate([effect.ravel() for effect in effects]))[-keep:][0]
    kept = [
        matrix * ((effect >= least) & (effect > 0))
        for matrix, effect in zip(weights, effects, strict=True)
    ]
    for layer in range(len(kept) - 1):
        live = kept[layer].any(axis=0) & kept[layer + 1][:-1].any(axis=1)
        live[0] |= not live.any()  # A layer cannot be empty.
        kept[layer] = kept[layer][:, live]
        kept[layer + 1] = kept[layer + 1][np.append(live, True)]
    return kept


def _effects(weights: Sequence[Floats], x: Floats) -> list[Floats]:
    """Roughly the squared change of the outputs if each weight were dropped.

    Unlike a weight's size, this can be compared between layers and between inputs of any scale.
    """
    *inputs, outputs = activations(weights, x.astype(np.float64))
    gain = np.ones_like(outputs)
    effects = []
    for matrix, values in zip(reversed(weights), reversed(inputs), strict=True):
        squares = np.square(matrix)
        effects.append(squares * np.vstack([np.square(values).T @ gain, gain.sum(axis=0)]))
        gain = (gain @ squares[:-1].T) * (values > 0)
    return effects[::-1]


def _choose_scale(matrix: Floats) -> int:
    sizes = np.abs(matrix[matrix != 0])
    scale = nearest_scale(STEP_SHARE * float(sizes.mean())) if sizes.size else 0
    return min(max(scale, 0), LARGEST_SCALE)


def _rounded(weights: Sequence[Floats], scales: Sequence[int]) -> tuple[Layer, ...]:
    layers = []
    for matrix, scale in zip(weights, scales, strict=True):
        levels = np.clip(np.rint(matrix / step_size(scale)), -LARGEST_LEVEL, LARGEST_LEVEL)
        layers.append(Layer(levels.astype(np.int64), scale))
    return tuple(layers)
