"""Certifies a metric in every slice. The claim passes only if the worst slice does."""

from collections.abc import Mapping
from dataclasses import replace

from pacbound import progress
from pacbound.bounds.budget import Budget
from pacbound.claims.certify import certify, certify_metric
from pacbound.claims.claim import Claim
from pacbound.errors import quoted
from pacbound.examples import Slice
from pacbound.metrics.metric import Evidence, Interval, Metric, Observed
from pacbound.metrics.summary import Summary
from pacbound.readers.cells import natural_order
from pacbound.results.certificate import Certificate


def certify_slices(
    claim: Claim,
    metric: Metric[Evidence],
    summary: Summary[Evidence],
    names: Mapping[Slice, str],
    budget: Budget,
) -> Certificate:
    """`names` gives each slice's name as the file spells it, and `budget` is that of each."""
    one = claim._replace(budget=budget, quantity=f"{claim.quantity}, in one slice", brief=True)
    intervals, records = {}, []
    for key in sorted(summary.slices, key=lambda key: list(map(natural_order, key))):
        intervals[key] = metric.bound(summary.slices[key], budget)
        # A slice may have seen fewer classes or groups than the whole.
        scopes = metric.scope(summary.whole), metric.scope(summary.slices[key])
        own = one._replace(subject=one.subject.replace(*scopes))
        record = certify(own, intervals[key], metric.observed(summary.slices[key]))
        records.append(replace(record, name=names[key]))
        progress.report("Bounding slices", len(records), len(summary.slices))
    key = max(intervals, key=lambda key: intervals[key].upper)
    worst = certify_metric(one._replace(brief=claim.brief), metric, summary.slices[key])
    # Any slice may be the one that is proved to fail, not only that with the largest upper bound.
    lower = max((one.lower for one in intervals.values() if one.lower is not None), default=None)
    methods = {interval.method for interval in intervals.values()}
    method = "gaffke" if "gaffke" in methods else intervals[key].method
    whole = metric.observed(summary.whole)
    is_counted = all(record.errors is not None for record in records)
    observed = Observed(whole.risk, whole.samples, whole.errors if is_counted else None)
    subject = f"{claim.subject} in the worst slice"
    notices = [f"The slice {quoted(names[key])}: {notice}" for notice in worst.notices]
    scope = metric.scope(summary.whole)
    if fewer := [names[key] for key, one in summary.slices.items() if metric.scope(one) != scope]:
        subject = subject.replace(scope, metric.scope(None))
        lacking = f"{len(fewer):,} slice(s), such as {quoted(min(fewer))}, lack a class or group"
        notices.append(f"{lacking}, and their bounds cover only the others.")
    quantity = f"{claim.quantity}, in the worst slice"
    claim = claim._replace(budget=budget, subject=subject, quantity=quantity)
    record = certify(claim, Interval(method, intervals[key].upper, lower), observed)
    advice = worst.advice and f"The worst slice is {quoted(names[key])}. {worst.advice}"
    record = replace(record, slices=records, other_methods=worst.other_methods)
    return replace(record, advice=advice, notices=notices)
