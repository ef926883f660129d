"""A certificate's figures as text, with the sign and in the units of its statement."""

import math

from pacbound.render.page import Mark
from pacbound.results.certificate import Certificate
from pacbound.results.record import Verdict
from pacbound.results.units import Units


def reason(record: Certificate) -> str:
    """Return the words for why the verdict is what it is."""
    if record.command == "threshold":
        if record.verdict == "pass":
            return "every limit is proved there."
        return "no threshold proves every limit."
    units = record.stated_units
    loss_limit = record.loss_limit()
    figures = record.figures()
    if loss_limit is None:
        return ""
    limit = units.show_limit(loss_limit)
    if figures is None:
        return "an adaptive run hides its counts and bounds."
    of_gain = " on the gain" if record.is_win else ""
    lower = figures.lower is not None and units.show_lower_bound(figures.lower, loss_limit)
    if record.verdict == "fail":
        return f"even the best case, {lower}, misses the limit {limit}{of_gain}."
    if math.isinf(figures.upper):
        return f"there is no bound to hold against the limit {limit}."
    bound = units.show_bound(figures.upper, loss_limit)
    if record.verdict == "pass":
        return f"the bound {bound}{of_gain} meets the limit {limit}."
    if not lower:
        return f"the bound {bound}{of_gain} misses the limit {limit}."
    ends = f"{bound} and {lower}" if units.higher_is_better else f"{lower} and {bound}"
    return f"the limit {limit}{of_gain} lies between the bounds {ends}."


def marks(record: Certificate, units: Units) -> dict[str, Mark]:
    """Return the observed figure, the bound and the limit in these units, where finite."""
    limit = record.loss_limit()
    figures = record.figures()
    found = []
    if figures and math.isfinite(observed := figures.observed):
        found.append(Mark("observed", units.convert(observed), units.show_observed(observed)))
    if figures and math.isfinite(upper := figures.upper):
        found.append(Mark("bound", units.convert(upper), units.show_bound(upper, limit)))
    if limit is not None:
        found.append(Mark("limit", units.convert(limit), units.show_limit(limit)))
    return {mark.role: mark for mark in found}


def worst_slice(record: Certificate) -> Certificate | None:
    """Return the slice whose bound is the record's own, if it has slices."""
    return max(record.slices or (), key=upper_loss, default=None)


def upper_loss(record: Certificate) -> float:
    """Return the bound as a loss, by which certificates of one kind can be ordered."""
    figures = record.figures()
    return figures.upper if figures else 0.0


def verdict_text(verdict: Verdict | None, is_advisory: bool = False) -> str:
    return (verdict or "") + (" (advisory)" if is_advisory else "")
