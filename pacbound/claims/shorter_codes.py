"""After a miss, finds the length of code with which the same results would pass."""

from pacbound.bounds.compression import Code
from pacbound.claims.claim import Claim
from pacbound.metrics.metric import Evidence, Metric
from pacbound.numerics.search import last_true


def advice_on_length(claim: Claim, code: Code, metric: Metric[Evidence], evidence: Evidence) -> str:
    """Return the sentence. The claim's budget has paid for `code`."""
    before_paying = claim.budget.log_upper + code.cost

    def passes(bits: int) -> bool:
        log_delta = before_paying - code._replace(bits=bits).cost
        budget = claim.budget._replace(log_upper=log_delta, log_lower=log_delta)
        return claim.verdict(metric.bound(evidence, budget)) == "pass"

    most = 1 + last_true(lambda less: passes(less + 1), code.bits - 1)
    if not most:
        return "With these results no code is short enough."
    return f"With these results a code of at most {most:,} bit{'s' * (most > 1)} would pass."
