"""The page of a bound."""

import math
from collections.abc import Sequence
from functools import partial

from pacbound.numerics.rounding import show, show_down, show_up
from pacbound.render.page import Grid, Mark, Page, input_rows
from pacbound.results.certificate import Certificate
from pacbound.results.sources import FileRead

_TEXTBOOK = {"hoeffding", "mcallester"}
# A way of training is no theorem.
_THEOREMS = {"gaussian": "seeger", "compression": "binomial"}
_SHOWN_ELSEWHERE = {
    *("samples", "errors", "correct", "risk", "delta", "confidence", "kl", "bits", "lambda"),
    *("max_risk", "min_accuracy", "min_score", "max_loss", "margin", "worse", "better", "psi"),
    *("file", "baseline", "label_file", "prediction_file", "label", "prediction", "score", "loss"),
    *("log_hypotheses", "min", "max", "files"),
    *("min_recall", "min_precision", "max_false_positive_rate"),
}
_FIGURES = {
    "worse": "new model worse on",
    "better": "new model better on",
    "log_hypotheses": "ln of class size",
    "bits": "code length, bits",
    "kl": "KL, nats",
    "lambda_": "lambda",
    "psi": "psi",
    "log_evidence": "log evidence",
    "elbo": "ELBO",
    "variance_term": "variance term",
    "cross_entropy": "cross-entropy",
}
_RATES = {"tandem_risk": "both of a pair wrong", "test_risk": "error on the test set"}
_HEAVIEST_SHOWN, _GROUPS_SHOWN = 10, 50


def certificate_page(record: Certificate) -> Page:
    grids = [
        Grid("Slices", *bound_rows(record.slices, "slice")) if record.slices else None,
        _groups(record),
        _at_threshold(record),
        _each_alone(record),
        Grid("Inputs", _inputs(record)),
        *{str(source): _source(source) for source in record.sources or ()}.values(),
        _weights(record),
        _methods(record),
        _delta_spent(record),
        _recompute(record.recompute) if record.recompute else None,
    ]
    found = marks(record)
    # With a baseline's certificate, the observed disagreement is not on the scale of the bound.
    is_one = not (record.slices or record.sweep or "baseline_certificate" in record.inputs)
    return Page(
        record.statement,
        [grid for grid in grids if grid],
        record.notices,
        [f"What is bounded: the {record.quantity}.", *record.assumptions],
        record.verdict,
        reason(record),
        record.advice,
        list(found.values()) if {"observed", "bound"} <= found.keys() and is_one else (),
    )


def reason(record: Certificate) -> str:
    """Return the words for why the verdict is what it is."""
    if record.command == "threshold":
        if record.verdict == "pass":
            return "every limit is proved there."
        return "no threshold proves every limit."
    units = record.units
    loss_limit = record.loss_limit()
    figures = record.figures()
    if loss_limit is None:
        return ""
    limit = units.show_limit(loss_limit)
    if figures is None:
        return "an adaptive run hides its counts and bounds."
    lower = figures.lower is not None and units.show_lower_bound(figures.lower, loss_limit)
    if record.verdict == "fail":
        return f"even the best case, {lower}, misses the limit {limit}."
    if math.isinf(figures.upper):
        return f"there is no bound to hold against the limit {limit}."
    bound = units.show_bound(figures.upper, loss_limit)
    if record.verdict == "pass":
        return f"the bound {bound} meets the limit {limit}."
    if not lower:
        return f"the bound {bound} misses the limit {limit}."
    ends = f"{bound} and {lower}" if units.higher_is_better else f"{lower} and {bound}"
    return f"the limit {limit} lies between the bounds {ends}."


def marks(record: Certificate) -> dict[str, Mark]:
    """Return the observed figure, the bound and the limit in the reader's units, where finite."""
    units = record.units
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


def bound_rows(records: Sequence[Certificate], title: str) -> tuple[list[list[str]], list[str]]:
    """Return the rows and header for named bounds, without the columns that none of them has."""
    # A rate such as recall is about only some of the examples.
    are_all = all(record.counted in (None, "examples", "tasks") for record in records)
    header = [
        title,
        "examples" if are_all else "rows used",
        "observed",
        "bound",
        "limit",
        "verdict",
    ]
    is_mixed = any(record.units.higher_is_better for record in records)
    rows = [[record.name or "(empty)", *bound_cells(record, is_mixed)] for record in records]
    used = [i for i in range(len(header)) if any(row[i] for row in rows)]
    return [[row[i] for i in used] for row in rows], [header[i] for i in used]


