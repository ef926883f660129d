"""After a miss, finds the length of code with which the same results would pass."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from pacbound.bounds.compression import Code
from pacbound.claims.claim import Claim
from pacbound.metrics.metric import Evidence, Metric
from pacbound.numerics.search import last_true
from pacbound.results.certificate import Certificate


def with_advice_on_length(
    record: Certificate, claim: Claim, metric: Metric[Evidence], parts: Iterable[Evidence]
) -> Certificate:
    """Return the record with that advice, if it missed a limit and its claim paid for a code.

    Each of the `parts`, such as slices, must pass. A shorter code may make another the worst.
    """
    if not (record.advice and claim.code):
        return record
    most = claim.code.bits - 1
    for evidence in parts:
        passes_above = partial(_passes_above, claim, claim.code, metric, evidence)
        if most and not passes_above(most - 1):
            most = 1 + last_true(passes_above, most - 1)
    length = f"a code of at most {most:,} bit{'s' * (most > 1)} would pass"
    advice = f"With these results {length if most else 'no code is short enough'}."
    return replace(record, advice=f"{record.advice} {advice}")


def _passes_above(
    claim: Claim, paid: Code, metric: Metric[Evidence], evidence: Evidence, bits: int
) -> bool:
    """Return whether a code of one bit more than `bits` would pass in the place of `paid`."""
    log_delta = claim.budget.log_upper + paid.cost - paid._replace(bits=bits + 1).cost
    budget = claim.budget._replace(log_upper=log_delta, log_lower=log_delta)
    return claim.verdict(metric.bound(evidence, budget)) == "pass"
