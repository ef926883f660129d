"""A bound in the units that its reader thinks in."""

from typing import Literal, NamedTuple

from pacbound.numerics.rounding import round_down, round_up, show, show_down, show_exact, show_up

#: "score" and "loss" mark a bound on a column that was scaled to [0, 1].
Unit = Literal["rate", "number", "nats", "score", "loss"]


class Units(NamedTuple):
    """Converts and words the figures of one certificate."""

    unit: Unit
    low: float = 0.0
    high: float = 1.0

    @property
    def percent(self) -> bool:
        return self.unit == "rate"

    @property
    def side(self) -> str:
        """The words for a bound: a small loss is a large score."""
        return "at least" if self.unit == "score" else "at most"

    @property
    def other_side(self) -> str:
        return "at most" if self.unit == "score" else "at least"

    def convert(self, figure: float) -> float:
        """A figure in the column's own units."""
        if self.unit == "score":
            return self.high - figure * (self.high - self.low)
        return self.low + figure * (self.high - self.low) if self.unit == "loss" else figure

    def convert_bound(self, bound: float) -> float:
        """An upper bound on the scaled loss in the column's units, rounded outward."""
        reach = round_up(bound * (round_up(self.high) - round_down(self.low)))
        if self.unit == "score":
            return max(self.low, round_down(round_down(self.high) - reach))
        if self.unit == "loss":
            return min(self.high, round_up(round_up(self.low) + reach))
        return bound

    def show_bound(self, bound: float, limit: float | None = None) -> str:
        outward = show_down if self.unit == "score" else show_up
        return outward(self.convert_bound(bound), self.percent, self._typed(limit))

    def show_lower_bound(self, bound: float, limit: float | None = None) -> str:
        outward = show_up if self.unit == "score" else show_down
        return outward(self.convert(bound), self.percent, self._typed(limit))

    def show_observed(self, figure: float) -> str:
        return show(self.convert(figure), self.percent)

    def show_limit(self, limit: float) -> str:
        return show_exact(self._typed(limit) or 0.0, self.percent)

    def _typed(self, limit: float | None) -> float | None:
        """The limit as it was typed: converting it back leaves noise in the last digits."""
        if limit is None or self.unit not in ("score", "loss"):
            return limit
        largest = f"{max(abs(self.low), abs(self.high)):e}"
        return round(self.convert(limit), 13 - int(largest.partition("e")[2]))


RATE = Units("rate")
