"""The pages of records that are not one bound."""

from collections.abc import Sequence
from functools import singledispatch

from pacbound.numerics.rounding import show, show_down, show_up
from pacbound.options.spelling import keyword
from pacbound.render.page import Grid, Page, input_rows
from pacbound.render.pages.certificate import bound_cells, bound_rows, reason
from pacbound.render.spreadsheet import BATCH_ANSWERS, prediction_rows
from pacbound.results.audit import Setup, Verification
from pacbound.results.certificate import Certificate
from pacbound.results.fits import Divergence, Predictions, RegressionFit
from pacbound.results.plan import Plan
from pacbound.results.ranking import Ranking
from pacbound.results.record import Record
from pacbound.results.reports import BatchReport, ErrorReport, GateReport
from pacbound.results.sources import FileRead

_VERDICT_REASONS = {
    "pass": "every bound meets its limit.",
    "fail": "at least one limit is proved to be missed.",
    "inconclusive": "at least one limit is not proved to be met.",
}


@singledispatch
def page_of(record: Record) -> Page:
    raise NotImplementedError(f"no page for {type(record).__name__}")


@page_of.register
def _error(report: ErrorReport) -> Page:
    return Page(report.statement, (), (), ())


@page_of.register
def _setup(setup: Setup) -> Page:
    return Page(setup.statement, (), setup.notices, ())


@page_of.register
def _verification(record: Verification) -> Page:
    rows = [
        (": ".join(filter(None, [one["part"], one["what"]])), one["outcome"], one["detail"])
        for one in record.findings
    ]
    grid = Grid("What was checked", rows, ("what", "outcome", ""))
    return Page(record.statement, [grid], record.notices, ())


@page_of.register
def _plan(plan: Plan) -> Page:
    answer = [("examples", f"{plan.samples:,}")]
    if plan.allowed_errors is not None:
        answer.append(("errors allowed", f"{plan.allowed_errors:,}"))
    if plan.power is not None:
        chance = show_down(plan.power, percent=True)
        answer.append(
            ("chance of passing", chance if plan.first_samples else f"about {plan.power:.0%}")
        )
    if plan.first_samples:
        answer.append(("first reached at", f"{plan.first_samples:,}"))
    inputs = [*input_rows(plan.inputs, {"delta", "confidence"}), ("delta", show(plan.delta))]
    grids = [Grid("Plan", [*answer, ("method", plan.method)]), Grid("Inputs", inputs)]
    if plan.other_methods:
        rows = [(method, f"{samples:,}") for method, samples in plan.other_methods.items()]
        grids.append(Grid("Other methods", rows, ("method", "examples")))
    return Page(plan.statement, grids, plan.notices, plan.assumptions)


@page_of.register
def _gate(report: GateReport) -> Page:
    grids = [Grid("Checks", *bound_rows(report.checks, "check"))]
    claims = [
        (check.name or "", " ".join(findings(check))) for check in report.checks if check.verdict
    ]
    if claims:
        grids.append(Grid("Claims", claims))
    for check in report.checks:
        if missed := [part for part in check.slices or () if part.verdict != "pass"]:
            grids.append(Grid(f"Slices not passed in {check.name}", *bound_rows(missed, "slice")))
    grids += _digests([source for check in report.checks for source in check.sources or ()])
    sharing = (
        "all checks hold together" if report.simultaneous else "only an overall pass is covered"
    )
    assumptions = [f"At delta = {show(report.delta)}, {sharing}.", *report.assumptions]
    why = _VERDICT_REASONS[report.verdict]
    if report.verdict == "pass" and any(check.advisory for check in report.checks):
        why = "every required bound meets its limit."
    if notes := [
        (f"{check.name}: {key}", note)
        for check in report.checks
        for key, note in (check.notes or {}).items()
    ]:
        grids.append(Grid("Notes of the checks", notes))
    return Page(report.statement, grids, report.notices, assumptions, report.verdict, why)


def _digests(sources: Sequence[FileRead]) -> list[Grid]:
    files = {(f"{source['name']} {source['sha256'] or ''}",): None for source in sources}
    return [Grid("Files and their SHA-256", list(files))] if files else []


