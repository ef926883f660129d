"""What went into a bound: its examples, inputs, files, method and shares of delta."""

from collections.abc import Sequence

from pacbound.numerics.rounding import show, show_up
from pacbound.render.page import Grid, input_rows
from pacbound.render.pages.figures import marks
from pacbound.results.certificate import Certificate
from pacbound.results.sources import FileRead

_TEXTBOOK = {"hoeffding", "mcallester"}
# A way of training is no theorem.
_THEOREMS = {"gaussian": "seeger", "compression": "binomial"}
_SHOWN_ELSEWHERE = {
    *("samples", "errors", "correct", "risk", "delta", "confidence", "kl", "bits", "lambda"),
    *("max_risk", "min_accuracy", "min_score", "max_loss", "margin", "worse", "better", "psi"),
    *("file", "baseline", "label_file", "prediction_file", "label", "prediction", "score", "loss"),
    *("log_hypotheses", "min", "max", "files", "metric", "data"),
    *("tp", "fp", "fn", "tn", "baseline_samples", "baseline_errors", "baseline_correct"),
    *("min_recall", "min_precision", "max_false_positive_rate"),
}
_FIGURES = {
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
_RATES = {
    "gibbs_risk": "one member wrong",
    "tandem_risk": "both of a pair wrong",
    "test_risk": "error on the test set",
}
_WITHOUT_ROWS = ("certificate", "safetensors", "npz", "npy", "index")
# A class of models takes nearly all of delta, which the size of the class already says.
_USES_OF_A_CLASS = {"other_hypotheses", "other_codes"}


def basis(record: Certificate) -> str | None:
    """Return the sentence on how many examples the claim rests on, and what was seen in them."""
    if record.samples is None:
        return None
    words = f"Based on {counted(record.samples, _what_is_counted(record))}"
    if record.graded is not None:
        words += f", {record.graded:,} with a trusted grade"
    if record.slices:
        words += f" in {counted(len(record.slices), 'slices')}"
    observed = marks(record, record.stated_units).get("observed")
    seen = [f"{_observed_name(record)} {observed.text}"] if observed else []
    if "tp" in record.inputs:
        cells = [name for name in ("tp", "fp", "fn", "tn") if name in record.inputs]
        seen += [f"{name.upper()} {record.inputs[name]:,}" for name in cells]
    elif record.errors is not None and record.unit == "rate":
        mistakes = "disagreements" if "unlabelled" in record.inputs else "errors"
        seen.append(counted(record.errors, mistakes))
    if record.worse is not None and record.better is not None:
        seen.append(f"better on {record.better:,}, worse on {record.worse:,}")
    return f"{words}: {', '.join(seen)}." if seen else f"{words}."


def counted(number: int, plural: str) -> str:
    return f"{number:,} {plural.removesuffix('s') if number == 1 else plural}"


def detail_grids(record: Certificate) -> list[Grid]:
    sources = {str(source): source for source in record.sources or ()}
    grids = [
        _inputs(record),
        *map(_source, sources.values()),
        _methods(record),
        _delta_spent(record),
    ]
    return [grid for grid in grids if grid]


def digest_grids(sources: Sequence[FileRead]) -> list[Grid]:
    """Return the one table of the files that several bounds rest on, if there are any."""
    files = {(f"{source['name']} {source['sha256'] or ''}",): None for source in sources}
    return [Grid("Files and their SHA-256", list(files))] if files else []


def _what_is_counted(record: Certificate) -> str:
    if "cluster" in record.inputs and record.counted not in ("tasks", "documents"):
        return "clusters"
    return record.counted or "examples"


def _observed_name(record: Certificate) -> str:
    return "observed gain" if record.is_win else "observed"


def _inputs(record: Certificate) -> Grid:
    rows = []
    if record.corrected_risk is not None:
        is_rate = record.unit != "nats"
        rows.append(("after Monte Carlo", show_up(record.corrected_risk, percent=is_rate)))
    for name, label in (_FIGURES | _RATES).items():
        is_typed_otherwise = name == "log_hypotheses" and "hypotheses" in record.inputs
        if (value := getattr(record, name)) is not None and not is_typed_otherwise:
            text = show(value, name in _RATES, digits=4 if name in _RATES else 6)
            rows.append((label, f"{value:,}" if isinstance(value, int) else text))
    roles = {role for source in record.sources or () for role in source["columns"]}
    short = [*rows, *input_rows(record.inputs, _SHOWN_ELSEWHERE | roles)]
    rows += input_rows(record.inputs, _SHOWN_ELSEWHERE)
    return Grid("Inputs", [*rows, ("delta", show(record.delta, digits=6))], in_short=short)


def _source(source: FileRead) -> Grid:
    name = f"{source['name']} ({source['format']})"
    roles = ", ".join(f"{role} = {column}" for role, column in source["columns"].items())
    counts = (
        f"{source['rows_read']:,} read, {source['rows_missing']:,} missing, "
        f"{source['rows_filtered']:,} filtered out"
    )
    digests = [("SHA-256", digest) for digest in (source["sha256"] or "").split()]
    rows = [("name", name)]
    short = [("file", f"{source['name']}: {roles}" if roles else name)]
    if roles:
        rows.append(("columns", roles))
    if source["rows_read"] or source["format"] not in _WITHOUT_ROWS:
        rows.append(("rows", counts))
    if source["rows_missing"] or source["rows_filtered"]:
        short.append(("rows", counts))
    return Grid("File", [*rows, *digests], in_short=[*short, *digests])


def _methods(record: Certificate) -> Grid | None:
    if not record.other_methods or record.bound is None or record.method is None:
        return None
    units = record.stated_units
    rows = []
    for method, bound in {record.method: record.bound, **record.other_methods}.items():
        notes = []
        if method == record.method:
            notes.append("used")
        if method in _TEXTBOOK:
            notes.append("textbook")
        if bound >= 1 and record.unit not in ("nats", "number"):
            notes.append("vacuous")
        figure = units.show_bound(bound, record.limit)
        rows.append((_THEOREMS.get(method, method), figure, ", ".join(notes)))
    used, *others = rows
    compared = [
        f"{name} {figure} ({notes})" if notes else f"{name} {figure}"
        for name, figure, notes in others
    ]
    short = [("method", f"{used[0]}; others give {', '.join(compared)}")]
    return Grid("Compared with other methods", rows, ("method", units.side, ""), in_short=short)


def _delta_spent(record: Certificate) -> Grid | None:
    left_out = _USES_OF_A_CLASS & record.delta_spent.keys()
    if left_out:
        left_out.add("bound")
    rows = [
        (use.replace("_", " "), show(share) if share > 1e-300 else "under 1e-300")
        for use, share in record.delta_spent.items()
        if use not in left_out
    ]
    if len(record.delta_spent) == 1 or not rows:
        return None
    shares = ", ".join(f"{use} {share}" for use, share in rows)
    short = [("delta", f"{show(record.delta, digits=6)}, spent on: {shares}")]
    return Grid("Delta spent on", rows, in_short=short)
