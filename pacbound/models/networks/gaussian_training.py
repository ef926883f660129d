"""Trains a Gaussian network by descending Seeger's bound (after Dziugaite and Roy 2017)."""

import math
from dataclasses import dataclass

import numpy as np

from pacbound import progress
from pacbound.bounds.pac_bayes import prior_index_cost
from pacbound.errors import InputError
from pacbound.models.networks import prior, schedule
from pacbound.models.networks.arrays import Floats, Integers, Tensors, check_examples, layer_widths
from pacbound.models.networks.gaussian_gradient import risk_gradient
from pacbound.models.networks.objective import Epoch, report_bound, risk_per_nat
from pacbound.models.networks.plain import PlainNetwork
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
# Around a user's network, σ begins at this share of each tensor's typical weight.
OWN_STD = 0.2
# After this share of training σ is held on its grid, and the posterior adapts to that.
SCALE_LEARNT_BY = 0.6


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
    settings: prior.Settings,
    delta: float = 0.05,
    prior_examples: tuple[Floats, Integers] | None = None,
    own_centre: Tensors | None = None,
    start: Tensors | None = None,
) -> GaussianFit:
    """Fit a posterior to the rows (x, y) that will be certified.

    The prior is centred on the seeded initialisation; or on a network learnt from `prior_examples`
    alone, which must share no row with `x`; or on `own_centre`. `start` moves only the posterior.
    """
    hidden, seed = settings.hidden, settings.seed
    if hidden is None:
        hidden = _default_hidden(len(x), settings.prior_samples, classes)
    widths = layer_widths(x.shape[-1], hidden, classes)
    check_examples(x, y, widths[0], classes)
    if own_centre:
        posterior, priors = Posterior(own_centre, OWN_STD, prior.own_units(own_centre)), 1
    else:
        posterior = Posterior(prior.initial_weights(widths, seed), prior.natural_std(widths))
        priors = prior.prior_count(settings)
    if prior_examples is not None:
        check_examples(*prior_examples, widths[0], classes)
        posterior = _around_learnt_centre(posterior, *prior_examples, seed, settings.epochs)
    if start:
        posterior = _starting_from(start, posterior)

    # The index is not known yet, and its value at the start is near enough to steer by.
    union_nats = math.log(priors) + prior_index_cost(prior.nearest_index(posterior.prior_std))
    is_near = not start and (prior_examples is not None or is_trained(own_centre, x, y))
    steps = STEPS_FROM_LEARNT_CENTRE if is_near else _default_steps(len(x), posterior.centre)
    epochs = schedule.epoch_count(settings.epochs, len(x), steps)
    rng, nats = Stream.TRAINING.generator(seed), union_nats - math.log(delta)
    history = _descend(posterior, x, y, rng, epochs, nats, warm_up=0.0 if is_near else WARM_UP)

    index, centre = posterior.hold_on_grid(), _float64(posterior.centre)
    network, std = posterior.network(), prior.prior_std(index)
    stds = {name: np.full(centre[name].shape, std * u) for name, u in posterior.units.items()}
    return GaussianFit(
        posterior=GaussianNetwork(_float64(network.mean), _float64(network.std)),
        prior=GaussianNetwork(centre, stds),
        prior_index=index,
        priors=priors,
        history=tuple(history),
    )


def _float64(tensors: Tensors) -> Tensors:
    """Training is in float32 for speed; what is certified is not."""
    return {name: tensor.astype(np.float64) for name, tensor in tensors.items()}


def _around_learnt_centre(
    start: Posterior, x: Floats, y: Integers, seed: int, epochs: int | None
) -> Posterior:
    """Neither delta nor any other row reaches the centre."""
    rng = Stream.PRIOR_TRAINING.generator(seed)
    epochs = schedule.epoch_count(epochs, len(x), _default_steps(len(x), start.centre))
    _descend(start, x, y, rng, epochs, 0.0, kl_weight=PRIOR_KL_WEIGHT)
    return Posterior(start.network().mean, LEARNT_STD_SHARE * start.prior_std)


def _starting_from(start: Tensors, around: Posterior) -> Posterior:
    """The prior's scale begins at the typical distance between the two networks."""
    moves = {name: (start[name] - around.centre[name]) / around.units[name] for name in start}
    distance = math.sqrt(np.mean(np.square(np.concatenate([m.ravel() for m in moves.values()]))))
    posterior = Posterior(around.centre, min(max(distance, 1e-4), prior.prior_std(1)), around.units)
    for name, move in moves.items():
        posterior.shift[name] += move / posterior.prior_std
    return posterior


def is_trained(centre: Tensors | None, x: Floats, y: Integers, share: float = 0.5) -> bool:
    """Whether a user's network errs at most this share as often as the commonest class would."""
    if centre is None:
        return False
    wrong = PlainNetwork(centre).predict(x) != y
    return bool(wrong.mean() <= share * (1 - np.bincount(y).max() / len(y)))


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
    warm_up: float = WARM_UP,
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
            cold = 1 - done / warm_up if done < warm_up else 0.0
            if done >= SCALE_LEARNT_BY and kl_weight == 1:
                posterior.hold_on_grid()
            power, kl_share = FIRST_POWER**cold, FIRST_KL_SHARE**cold
            network = posterior.network()
            batch = risk_gradient(network, x[rows], y[rows], rng, power)
            posterior.step(batch, price * kl_share, schedule.cosine_decay(done))
            risks.append(batch.risk)
        risk, kl = sum(risks) / len(risks), posterior.kl()
        if not math.isfinite(risk + kl):
            raise InputError("training overflowed; rescale the features, or your network's weights")
        nats = kl_weight * kl + fixed_nats
        history.append(Epoch(risk, kl, kl_upper(risk, nats / samples)))
        if kl_weight == 1:
            report_bound(epoch + 1, epochs, history[-1].bound)
        else:  # With part of the KL left out, the figure is no bound.
            progress.report("Learning the prior", epoch + 1, epochs)
    return history
