"""Keeps account of delta, in logarithms because delta / |H| underflows."""

import math
from collections.abc import Mapping
from decimal import Decimal
from typing import NamedTuple

from pacbound.numerics.rounding import EXACT


class Budget(NamedTuple):
    """The total failure probability, and the part of it that is left for each bound."""

    delta: float
    log_upper: float
    log_lower: float
    #: Sums to delta. "bound" is what the upper bound itself gets.
    spent: Mapping[str, float]
    #: The lower bound gets the upper bound's share divided by this.
    lower_split: int = 1

    @classmethod
    def of(cls, delta: float) -> "Budget":
        return cls(delta, math.log(delta), math.log(delta), {"bound": delta})

    @property
    def is_two_sided(self) -> bool:
        return "lower_bound" in self.spent

    def split(self, claims: int, among: str, simultaneous: bool = True) -> "Budget":
        """The budget of each of several claims, such as checks, rows or slices.

        If they need not hold simultaneously, each upper bound keeps the whole budget: a verdict
        that needs all of them to pass is wrong only if the worst claim's own bound is.
        """
        if not simultaneous:
            return self.lower_shared(claims)
        budget = self.shared(math.log(claims), among)
        # In decimals, so that a fifth of 0.05 is recorded as 0.01.
        share = float(EXACT.divide(Decimal(repr(self.spent["bound"])), claims))
        return budget._replace(spent={**budget.spent, "bound": share})

    def shared(self, log_ways: float, among: str) -> "Budget":
        """A union bound: this claim is one of exp(log_ways) that hold together."""
        if log_ways == 0:
            return self
        own = {side: self.spent[side] for side in ("bound", "lower_bound") if side in self.spent}
        spent = {**self.spent, **{side: part * math.exp(-log_ways) for side, part in own.items()}}
        spent[among] = spent.get(among, 0.0) - sum(own.values()) * math.expm1(-log_ways)
        log_upper, log_lower = self.log_upper - log_ways, self.log_lower - log_ways
        return Budget(self.delta, log_upper, log_lower, spent, self.lower_split)

    def lower_shared(self, claims: int) -> "Budget":
        """One wrong lower bound makes a wrong `fail`, so those always share their delta."""
        log_lower = self.log_lower - math.log(claims)
        return self._replace(log_lower=log_lower, lower_split=self.lower_split * claims)
