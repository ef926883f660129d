"""The one verdict of a gate's checks."""

from collections.abc import Sequence

from pacbound.claims.certify import with_confidence
from pacbound.results.certificate import Certificate
from pacbound.results.record import Verdict, overall


def conclusion(checks: Sequence[Certificate], delta: float) -> tuple[Verdict, str]:
    """Return the gate's verdict and its statement. Advisory checks have no say in the verdict."""
    required = [check.verdict or "inconclusive" for check in checks if not check.advisory]
    verdict = overall(set(required)) or "inconclusive"
    kind = "required " if len(required) < len(checks) else ""
    if verdict == "pass":
        statement = f"{with_confidence(delta)} every {kind}check's limit is met."
    else:
        missed = len(required) - required.count("pass")
        statement = f"Not passed: {missed:,} of {len(required):,} {kind}checks."
    advisory_misses = sum(check.verdict != "pass" for check in checks if check.advisory)
    if advisory_misses:
        noun = "checks" if advisory_misses > 1 else "check"
        statement += f" {advisory_misses:,} advisory {noun} did not pass."
    return verdict, statement
