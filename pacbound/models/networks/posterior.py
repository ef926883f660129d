"""The parameters that Gaussian training moves, measured from the prior."""

import math
from collections.abc import Mapping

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

    In these units the KL does not depend on σ, so σ can be learnt along with the rest, and one
    learning rate suits every scale. With `units`, σ is a share of each tensor's own unit.
    """

    def __init__(
        self, centre: Tensors, prior_std: float, units: Mapping[str, float] | None = None
    ) -> None:
        self.units = units or dict.fromkeys(centre, 1.0)
        #: The point of the grid at which σ is held, once it is.
        self.index: int | None = None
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

    def network(self) -> GaussianNetwork:
        """The posterior's means and standard deviations."""
        scales = self.scales()
        return GaussianNetwork(
            {name: self.centre[name] + scales[name] * shift for name, shift in self.shift.items()},
            {name: scales[name] * np.exp(spread) for name, spread in self.spread.items()},
        )

    def scales(self) -> dict[str, float]:
        """The prior's standard deviation in each tensor."""
        return {name: self.prior_std * unit for name, unit in self.units.items()}

    def hold_on_grid(self) -> int:
        """Moves σ to the nearest point of the grid for good, and leaves the posterior as it is."""
        if self.index is None:
            self.index = prior.nearest_index(self.prior_std)
            ratio = self.prior_std / prior.prior_std(self.index)
            for name in self.centre:
                self.shift[name] *= ratio
                self.spread[name] += math.log(ratio)
            self.log_prior_std[0] = math.log(prior.prior_std(self.index))
        return self.index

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
            risk_by_shift = self.prior_std * self.units[name] * risk.mean[name]
            by_shift.append(risk_by_shift + price * shift)
            by_spread.append(risk.log_std[name] + price * (np.exp(2 * self.spread[name]) - 1))
            by_scale += float(np.vdot(risk_by_shift, shift) + risk.log_std[name].sum())
        return by_shift, by_spread, [np.array([by_scale])]

    def step(self, risk: Gradient, price: float, speed: float) -> None:
        """Move down risk + price KL, at the share `speed` of the full learning rates."""
        gradients = self.gradients(risk, price)
        moving = self._optimisers if self.index is None else self._optimisers[:2]
        for (adam, rate), gradient in zip(moving, gradients, strict=False):
            adam.step(gradient, speed * rate)
        # The grid has no point above its first.
        self.log_prior_std[0] = min(self.log_prior_std[0], math.log(prior.prior_std(1)))