@page_of.register
def _ranking(ranking: Ranking) -> Page:
    names, rows = [model["name"] for model in ranking.models], []
    for model in ranking.models:
        ranks = dict.fromkeys(map(str, (model["best_rank"], model["worst_rank"])))
        beaten = [loser for winner, loser in ranking.proved_better if winner == model["name"]]
        if len(beaten) > 3 and beaten == names[-len(beaten) :]:
            beaten = [f"{beaten[0]} and all below it"]
        observed = show(model["estimate"], ranking.unit == "rate")
        rows.append((model["name"], observed, " to ".join(ranks), ", ".join(beaten)))
    header = "model", f"observed {ranking.metric}", "true rank", "proved better than"
    inputs = [("examples", f"{ranking.samples:,}")]
    inputs += input_rows(ranking.inputs, {"file", "files", "models", "delta", "confidence"})
    grids = [
        Grid("Models", rows, header),
        Grid("Inputs", [*inputs, ("delta", show(ranking.delta))]),
    ]
    grids += _digests(ranking.sources)
    return Page(ranking.statement, grids, ranking.notices, ranking.assumptions)


def findings(check: Certificate) -> list[str]:
    """Return what one check of several says, and after a miss why, and what would pass."""
    if check.verdict == "pass":
        return [check.statement]
    if check.command == "threshold":
        return [check.statement, check.advice or ""]
    return [check.statement, f"But {reason(check)}", *filter(None, [check.advice])]


@page_of.register
def _batch(report: BatchReport) -> Page:
    answers = ["observed", "bound", "limit", "verdict"]
    rows = [
        bound_cells(row.result)[1:]
        if isinstance(row.result, Certificate)
        else [f"{row.result.samples:,}"]
        for row in report.rows
    ]
    if report.calculator == "samples-needed":
        answers = ["samples"]
    used = [i for i in range(len(answers)) if any(row[i] for row in rows)]
    # What a previous run added must not stand beside the new answers.
    kept = [i for i, name in enumerate(report.columns) if keyword(name) not in BATCH_ANSWERS]
    grid = Grid(
        "Rows",
        [
            [*(row.cells[i].strip() for i in kept), *(cells[i] for i in used)]
            for row, cells in zip(report.rows, rows, strict=True)
        ],
        [*(report.columns[i] for i in kept), *(answers[i] for i in used)],
    )
    common = input_rows(report.inputs, {"command", "table", "keep", "simultaneous"})
    grids = [grid, *([Grid("For every row", common)] if common else [])]
    why = _VERDICT_REASONS.get(report.verdict or "", "")
    return Page(report.statement, grids, report.notices, report.assumptions, report.verdict, why)


@page_of.register
def _divergence(record: Divergence) -> Page:
    rows = [(name, show_up(nats)) for name, nats in record.tensors.items()]
    size = "weights" if rows else "outcomes", f"{record.parameters:,}"
    grids = [Grid("Inputs", [size, *input_rows(record.inputs, set())])]
    grids += [Grid("Parts", rows, ("tensor", "nats"))] if rows else []
    return Page(record.statement, grids, record.notices, record.assumptions)


@page_of.register
def _regression(fit: RegressionFit) -> Page:
    coefficients = [
        (name, show(fit.mean[i], digits=6), show(fit.covariance[i][i] ** 0.5))
        for i, name in enumerate(fit.coefficients)
    ]
    figures = {
        "log evidence": fit.log_evidence,
        "ELBO": fit.elbo,
        "spread of the residuals": fit.residual_std,
        "training log-likelihood": fit.train_log_likelihood,
        "test log-likelihood": fit.test_log_likelihood,
        "the same for Bayes": fit.bayes_test_log_likelihood if fit.method != "bayes" else None,
    }
    grids = [
        Grid("Posterior", coefficients, ("coefficient", "mean", "std")),
        Grid("Fit", [(name, show(x, digits=7)) for name, x in figures.items() if x is not None]),
        Grid("Inputs", [("examples", f"{fit.samples:,}"), *input_rows(fit.inputs, set())]),
    ]
    return Page(fit.statement, grids, fit.notices, fit.assumptions)


@page_of.register
def _predictions(record: Predictions) -> Page:
    header, *rows = prediction_rows(record)
    grid = Grid("Predictions", rows, header)
    return Page(record.statement, [grid], record.notices, record.assumptions)
