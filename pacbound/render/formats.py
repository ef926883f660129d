"""The output formats, by name. Each loads only what it needs."""

from typing import NamedTuple

from pacbound.errors import InputError
from pacbound.messages import Setting
from pacbound.render.text import (
    JSON_HASHES,
    XML_HASHES,
    printable,
    with_hashes_escaped,
    without_commands,
)
from pacbound.results.record import Record


class Screen(NamedTuple):
    """What a table may use."""

    width: int = 80
    unicode: bool = True
    colour: bool = False


def render(record: Record, format: str, screen: Screen | None = None) -> str:
    """Return a record in a format, with nothing in it that a CI runner would obey."""
    text = _text(record, format, screen or Screen())
    if format == "json":
        text = with_hashes_escaped(text, JSON_HASHES)
    elif format in ("junit", "html", "notebook"):
        text = with_hashes_escaped(text, XML_HASHES)
    return without_commands(text)


def _text(record: Record, format: str, screen: Screen) -> str:
    if format == "json":
        import json

        return json.dumps(record.to_dict(), indent=2, allow_nan=False) + "\n"
    if format == "value":
        if getattr(record, "adaptive", False) or "adaptive" in getattr(record, "inputs", ()):
            raise InputError(
                Setting("format", "value"),
                " prints a number, and ",
                Setting("adaptive", True),
                " shows none; drop one",
            )
        return "".join(printable(str(answer)) + "\n" for answer in record.answers())
    if format == "csv":
        from pacbound.render.spreadsheet import csv_of, flat_rows

        return csv_of(flat_rows(record))
    if format == "junit":
        from pacbound.render.junit import junit

        return junit(record)
    if format in ("html", "notebook"):
        from pacbound.render import html

        return html.document(record) if format == "html" else html.fragment(record)
    if format == "quiet":
        from pacbound.render.quiet import quiet_text

        return quiet_text(record)
    from pacbound.render.pages import page_of

    if format == "markdown":
        from pacbound.render.markdown import markdown

        return markdown(page_of(record))
    from pacbound.render.terminal import terminal_text

    return terminal_text(page_of(record), *screen)
