"""Trains a Gaussian network by descending Seeger's bound (after Dziugaite and Roy 2017)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pacbound import progress
from pacbound.models.networks import prior, schedule
from pacbound.models.networks.arrays import Floats, Integers, Tensors, check_examples, layer_widths
from pacbound.models.networks.gaussian_gradient import risk_gradient
from pacbound.models.networks.objective import Epoch, report_bound, risk_per_nat
from pacbound.models.networks.posterior import Posterior
from pacbound.models.networks.stochastic import GaussianNetwork
from pacbound.models.networks.streams import Stream
from pacbound.numerics.kl import kl_upper

# Over this share of training the objective turns into the bound, from one that is nearer the log
# loss and charges less for KL. Otherwise rare classes are given up before they are learnt.
WARM_UP = 0.3
FIRST_POWER = 0.5
FIRST_KL_SHARE = 0.3

# A prior's own KL is never paid, so it is only a mild regulariser.
PRIOR_KL_WEIGHT = 0.03
# A learnt centre needs little change, so the search for σ starts lower, and ends sooner.
LEARNT_STD_SHARE = 0.3
STEPS_FROM_LEARNT_CENTRE = 2000


@dataclass(frozen=True)
class GaussianFit:
    """A posterior, its prior, and what `seeger` must be told to pay for that prior."""

    posterior: GaussianNetwork
    prior: GaussianNetwork
    prior_index: int
    priors: int
    history: tuple[Epoch, ...]


def train_gaussian(
    x: Floats,
    y: Integers,
    *,
    classes: int,
    hidden: Sequence[int] | None = None,
    seed: int = 0,
    epochs: int | None = None,
    delta: float = 0.05,
    prior_examples: tuple[Floats, Integers] | None = None,
) -> GaussianFit:
    """Fit a posterior to the rows (x, y) that will be certified.

    The prior is centred on the seeded initialisation, or on a network learnt from
    `prior_examples` alone, which must share no row with `x`.
    """
    prior_samples = 0 if prior_examples is None else len(prior_examples[0])
    if hidden is None:
        hidden = _default_hidden(len(x), prior_samples, classes)
    widths = layer_widths(x.shape[-1], hidden, classes)
    check_examples(x, y, widths[0], classes)
    centre, std = prior.initial_weights(widths, seed), prior.natural_std(widths)
    if prior_examples is not None:
        check_examples(*prior_examples, widths[0], classes)
        centre, std = _learn_centre(Posterior(centre, std), *prior_examples, seed, epochs)
    priors = prior.prior_count(hidden, seed, prior_samples, epochs)

    posterior = Posterior(centre, std)
    # The index is not known yet, and its value at the start is near enough to steer by.
    union_nats = math.log(priors) + math.log((math.pi * prior.nearest_index(std)) ** 2 / 6)
    rng = Stream.TRAINING.generator(seed)
    steps = STEPS_FROM_LEARNT_CENTRE if prior_samples else _default_steps(len(x), centre)
    epochs = schedule.epoch_count(epochs, len(x), steps)
    history = _descend(posterior, x, y, rng, epochs, union_nats - math.log(delta))

    index = prior.nearest_index(posterior.prior_std)
    std = prior.prior_std(index)
    network = posterior.network(std)
    return GaussianFit(
        posterior=GaussianNetwork(_float64(network.mean), _float64(network.std)),
        prior=GaussianNetwork(
            _float64(centre), {name: np.full(mean.shape, std) for name, mean in centre.items()}
        ),
        prior_index=index,
        priors=priors,
        history=tuple(history),
    )


def _float64(tensors: Tensors) -> Tensors:
    """Training is in float32 for speed; what is certified is not."""
    return {name: tensor.astype(np.float64) for name, tensor in tensors.items()}


def _learn_centre(
    start: Posterior, x: Floats, y: Integers, seed: int, epochs: int | None
) -> tuple[Tensors, float]:
    """A prior's centre, and a first guess at its scale. Neither delta nor other rows reach them."""
    rng = Stream.PRIOR_TRAINING.generator(seed)
    epochs = schedule.epoch_count(epochs, len(x), _default_steps(len(x), start.centre))
    _descend(start, x, y, rng, epochs, 0.0, kl_weight=PRIOR_KL_WEIGHT)
    return start.network(start.prior_std).mean, LEARNT_STD_SHARE * start.prior_std


def _default_hidden(samples: int, prior_samples: int, classes: int) -> tuple[int, ...]:
    """Every unit adds noise or KL, so few rows get few. With a learnt prior units are cheaper."""
    units = min(math.sqrt(prior_samples), 200) if prior_samples else min(math.sqrt(samples) / 4, 50)
    return (max(round(units), 8, 2 * classes),)


def _default_steps(samples: int, centre: Tensors) -> float:
    """More steps for more rows, but no more than a few minutes' worth for a large network."""
    weights = sum(tensor.size for tensor in centre.values())
    return min(1000 + 60 * math.sqrt(samples), max(3e9 / weights, 1000))


def _descend(
    posterior: Posterior,
    x: Floats,
    y: Integers,
    rng: np.random.Generator,
    epochs: int,
    confidence_nats: float,
    *,
    kl_weight: float = 1.0,
) -> list[Epoch]:
    """Move `posterior` down klinv(risk, (kl_weight KL + confidence_nats + ln 2√n)/n)."""
    samples = len(x)
    fixed_nats = confidence_nats + math.log(2 * math.sqrt(samples))
    x = x.astype(np.float32, copy=False)
    history: list[Epoch] = []
    risk, nats = 0.5, fixed_nats
    for epoch in range(epochs):
        price = kl_weight * risk_per_nat(risk, nats, samples)
        risks = []
        for done, rows in schedule.batches(samples, epoch, epochs, rng):
            cold = max(1 - done / WARM_UP, 0.0)
            power, kl_share = FIRST_POWER**cold, FIRST_KL_SHARE**cold
            network = posterior.network(posterior.prior_std)
            batch = risk_gradient(network, x[rows], y[rows], rng, power)
            posterior.step(batch, price * kl_share, schedule.cosine_decay(done))
            risks.append(batch.risk)
        risk, kl = sum(risks) / len(risks), posterior.kl()
        nats = kl_weight * kl + fixed_nats
        history.append(Epoch(risk, kl, kl_upper(risk, nats / samples)))
        if kl_weight == 1:
            report_bound(epoch + 1, epochs, history[-1].bound)
        else:  # With part of the KL left out, the figure is no bound.
            progress.report("Learning the prior", epoch + 1, epochs)
    return history
