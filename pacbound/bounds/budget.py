"""Keeps account of delta, in logarithms because delta / |H| underflows."""

import math
from collections.abc import Mapping
from typing import NamedTuple


class Budget(NamedTuple):
    """The total failure probability, and the part of it that is left for each bound."""

    delta: float
    log_upper: float
    log_lower: float
    #: Sums to delta. "bound" is what the upper bound itself gets.
    spent: Mapping[str, float]

    @classmethod
    def of(cls, delta: float) -> "Budget":
        return cls(delta, math.log(delta), math.log(delta), {"bound": delta})

    def shared(self, log_ways: float, among: str) -> "Budget":
        """A union bound: this claim is one of exp(log_ways) that hold together."""
        if log_ways == 0:
            return self
        own = {side: self.spent[side] for side in ("bound", "lower_bound") if side in self.spent}
        spent = {**self.spent, **{side: part * math.exp(-log_ways) for side, part in own.items()}}
        spent[among] = spent.get(among, 0.0) - sum(own.values()) * math.expm1(-log_ways)
        return Budget(self.delta, self.log_upper - log_ways, self.log_lower - log_ways, spent)

    def lower_shared(self, claims: int) -> "Budget":
        """One wrong lower bound makes a wrong `fail`, so those always share their delta."""
        return self._replace(log_lower=self.log_lower - math.log(claims))
