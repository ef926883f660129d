"""Keeps account of delta, in logarithms because delta / |H| underflows."""

import math
from collections.abc import Mapping
from decimal import Decimal
from typing import NamedTuple

from pacbound.numerics.rounding import EXACT


class Budget(NamedTuple):
    """The total failure probability, and the part of it that is left for each bound."""

    delta: float
    #: The logarithms of the failure probabilities of the upper and of the lower bound.
    log_upper: float
    log_lower: float
    #: Sums to delta. "bound" is what the upper bound itself gets.
    spent: Mapping[str, float]
    #: The lower bound gets the upper bound's share divided by this.
    lower_split: int = 1

    @classmethod
    def of(cls, delta: float) -> "Budget":
        """Return the budget of a single claim, which has the whole of delta."""
        return cls(delta, math.log(delta), math.log(delta), {"bound": delta})

    @property
    def is_two_sided(self) -> bool:
        """Whether the lower bound has a share of delta of its own."""
        return "lower_bound" in self.spent

    def split(self, claims: int, among: str, simultaneous: bool = True) -> "Budget":
        """Return the budget of each of several claims, such as checks, rows or slices.

        Args:
            claims: How many there are.
            among: The entry of `spent` that the other claims' shares go to.
            simultaneous: Whether all must hold together. If not, each upper bound keeps the whole
                budget: a verdict that needs all of them to pass is wrong only if the worst claim's
                own bound is.
        """
        if not simultaneous:
            return self.lower_shared(claims)
        budget = self.shared(math.log(claims), among)
        # In decimals, so that a fifth of 0.05 is recorded as 0.01.
        share = float(EXACT.divide(Decimal(repr(self.spent["bound"])), claims))
        return budget._replace(spent={**budget.spent, "bound": share})

    def shared(self, log_ways: float, among: str) -> "Budget":
        """Return the budget of one of many claims that hold together, by a union bound.

        Args:
            log_ways: The logarithm of their number.
            among: The entry of `spent` that the other claims' shares go to.
        """
        if log_ways == 0:
            return self
        sides = [side for side in ("bound", "lower_bound") if side in self.spent]
        spent = dict(self.spent)
        for side in sides:
            spent[side] *= math.exp(-log_ways)
        given_away = sum(self.spent[side] for side in sides) * -math.expm1(-log_ways)
        spent[among] = spent.get(among, 0.0) + given_away
        log_upper = self.log_upper - log_ways
        log_lower = self.log_lower - log_ways
        return Budget(self.delta, log_upper, log_lower, spent, self.lower_split)

    def lower_shared(self, claims: int) -> "Budget":
        """Return the budget with only the lower bound's share divided among so many claims.

        One wrong lower bound makes a wrong `fail`, so lower bounds always share their delta.
        """
        log_lower = self.log_lower - math.log(claims)
        return self._replace(log_lower=log_lower, lower_split=self.lower_split * claims)
