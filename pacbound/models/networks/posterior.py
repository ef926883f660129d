"""The parameters that Gaussian training moves, measured from the prior."""

import math

import numpy as np

from pacbound.models.adam import Adam
from pacbound.models.networks import prior
from pacbound.models.networks.arrays import Floats, Tensors
from pacbound.models.networks.gaussian_gradient import Gradient
from pacbound.models.networks.stochastic import GaussianNetwork

SHIFT_RATE = 0.1
SPREAD_RATE = 0.04
SCALE_RATE = 0.003


class Posterior:
    """N(centre + σ shift, (σ exp(spread))²), written relative to the prior N(centre, σ²).

    In these units the KL does not depend on σ, so σ can be learnt and then moved to the grid at
    no cost, and one learning rate suits every scale.
    """

    def __init__(self, centre: Tensors, prior_std: float) -> None:
        self.centre = centre
        self.shift: Tensors = {name: np.zeros_like(tensor) for name, tensor in centre.items()}
        self.spread: Tensors = {name: np.zeros_like(tensor) for name, tensor in centre.items()}
        self.log_prior_std = np.array([math.log(prior_std)])
        self._optimisers = (
            (Adam(list(self.shift.values())), SHIFT_RATE),
            (Adam(list(self.spread.values())), SPREAD_RATE),
            (Adam([self.log_prior_std]), SCALE_RATE),
        )

    @property
    def prior_std(self) -> float:
        return math.exp(self.log_prior_std[0])

    def network(self, prior_std: float) -> GaussianNetwork:
        """The posterior's means and standard deviations when σ is `prior_std`."""
        return GaussianNetwork(
            {name: self.centre[name] + prior_std * shift for name, shift in self.shift.items()},
            {name: prior_std * np.exp(spread) for name, spread in self.spread.items()},
        )

    def kl(self) -> float:
        """KL(posterior || prior), in the precision of training."""
        total = sum(
            float(np.vdot(shift, shift)) + float(np.sum(np.exp(2 * spread) - 1 - 2 * spread))
            for shift, spread in zip(self.shift.values(), self.spread.values(), strict=True)
        )
        return max(total / 2, 0.0)

    def gradients(self, risk: Gradient, price: float) -> tuple[list[Floats], ...]:
        """The gradient of risk + price KL in the shifts, in the spreads and in ln σ."""
        by_shift, by_spread, by_scale = [], [], 0.0
        for name, shift in self.shift.items():
            risk_by_shift = self.prior_std * risk.mean[name]
            by_shift.append(risk_by_shift + price * shift)
            by_spread.append(risk.log_std[name] + price * (np.exp(2 * self.spread[name]) - 1))
            by_scale += float(np.vdot(risk_by_shift, shift) + risk.log_std[name].sum())
        return by_shift, by_spread, [np.array([by_scale])]

    def step(self, risk: Gradient, price: float, speed: float) -> None:
        """Move down risk + price KL, at the share `speed` of the full learning rates."""
        gradients = self.gradients(risk, price)
        for (adam, rate), gradient in zip(self._optimisers, gradients, strict=True):
            adam.step(gradient, speed * rate)
        # The grid has no point above its first.
        self.log_prior_std[0] = min(self.log_prior_std[0], math.log(prior.prior_std(1)))
