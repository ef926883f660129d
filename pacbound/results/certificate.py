"""The record of a bound."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from pacbound.results.record import Record, Verdict, record_class
from pacbound.results.units import Unit, Units


class FileRead(TypedDict):
    """One file that a bound rests on, and what became of its rows."""

    name: str
    format: str
    sha256: str | None
    columns: dict[str, str]
    rows_read: int
    rows_missing: int
    rows_filtered: int


@record_class
class Certificate(Record):
    """A bound with what it bounds, what it costs and what it assumes.

    docs/json.md describes every field. With `adaptive`, all that comes from the data is None.
    """

    name: str | None = None
    method: str | None
    quantity: str
    bound: float | None
    lower_bound: float | None
    empirical_risk: float | None
    samples: int | None
    errors: int | None
    delta: float
    delta_spent: Mapping[str, float]
    vacuous: bool | None
    limit: float | None
    verdict: Verdict | None
    statement: str
    assumptions: Sequence[str]
    notices: Sequence[str]
    inputs: Mapping[str, Any]
    unit: Unit
    other_methods: Mapping[str, float] | None = None

    # After a miss.
    advice: str | None = None
    allowed_errors: int | None = None
    samples_needed: int | None = None

    # Classes, posteriors and codes.
    log_hypotheses: float | None = None
    kl: float | None = None
    bits: int | None = None
    lambda_: float | None = None
    corrected_risk: float | None = None
    psi: float | None = None

    # Result files and comparisons.
    range: Sequence[float] | None = None
    score_lower_bound: float | None = None
    loss_bound: float | None = None
    worse: int | None = None
    better: int | None = None
    slices: "Sequence[Certificate] | None" = None
    sources: Sequence[FileRead] | None = None

    # Ensembles and trained networks.
    models: Sequence[str] | None = None
    weights: Sequence[float] | None = None
    tandem_risk: float | None = None
    log_evidence: float | None = None
    elbo: float | None = None
    variance_term: float | None = None
    cross_entropy: float | None = None
    test_risk: float | None = None
    recompute: str | None = None

    def answers(self) -> Sequence[object]:
        return [self.bound]

    @property
    def units(self) -> Units:
        """How this record's figures are shown to people."""
        return Units(self.unit, *(self.range or ()))
