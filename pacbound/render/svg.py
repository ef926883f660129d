"""The picture of a web page, drawn without matplotlib: a row with its own scale for each bound."""

from collections.abc import Callable

from pacbound.render.intervals import named_bounds, worst_of
from pacbound.render.pages.certificate import marks, verdict_text
from pacbound.render.text import html_text
from pacbound.results.certificate import Certificate
from pacbound.results.ranking import Ranking
from pacbound.results.record import Record

_COLOURS = {None: "#0072b2", "pass": "#009e73", "inconclusive": "#e69f00", "fail": "#d55e00"}
_KEY = (
    "The dot is what was observed, and the bar shows where the true figure can plausibly lie. "
    "{}Each row has its own scale."
)
_LIMIT_KEY = "The upright line is the limit: to pass, the whole bar must be on its shaded side. "


def picture(record: Record) -> str:
    """Return the picture as HTML, or nothing if there is nothing to draw."""
    if isinstance(record, Ranking):
        size = len(record.models)
        rows = [
            (one["name"], "", _ranks(one["best_rank"], one["worst_rank"], size))
            for one in record.models
        ]
        key = "Each bar covers the ranks that the model may truly have, with the best on the left."
    else:
        kind, bounds = named_bounds(record)
        rows = [
            (str(one.name or "(empty)") if kind else str(one.metric), verdict_text(one), drawing)
            for one in worst_of(bounds)
            if (drawing := _interval(one))
        ]
        key = _KEY.format(_LIMIT_KEY if any(one.verdict for one in bounds) else "")
        if len(worst_of(bounds)) < len(bounds):
            key += f" The worst {len(rows)} of {len(bounds):,} are shown."
    cells = "\n".join(
        f"<div><strong>{html_text(name)}</strong><br>{verdict}</div>{svg}"
        for name, verdict, svg in rows
    )
    return f'<div class="picture">\n{cells}\n</div>\n<p class="quiet">{key}</p>' if rows else ""


def _interval(record: Certificate) -> str:
    at, figures, units = marks(record), record.figures(), record.units
    if figures is None or not {"observed", "bound"} <= at.keys():
        return ""
    other = at["observed"].position if figures.lower is None else units.convert(figures.lower)
    x = _scale([other, *(mark.position for mark in at.values())])
    bound, observed = x(at["bound"].position), x(at["observed"].position)
    shapes = [_box(0, 100, 33, 1, "#888")]
    if "limit" in at:
        limit = x(at["limit"].position)
        shapes += [
            _box(limit, 100 if units.higher_is_better else 0, 22, 22, "#009e7326"),
            f'<line x1="{limit:.2f}%" x2="{limit:.2f}%" y1="17" y2="46" stroke="currentColor"/>',
            _label(limit, 13, f"limit {at['limit'].text}", "middle"),
        ]
    # The two labels point away from each other, so that they never overlap.
    ends = ("end", "start") if units.higher_is_better else ("start", "end")
    shapes += [
        _box(x(other), bound, 29, 9, _COLOURS[record.verdict]),
        f'<circle cx="{observed:.2f}%" cy="33.5" r="5" fill="#fff" stroke="#000"/>',
        _label(bound, 59, f"{units.side} {at['bound'].text}", ends[0]),
        _label(observed, 59, f"observed {at['observed'].text}", ends[1]),
    ]
    words = html_text(record.statement)
    return f'<svg height="70" role="img" aria-label="{words}">{"".join(shapes)}</svg>'


def _ranks(best: int, worst: int, size: int) -> str:
    start, end = 85 * (best - 1) / size, 85 * worst / size
    text = f"{best} to {worst}" if best < worst else str(best)
    shapes = _box(0, 85, 14, 1, "#888"), _box(start, end, 9, 11, _COLOURS[None])
    return f'<svg height="28" role="img">{"".join(shapes)}{_label(87, 19, text, "start")}</svg>'


def _scale(positions: list[float]) -> Callable[[float], float]:
    """Return a function from positions to per cent of the width, with room for the labels."""
    low, width = min(positions), max(positions) - min(positions)
    return lambda position: 20 + 60 * (position - low) / width if width else 50


def _box(start: float, end: float, top: int, height: int, colour: str) -> str:
    place = f'x="{min(start, end):.2f}%" width="{abs(end - start):.2f}%"'
    return f'<rect {place} y="{top}" height="{height}" fill="{colour}"/>'


def _label(x: float, y: int, text: str, anchor: str) -> str:
    shift = {"start": 3, "end": -3}.get(anchor, 0)
    return (
        f'<text x="{x:.2f}%" y="{y}" dx="{shift}" text-anchor="{anchor}">{html_text(text)}</text>'
    )
