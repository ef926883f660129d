"""Lays a page out in columns. Words wrap, and a number is never cut."""

import re
from collections.abc import Iterator, Sequence

from pacbound.render.page import Grid, Mark, Page
from pacbound.render.text import printable

#: Pieces of text, each with a rich style.
Line = list[tuple[str, str]]

_VERDICT_STYLES = {"pass": "bold green", "fail": "bold red", "inconclusive": "bold yellow"}
_VERDICT_STYLES |= {"confirmed": "bold green", "differs": "bold red", "unchecked": "bold yellow"}
_FIGURE = re.compile(r"(at least |at most |threshold )?-?[\d,.]+(e[+-]?\d+)?%?|")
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
    yield from ([(text, "bold")] for text in _wrap(page.headline, width))
    if page.verdict:
        word = page.verdict.upper()
        first, *rest = _wrap(f"{word}: {page.reason}", width)
        yield [(word, _VERDICT_STYLES[page.verdict]), (first[len(word) :], "")]
        yield from ([(text, "")] for text in rest)
    if page.advice:
        yield from ([(text, "")] for text in _wrap(page.advice, width))
    if page.bar:
        yield []
        yield from _bar(page.bar, width, glyphs, _VERDICT_STYLES.get(page.verdict or "", "cyan"))
    yield from _bullets("Notices", page.notices, width, "yellow")
    for grid in page.grids:
        yield []
        yield from ([(text, "bold")] for text in _wrap(grid.title, width))
        yield from _grid(grid, width)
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
        for number, text in enumerate(_wrap(item, width - 4)):
            yield [("    " if number else "  - ", ""), (text, style)]


def _grid(grid: Grid, width: int) -> Iterator[Line]:
    """Yield a table's lines. Figures stand to the right, and the widest column of words wraps."""
    body = [[printable(cell) for cell in row] for row in grid.rows]
    rows = [[printable(cell) for cell in grid.header], *body] if grid.header else body
    columns = range(len(rows[0]))
    figures = [bool(grid.header) and all(_FIGURE.fullmatch(r[i]) for r in body) for i in columns]
    widths = [max(_cells(row[i]) for row in rows) for i in columns]
    if words := [i for i in columns if not figures[i]]:
        widest = max(words, key=lambda i: widths[i])
        excess = sum(widths) + 2 * len(widths) - width
        widths[widest] = min(widths[widest], max(widths[widest] - excess, 14))
    for number, row in enumerate(rows):
        wrapped = [_wrap(cell, size, cut=True) for cell, size in zip(row, widths, strict=True)]
        for depth in range(max(map(len, wrapped))):
            line: Line = []
            for i in columns:
                text = wrapped[i][depth] if depth < len(wrapped[i]) else ""
                pad = " " * (widths[i] - _cells(text))
                is_label = number == 0 if grid.header else i < len(columns) - 1
                style = "dim" if is_label else _VERDICT_STYLES.get(text, "")
                before, after = (pad, "") if figures[i] else ("", pad)
                line += [("  " + before, ""), (text, style), (after, "")]
            yield line[:-1]


def _wrap(text: str, width: int, cut: bool = False) -> list[str]:
    """Break at spaces. With `cut` a long name is broken too, but never a figure or a digest."""
    text = printable(text)
    if _cells(text) <= width:
        return [text]
    lines = [""]
    for word in text.split(" "):
        if lines[-1] and _cells(f"{lines[-1]} {word}") > width:
            lines.append("")
        lines[-1] += f" {word}" if lines[-1] else word
        while cut and _cells(lines[-1]) > width and not re.fullmatch(r"[\da-f,.%+-]+", word):
            size = next(n for n in range(width, 0, -1) if _cells(lines[-1][:n]) <= width)
            lines[-1:] = [lines[-1][:size], lines[-1][size:]]
    return lines


def _cells(text: str) -> int:
    """Return the number of columns that text takes on a terminal."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
