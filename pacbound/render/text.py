"""Keeps users' text as text, whatever it is written into."""

import re

_MARKDOWN = re.compile(r"[\\`*\[\]<>|~$&#!@]|(?<![^\W_])_|_(?![^\W_])|:(?=[/\w+-])|(?<=www)\.")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?%?")


def printable(text: str) -> str:
    """One line, with control characters spelt out. It is safe on a terminal and legal in XML."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c == "\xa0" else ascii(c)[1:-1] for c in text)


def markdown_text(text: str) -> str:
    """Text that makes no markup, HTML, link, mention or emoji."""
    entities = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
    return _MARKDOWN.sub(lambda found: entities.get(found[0], "\\" + found[0]), printable(text))


def csv_text(text: str) -> str:
    """Text that a spreadsheet does not run as a formula. Numbers stay numbers."""
    text = "\n".join(map(printable, text.replace("\r\n", "\n").split("\n")))
    is_formula = text.lstrip().startswith(("=", "+", "-", "@"))
    return "'" + text if is_formula and not _NUMBER.fullmatch(text.strip()) else text
