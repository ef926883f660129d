"""A record in two lines: its statement and its verdict."""

from pacbound.claims.gates import listed_names
from pacbound.render.pages import page_of
from pacbound.render.pages.gate import missed_checks
from pacbound.render.text import printable
from pacbound.results.record import Record
from pacbound.results.reports import GateReport


def quiet_text(record: Record) -> str:
    """Return the statement, and any verdict with its reason. Neither line is wrapped."""
    page = page_of(record)
    lines = [getattr(record, "statement", page.headline)]
    if page.verdict:
        lines.append(f"{page.verdict.upper()}: {page.reason}{_missed(record)}")
    return "".join(printable(line) + "\n" for line in lines)


def _missed(record: Record) -> str:
    """Return the names of a gate's inconclusive checks. Its reason names those that failed."""
    missed = missed_checks(record) if isinstance(record, GateReport) else []
    unproved = [check for check in missed if check.verdict == "inconclusive"]
    return f" Not proved: {listed_names(unproved)}." if unproved else ""
