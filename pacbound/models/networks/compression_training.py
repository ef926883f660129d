"""Searches for the short code with the best bound (after Zhou et al. 2019).

Each of a few designs is trained and then pruned round by round, and every round is rounded,
fine-tuned and coded. Choosing among them on the certified rows is free: the bound holds for all
codes at once, and the decoder knows nothing of this search.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np

from pacbound.bounds.compression import code_cost
from pacbound.errors import InputError
from pacbound.models.networks import codec, schedule
from pacbound.models.networks.arrays import (
    Floats,
    Integers,
    check_examples,
    layer_widths,
    predicted_classes,
)
from pacbound.models.networks.edges import EdgeFilters, filtered
from pacbound.models.networks.objective import Epoch, report_bound
from pacbound.models.networks.pruning import Trainer, prune, random_weights
from pacbound.models.networks.quantised import Layer, QuantisedNetwork, activations, count_errors
from pacbound.models.networks.streams import Stream
from pacbound.numerics.kl import kl_upper

DEFAULT_HIDDEN_CHOICES = ((), (24,))
PENALTIES = (0.01, 0.1, 0.001)  # On the sum of |weights|, in units of 1/√n.
KEPT_EACH_ROUND = 0.75
FINE_TUNING_POWER = 0.5
PRUNING_ROWS = 3000


@dataclass(frozen=True)
class CompressionFit:
    """A code, the errors of the network decoded from it, and the pruning rounds of its design."""

    code: bytes
    errors: int
    history: tuple[Epoch, ...]


def train_compression(
    x: Floats,
    y: Integers,
    *,
    classes: int,
    hidden: Sequence[int] | None = None,
    seed: int = 0,
    epochs: int | None = None,
    delta: float = 0.05,
    filter_choices: Sequence[EdgeFilters | None] = (None,),
) -> CompressionFit:
    """Find a network whose errors and code length give a low bound.

    `hidden` gives the widths before pruning, and `epochs` the training before it; each fine-tuning
    takes a third as long. Each of `filter_choices` is tried as a first layer.
    """
    check_examples(x, y, x.shape[-1], classes)
    x, samples = x.astype(np.float32, copy=False), len(x)
    epochs = schedule.epoch_count(epochs, samples, max(5 * math.sqrt(samples), 600))
    designs = _designs(x.shape[1], hidden, classes, filter_choices)
    inputs = {edges: filtered(x, edges) for edges in filter_choices}
    rng = Stream.TRAINING.generator(seed)
    trials, rounds = list(product(designs, PENALTIES)), _weights_by_round(samples)

    best_bound, best_code = math.inf, b""
    best_history: list[Epoch] = []
    for trial, ((edges, widths), penalty) in enumerate(trials):
        trainer = Trainer(inputs[edges], y, penalty / math.sqrt(samples), rng)
        history: list[Epoch] = []
        for layers in _shrinking_networks(trainer, widths, rounds, epochs):
            code = codec.encode(QuantisedNetwork(layers, edges))
            latest = _estimate(layers, len(code), trainer, delta)
            history.append(latest)
            if latest.bound < best_bound:
                best_bound, best_code, best_history = latest.bound, code, history
            report_bound(trial + len(history) / len(rounds), len(trials), best_bound)
            if latest.risk > best_bound:  # Fewer weights will not mend that.
                break
    report_bound(len(trials), len(trials), best_bound)
    errors = count_errors(codec.decode(best_code), x, y)
    return CompressionFit(best_code, errors, tuple(best_history))


def _designs(
    features: int,
    hidden: Sequence[int] | None,
    classes: int,
    filter_choices: Sequence[EdgeFilters | None],
) -> list[tuple[EdgeFilters | None, tuple[int, ...]]]:
    """The filters and widths to try, the likeliest winner first so that the rest stop early."""
    hidden_choices = DEFAULT_HIDDEN_CHOICES if hidden is None else [hidden]
    designs = []
    for edges, choice in product(filter_choices, hidden_choices):
        widths = layer_widths(edges.features if edges else features, choice, classes)
        if sum((inputs + 1) * units for inputs, units in pairwise(widths)) > codec.MOST_WEIGHTS:
            raise InputError(f"a code holds {codec.MOST_WEIGHTS:,} weights: use narrower layers")
        designs.append((edges, widths))
    return designs


def _weights_by_round(samples: int) -> list[int]:
    """A weight costs some five nats, so more than one for every 16 rows is hardly ever best."""
    counts = [max(samples // 16, 100)]
    while counts[-1] > 1:
        counts.append(int(counts[-1] * KEPT_EACH_ROUND))
    return counts


def _shrinking_networks(
    trainer: Trainer, widths: Sequence[int], rounds: Sequence[int], epochs: int
) -> Iterator[tuple[Layer, ...]]:
    """The rounded network after each round of pruning. Pruning goes on from the unrounded one."""
    weights = trainer.fit(random_weights(widths, trainer.rng), epochs, power=0)
    sample = trainer.x[trainer.rng.permutation(len(trainer.x))[:PRUNING_ROWS]]
    tuning_epochs = math.ceil(epochs / 3)
    size = sum(matrix.size for matrix in weights)
    for keep in sorted({min(keep, size) for keep in rounds}, reverse=True):
        weights = trainer.fit(prune(weights, sample, keep), tuning_epochs, FINE_TUNING_POWER)
        yield trainer.fit_rounded(weights, tuning_epochs, FINE_TUNING_POWER)


def _estimate(layers: Sequence[Layer], code_bytes: int, trainer: Trainer, delta: float) -> Epoch:
    """The kl form of the compression bound, which ranks codes much as the binomial form does."""
    outputs = activations([layer.weights.astype(np.float32) for layer in layers], trainer.x)[-1]
    risk = float(np.mean(predicted_classes(outputs) != trainer.y))
    nats = code_cost(8 * code_bytes, prefix_free=False)
    return Epoch(risk, nats, kl_upper(risk, (nats - math.log(delta)) / len(trainer.y)))
