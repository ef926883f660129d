"""A page as GitHub-flavoured Markdown."""

import re
from collections.abc import Sequence

from pacbound.render.page import Grid, Page
from pacbound.render.text import markdown_text


def markdown(page: Page) -> str:
    blocks = [f"**{markdown_text(page.headline)}**"]
    if page.verdict:
        blocks.append(f"**{page.verdict.upper()}**: {markdown_text(page.reason)}")
    blocks += [markdown_text(text) for text in (page.basis, page.advice) if text]
    blocks += _bullets("Notices", page.notices)
    blocks += map(_table, page.grids)
    blocks += _bullets("Assumptions", page.assumptions)
    return "\n\n".join(blocks) + "\n"


def _table(grid: Grid) -> str:
    header = grid.header or (grid.title, "")[: len(grid.rows[0])]
    lines = [f"| {' | '.join(map(markdown_text, row))} |" for row in (header, *grid.rows)]
    lines.insert(1, "|" + " --- |" * len(header))
    table = "\n".join(lines)
    return f"{markdown_text(grid.title)}\n\n{table}" if grid.header else table


def _bullets(title: str, items: Sequence[str]) -> list[str]:
    # An item that begins with a user's name must not begin a list of its own.
    texts = (re.sub(r"^(\d*)([-+.)])", r"\1\\\2", markdown_text(item.strip())) for item in items)
    return [title, "\n".join(f"- {text}" for text in texts)] if items else []
