"""The mean over a population whose groups were sampled one by one, and whose shares are known."""

from collections.abc import Mapping
from decimal import Decimal

from pacbound.errors import quoted
from pacbound.messages import Message, Setting
from pacbound.metrics.groups import SERIES, Groups, Macro
from pacbound.metrics.mean import Mean
from pacbound.metrics.metric import LackingError
from pacbound.numerics.rounding import show_exact

_SHARES = Setting("shares")


class Stratified(Macro):
    def __init__(
        self, mean: Mean, column: str, method: str | None, shares: Mapping[str, Decimal]
    ) -> None:
        """`shares` are by the name under which the rows of each group are tallied."""
        super().__init__(mean, column, method or SERIES)
        self._shares = dict(sorted(shares.items()))

    def shares_of(self, groups: int) -> list[float]:
        total = sum(self._shares.values())
        return [float(share / total) for share in self._shares.values()]

    def scope(self, evidence: Groups | None) -> str:
        return f"over the {len(self._shares):,} groups of {self.column} in their given shares"

    def assumptions(self) -> list[str]:
        shares = ", ".join(
            f"{name} {show_exact(float(share), percent=True)}"
            for name, share in self._shares.items()
        )
        return [
            *super().assumptions(),
            f"Among the population's {self.rows}, the groups' shares are {shares}.",
        ]

    def check_groups(self, names: set[str]) -> None:
        if absent := self._shares.keys() - names:
            fix = Message("check its spelling in ", _SHARES, ", or add rows of it")
            raise LackingError(f"no group {quoted(min(absent))}", fix)
        if unnamed := names - self._shares.keys():
            fix = Message("give its share in ", _SHARES)
            raise LackingError(f"a further group, {quoted(min(unnamed))}", fix)
        super().check_groups(names)
