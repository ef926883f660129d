"""Tables with a row for each of several bounds: slices, checks, or the rows of a batch."""

from collections.abc import Mapping, Sequence

from pacbound.render.page import Grid, Mark
from pacbound.render.pages.figures import marks, verdict_text, worst_slice
from pacbound.render.pages.thresholds import limited_rates
from pacbound.results.certificate import Certificate
from pacbound.results.units import Units

FIGURE_COLUMNS = ("observed", "bound", "limit")


def slices_grid(title: str, whole: Certificate, slices: Sequence[Certificate]) -> Grid:
    """Return the table of some slices, all with the sign of the statement about the whole."""
    units = whole.stated_units
    rows = [
        [
            one.name or "(empty)",
            _samples(one),
            *figure_cells(marks(one, units), units, with_side=units.higher_is_better),
            verdict_text(one.verdict),
        ]
        for one in slices
    ]
    return _grid(title, "slice", slices, rows)


def checks_grid(checks: Sequence[Certificate]) -> Grid:
    """Return the table of a gate's checks."""
    with_side = any(
        check.stated_units.higher_is_better or check.command == "threshold" for check in checks
    )
    rows = [row for check in checks for row in _check_rows(check, with_side)]
    return _grid("Checks", "check", checks, rows)


def figure_cells(at: Mapping[str, Mark], units: Units, with_side: bool) -> list[str]:
    """Return the cells for the observed figure, the bound and the limit."""
    text = {role: mark.text for role, mark in at.items()}
    if "bound" in text and with_side:
        text["bound"] = f"{units.side} {text['bound']}"
    return [text.get(role, "") for role in FIGURE_COLUMNS]


def _check_rows(check: Certificate, with_side: bool) -> list[list[str]]:
    """Return a check's row, and below it which slice that shows, or a threshold's limits."""
    units = check.stated_units
    worst = worst_slice(check)
    shown = check if worst is None else worst
    figures = figure_cells(marks(shown, units), units, with_side)
    verdict = verdict_text(check.verdict, bool(check.advisory))
    rows = [[check.name or "(empty)", _samples(shown), *figures, verdict]]
    if worst is not None:
        rows.append(_part_row(f"in its worst slice, {worst.name or '(empty)'}"))
    if check.threshold is not None:
        rows.append(_part_row(f"at the threshold {check.threshold!r}"))
    for rate in limited_rates(check):
        rows.append(_part_row(rate.name, figure_cells(rate.marks, rate.units, with_side)))
    return rows


def _part_row(name: str, figures: Sequence[str] = ("", "", "")) -> list[str]:
    return [f"- {name}", "", *figures, ""]


def _samples(record: Certificate) -> str:
    return f"{record.samples:,}" if record.samples else ""


def _grid(title: str, kind: str, records: Sequence[Certificate], rows: list[list[str]]) -> Grid:
    """Return the table without the columns that none of its rows has."""
    # A rate such as recall is about only some of the examples.
    are_all = all(record.counted in (None, "examples", "tasks", "documents") for record in records)
    header = [kind, "examples" if are_all else "rows used", *FIGURE_COLUMNS, "verdict"]
    used = [i for i in range(len(header)) if any(row[i] for row in rows)]
    return Grid(title, [[row[i] for i in used] for row in rows], [header[i] for i in used])
