"""The page of a bound."""

from functools import partial

from pacbound.bounds.compression import TAG_BITS
from pacbound.numerics.rounding import show, show_down, show_up
from pacbound.render.page import Grid, Page
from pacbound.render.pages.details import basis, detail_grids
from pacbound.render.pages.figures import marks, reason
from pacbound.results.certificate import Certificate

_HEAVIEST_SHOWN, _GROUPS_SHOWN = 10, 50


def certificate_page(record: Certificate) -> Page:
    grids = [
        _slices(record),
        _groups(record),
        _at_threshold(record),
        _each_alone(record),
        _weights(record),
        _costliest_tensors(record),
        *detail_grids(record),
        _recompute(record.recompute) if record.recompute else None,
    ]
    found = marks(record, record.stated_units)
    # With a baseline's certificate, the observed disagreement is not on the scale of the bound.
    is_one = not (record.slices or record.sweep or "baseline_certificate" in record.inputs)
    return Page(
        record.statement,
        [grid for grid in grids if grid],
        record.notices,
        [*_what_is_bounded(record), *record.assumptions],
        record.verdict,
        reason(record),
        _advice(record),
        list(found.values()) if {"observed", "bound"} <= found.keys() and is_one else (),
        basis(record),
    )


def _what_is_bounded(record: Certificate) -> list[str]:
    """Return the quantity in full, except where the statement can leave nothing of it out."""
    is_of_counts = record.command in ("validate", "compare") and "samples" in record.inputs
    return [] if is_of_counts else [f"What is bounded: the {record.quantity}."]


def _advice(record: Certificate) -> str | None:
    if record.threshold is None:
        return record.advice
    from pacbound.render.pages.thresholds import unproved_recall

    return unproved_recall(record)


def _slices(record: Certificate) -> Grid | None:
    if not record.slices:
        return None
    from pacbound.render.pages.bound_tables import slices_grid

    return slices_grid("Slices", record, record.slices)


def _groups(record: Certificate) -> Grid | None:
    if not record.groups:
        return None
    percent = record.unit == "rate"
    groups = record.groups[:_GROUPS_SHOWN]
    rows = [(one["name"], f"{one['samples']:,}", show(one["estimate"], percent)) for one in groups]
    if more := len(record.groups) - len(groups):
        rows.append((f"({more:,} more)", "", ""))
    return Grid("Groups", rows, ("group", record.counted or "examples", "observed"))


def _at_threshold(record: Certificate) -> Grid | None:
    if record.threshold is None:
        return None
    from pacbound.render.pages.bound_tables import figure_cells
    from pacbound.render.pages.thresholds import rates_at_threshold

    rows = []
    for rate in rates_at_threshold(record):
        observed, proved, _ = figure_cells(rate.marks, rate.units, with_side=True)
        rows.append((rate.name, observed, proved or "not proved"))
    return Grid("At the threshold", rows, ("rate", "observed", "proved"))


def _each_alone(record: Certificate) -> Grid | None:
    if record.bound is None or record.judge_alone is None or record.trusted_alone is None:
        return None
    units = record.units
    outward = partial(show_down if units.higher_is_better else show_up, percent=units.percent)
    rows = [
        ("trusted grades and judge", units.show_bound(record.bound, record.limit), "used"),
        (f"the {record.graded:,} trusted grades alone", outward(record.trusted_alone), ""),
        ("the judge alone", outward(record.judge_alone), "no proof: it may be biased"),
    ]
    if record.best_judge_weight is not None:
        weight = f"--judge-weight {record.best_judge_weight:.2f}"
        rows.append(("best for the next test set", "", weight))
    return Grid("What each would say", rows, ("source", units.side, ""))


def _weights(record: Certificate) -> Grid | None:
    if not record.weights or not record.models:
        return None
    if record.inputs.get("posterior") == "uniform":
        rows = [(f"each of the {len(record.models):,}", f"{record.weights[0]:.2%}")]
        return Grid("Posterior", rows, ("model", "weight"))
    ranked = sorted(zip(record.weights, record.models, strict=True), key=lambda pair: -pair[0])
    shown = [pair for pair in ranked[:_HEAVIEST_SHOWN] if pair[0] >= 5e-5]
    rows = [(name, f"{weight:.2%}") for weight, name in shown]
    if rest := ranked[len(shown) :]:
        rows.append((f"({len(rest):,} more)", f"{sum(weight for weight, _ in rest):.2%}"))
    return Grid("Posterior", rows, ("model", "weight"))


def _costliest_tensors(record: Certificate) -> Grid | None:
    if not record.tensors:
        return None
    total = sum(record.tensors.values())
    ranked = sorted(record.tensors.items(), key=lambda pair: -pair[1])
    shown = [(name, bits) for name, bits in ranked[:_HEAVIEST_SHOWN] if bits > TAG_BITS]
    if rest := ranked[len(shown) :]:
        shown.append((f"({len(rest):,} more)", sum(bits for _, bits in rest)))
    rows = [(name, f"{bits:,}", f"{bits / total:.1%}") for name, bits in shown]
    return Grid("Costliest tensors", rows, ("tensor", "bits", "share"))


def _recompute(command: str) -> Grid:
    """Return the command line, folded so that it can still be pasted."""
    first, *flags = command.split(" --")
    lines = [first]
    for flag in flags:
        if len(lines[-1]) + len(flag) > 72:
            lines[-1] += " \\"
            lines.append(" ")
        lines[-1] += f" --{flag}"
    return Grid("To recompute, in the model's folder", [(line,) for line in lines])
