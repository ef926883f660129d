"""From the tallied rows of any metric to a proof, for all of them or for the worst slice."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from pacbound.checks.row_scope import RowScope
from pacbound.checks.worst_case import TalliedRows
from pacbound.claims.certify import certify_metric
from pacbound.claims.claim import Claim
from pacbound.claims.proof import Proof
from pacbound.claims.slices import certify_slices
from pacbound.errors import FileError
from pacbound.metrics.metric import Evidence, Metric
from pacbound.metrics.summary import Summary
from pacbound.results.account import Account
from pacbound.results.certificate import Certificate
from pacbound.rows.commonest import LabelCounter
from pacbound.rows.reading import Reading

_WHOLE_DELTA = (
    "Each slice's bound has the whole delta. The largest, and so a pass, is valid; the bounds do "
    "not all hold together."
)


def prove_tallied(
    claim: Claim,
    metric: Metric[Evidence],
    scope: RowScope,
    reading: Reading,
    summary: Summary[Evidence],
    account: Account,
    labels: LabelCounter | None = None,
) -> Proof[Certificate]:
    """Return the proof of the claim. With `labels`, a pass that any model would get is noted."""
    slices = len(summary.slices)
    budget = claim.budget.split(slices or 1, "other_slices", scope.is_simultaneous)
    if slices:
        record = certify_slices(claim, metric, summary, reading.first.names.of_slices, budget)
    else:
        record = certify_metric(claim, metric, summary.whole)

    def passes(evidence: Evidence) -> bool:
        return claim.verdict(metric.bound(evidence, budget)) == "pass"

    notices = list(record.notices)
    is_noted = labels and record.verdict == "pass" and not (claim.brief or scope.has_clusters)
    if labels and is_noted and _commonest_label_passes(labels, metric, passes):
        notices.append("Always predicting the commonest label would pass this limit too.")
    if not scope.is_simultaneous:
        notices.append(_WHOLE_DELTA)
    record = replace(record, notices=[*notices, *summary.notices])
    return Proof(record, account, TalliedRows(reading, summary, passes).holds_despite)


def _commonest_label_passes(
    labels: LabelCounter, metric: Metric[Evidence], passes: Callable[[Evidence], bool]
) -> bool:
    with suppress(FileError):  # Such a model may not even have the metric, as with precision.
        summary = Summary(metric.tally, "").of(labels.always_the_commonest())
        return all(map(passes, summary.deciding_evidence()))
    return False
