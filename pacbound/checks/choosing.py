"""What a claim must say of a model that was chosen on its own examples."""

from collections.abc import Sequence
from typing import NamedTuple

from pacbound.bounds.budget import Budget
from pacbound.bounds.compression import Code
from pacbound.claims.claim import AFRESH, Claim


class Choosing(NamedTuple):
    """How the model was chosen."""

    #: What the claim calls the model.
    model: str
    assumptions: Sequence[str]
    #: What is left when the choice has been paid for.
    budget: Budget
    code: Code | None = None

    def applied_to(self, claim: Claim) -> Claim:
        """Return the claim with the advice that fits it. It has no sequential bound."""
        return claim._replace(how_to_add=AFRESH, code=self.code)
