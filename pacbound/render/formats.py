"""The output formats, by name. Each loads only what it needs."""

from typing import Any

from pacbound.render.text import printable
from pacbound.results.record import Record

FORMATS = ("table", "json", "markdown", "csv", "value")


def render(record: Record, format: str, **terminal: Any) -> str:
    """A record as text; `terminal` holds the width, unicode and colour of a table."""
    if format == "json":
        import json

        return json.dumps(record.to_dict(), indent=2, allow_nan=False) + "\n"
    if format == "value":
        return "".join(printable(str(answer)) + "\n" for answer in record.answers())
    if format == "csv":
        from pacbound.render.spreadsheet import csv_of, flat_rows

        return csv_of(flat_rows(record))
    from pacbound.render.pages import page_of

    if format == "markdown":
        from pacbound.render.markdown import markdown

        return markdown(page_of(record))
    from pacbound.render.terminal import terminal_text

    return terminal_text(page_of(record), **terminal)
