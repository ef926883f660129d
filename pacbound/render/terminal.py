"""Lays a page out for a terminal."""

from collections.abc import Iterator, Sequence

from pacbound.render.colours import VERDICT_COLOURS, VERDICT_STYLES
from pacbound.render.columns import Line, grid_lines, wrap
from pacbound.render.page import Grid, Mark, Page

_ASCII = {"observed": "o", "bound": "]", "limit": "|", "span": "=", "track": "-"}
_UNICODE = {"observed": "●", "bound": "]", "limit": "┃", "span": "━", "track": "─"}


def terminal_text(page: Page, width: int = 80, unicode: bool = True, colour: bool = False) -> str:
    lines = list(_lines(page, width, _UNICODE if unicode else _ASCII))
    if not colour:
        return "".join("".join(text for text, _ in line).rstrip() + "\n" for line in lines)
    from rich.style import Style

    return "".join(
        "".join(Style.parse(style).render(text) if style else text for text, style in line) + "\n"
        for line in lines
    )


def _lines(page: Page, width: int, glyphs: dict[str, str]) -> Iterator[Line]:
    yield from ([(text, "bold")] for text in wrap(page.headline, width))
    if page.verdict:
        word = page.verdict.upper()
        first, *rest = wrap(f"{word}: {page.reason}", width)
        yield [(word, VERDICT_STYLES[page.verdict]), (first[len(word) :], "")]
        yield from ([(text, "")] for text in rest)
    for sentences in filter(None, (page.basis, page.advice)):
        yield from ([(text, "")] for text in wrap(sentences, width))
    if page.bar:
        yield []
        yield from _bar(page.bar, width, glyphs, VERDICT_COLOURS[page.verdict].on_terminal)
    yield from _bullets("Notices", page.notices, width, "yellow")
    for grid in page.grids:
        if grid.in_short is None:
            yield []
            yield from ([(text, "bold")] for text in wrap(grid.title, width))
            yield from grid_lines(grid, width)
    if details := [row for grid in page.grids for row in grid.in_short or ()]:
        yield []
        yield from grid_lines(Grid("", details), width)
    yield from _bullets("Assumptions", page.assumptions, width, "")


def _bar(marks: Sequence[Mark], width: int, glyphs: dict[str, str], style: str) -> Iterator[Line]:
    """Yield a track from zero, heavy from the observed figure to the bound, and its legend."""
    positions = [mark.position for mark in marks]
    low, high = min(positions), max(positions)
    # A score is bounded from below, far from zero: there the track shows the marks' own stretch.
    is_score = marks[1].position < marks[0].position
    low = 0 if low >= 0 and not is_score else low - (high - low) / 10
    cells = max(min(width, 80) - 12, 16)
    scale = (cells - 4) / ((high - low) or 1)
    # Marks keep their order, and a bound exactly at the limit stands inside it.
    place: dict[str, int] = {}
    for mark in sorted(marks, key=lambda mark: mark.position):
        taken = max(place.values(), default=-1)
        place[mark.role] = max(round(min((mark.position - low) * scale, cells)), taken + 1)
    start, end = sorted((place["observed"], place["bound"]))
    glyphs = glyphs | {"bound": "[" if place["bound"] < place["observed"] else "]"}
    styles = {"observed": style, "bound": style, "span": style, "limit": "bold", "track": "dim"}
    roles = ["span" if start < cell < end else "track" for cell in range(cells)]
    for role, cell in place.items():
        roles[min(cell, cells - 1)] = role
    yield [("  0 " if low == 0 else "    ", "dim"), *((glyphs[r], styles[r]) for r in roles)]
    legend: Line = [("    ", "")]
    for mark in marks:
        label = f" {mark.role} {mark.text}"
        if sum(len(text) for text, _ in legend) + len(label) >= width:
            yield legend
            legend = [("    ", "")]
        legend += [(glyphs[mark.role], styles[mark.role]), (label + "   ", "")]
    yield legend


def _bullets(title: str, items: Sequence[str], width: int, style: str) -> Iterator[Line]:
    if items:
        yield []
        yield [(title, f"bold {style}".strip())]
    for item in items:
        for number, text in enumerate(wrap(item, width - 4)):
            yield [("    " if number else "  - ", ""), (text, style)]