def bound_cells(record: Certificate, with_side: bool = False) -> list[str]:
    """Return the cells for the examples, the observed figure, the bound, limit and verdict."""
    text = {role: mark.text for role, mark in marks(record).items()}
    if "bound" in text and (with_side or record.units.higher_is_better):
        text["bound"] = f"{record.units.side} {text['bound']}"
    if record.threshold is not None:
        text["bound"] = f"threshold {record.threshold!r}"
    figures = (text.get(role, "") for role in ("observed", "bound", "limit"))
    return [f"{record.samples:,}" if record.samples else "", *figures, verdict_text(record)]


def verdict_text(record: Certificate) -> str:
    return (record.verdict or "") + (" (advisory)" if record.advisory else "")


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
    rates = {
        "recall": record.recall,
        "precision": record.precision,
        "false-positive rate": record.false_positive_rate,
    }
    rows = [(name, show(rate, percent=True)) for name, rate in rates.items() if rate is not None]
    return Grid("Observed at the threshold", rows) if rows else None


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
    return Grid("What each would say", rows, ("source", units.side, ""))


def _inputs(record: Certificate) -> list[tuple[str, str]]:
    rows = [] if record.samples is None else [(record.counted or "examples", f"{record.samples:,}")]
    if observed := marks(record).get("observed"):
        is_plain = record.metric in ("error", "mean", "loss", "log-loss") and not record.groups
        if record.errors is not None and record.unit == "rate":
            share = f" ({observed.text})" if is_plain else ""
            counted = "disagreements" if "unlabelled" in record.inputs else "errors"
            rows.append((counted, f"{record.errors:,}{share}"))
        if not (is_plain and record.errors is not None and record.unit == "rate"):
            rows.append(("observed mean" if is_plain else "observed", observed.text))
    if record.corrected_risk is not None:
        rows.append(("after Monte Carlo", show_up(record.corrected_risk, percent=True)))
    for name, label in (_FIGURES | _RATES).items():
        if (value := getattr(record, name)) is not None:
            text = show(value, name in _RATES, digits=4 if name in _RATES else 6)
            rows.append((label, f"{value:,}" if isinstance(value, int) else text))
    rows += input_rows(record.inputs, _SHOWN_ELSEWHERE)
    return [*rows, ("delta", show(record.delta, digits=6))]


def _source(source: FileRead) -> Grid:
    rows = [("name", f"{source['name']} ({source['format']})")]
    if source["columns"]:
        roles = [f"{role} = {name}" for role, name in source["columns"].items()]
        rows.append(("columns", ", ".join(roles)))
    if source["format"] != "certificate":
        counts = (
            f"{source['rows_read']:,} read, {source['rows_missing']:,} missing, "
            f"{source['rows_filtered']:,} filtered out"
        )
        rows.append(("rows", counts))
    rows += [("SHA-256", digest) for digest in (source["sha256"] or "").split()]
    return Grid("File", rows)


def _weights(record: Certificate) -> Grid | None:
    if not record.weights or not record.models:
        return None
    ranked = sorted(zip(record.weights, record.models, strict=True), key=lambda pair: -pair[0])
    shown = [pair for pair in ranked[:_HEAVIEST_SHOWN] if pair[0] >= 5e-5]
    rows = [(name, f"{weight:.2%}") for weight, name in shown]
    if rest := ranked[len(shown) :]:
        rows.append((f"({len(rest):,} more)", f"{sum(weight for weight, _ in rest):.2%}"))
    return Grid("Posterior", rows, ("model", "weight"))


def _methods(record: Certificate) -> Grid | None:
    if not record.other_methods or record.bound is None or record.method is None:
        return None
    rows = []
    for method, bound in {record.method: record.bound, **record.other_methods}.items():
        notes = []
        if method == record.method:
            notes.append("used")
        if method in _TEXTBOOK:
            notes.append("textbook")
        if bound >= 1 and record.unit not in ("nats", "number"):
            notes.append("vacuous")
        rows.append(
            (
                _THEOREMS.get(method, method),
                record.units.show_bound(bound, record.limit),
                ", ".join(notes),
            )
        )
    return Grid("Compared with other methods", rows, ("method", record.units.side, ""))


def _delta_spent(record: Certificate) -> Grid | None:
    if len(record.delta_spent) == 1:
        return None
    rows = [
        (use.replace("_", " "), show(share) if share > 1e-300 else "under 1e-300")
        for use, share in record.delta_spent.items()
    ]
    return Grid("Delta spent on", rows)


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
