"""All that --adaptive withholds. A run may let out one bit: whether it passed."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from pacbound import progress
from pacbound.claims.certify import certify, with_confidence
from pacbound.claims.claim import Claim
from pacbound.errors import FileError, PacboundError
from pacbound.metrics.metric import Interval, Observed
from pacbound.results.certificate import Certificate

_HIDDEN = "This check's own verdict is withheld: an adaptive gate shows one for all its checks."


def verdict_only(claim: Claim, prove: Callable[[Claim], Certificate]) -> Certificate:
    """The record is built from the claim, which has not seen the data, so no field can leak."""
    try:
        with progress.listening(lambda *_: None):
            passed = prove(claim._replace(brief=True)).verdict == "pass"
    except PacboundError as error:
        if isinstance(error, FileError) and not error.depends_on_rows:
            raise FileError(f"{error.without_data} (--adaptive withholds the details)") from None
        if not error.depends_on_rows:
            raise
        passed = False  # A refusal of the rows must look like any other miss.
    assert claim.limit is not None
    opening = with_confidence(claim.budget.delta) if passed else "It is not proved that"
    method, units = claim.inputs.get("method"), claim.units
    public = {"adaptive", "runs", "delta", "confidence", "two_sided", "lower_split", "method"}
    public |= {
        "max_risk",
        "min_accuracy",
        "min_score",
        "max_loss",
        "margin",
        "trust",
        "metric",
        "min",
        "max",
    }
    inputs = {name: value for name, value in claim.inputs.items() if name in public}
    blank = certify(claim._replace(inputs=inputs, column=None), Interval("", 0), Observed(0, 0))
    blank = replace(blank, bound=None, empirical_risk=None, samples=None, vacuous=None)
    return replace(
        replace(blank, estimate=None, at_least=None, at_most=None),
        method=method if isinstance(method, str) else None,
        verdict="pass" if passed else "inconclusive",
        statement=f"{opening} {claim.subject} is {claim.limit}.",
        range=(units.low, units.high) if "range" in claim.inputs else None,
    )


def without_verdicts(checks: Sequence[Certificate]) -> list[Certificate]:
    """The checks of an adaptive gate. A verdict for each would let out a bit for each."""
    return [replace(check, verdict=None, statement=_HIDDEN) for check in checks]
