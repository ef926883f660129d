"""The page of each kind of record."""

from typing import cast

from pacbound.render.page import Grid, Page
from pacbound.render.pages.certificate import certificate_page
from pacbound.results.certificate import Certificate
from pacbound.results.record import Record


def page_of(record: Record) -> Page:
    if isinstance(record, Certificate):
        page = certificate_page(record)
    else:
        from pacbound.render.pages import others

        page = others.page_of(record)
    if getattr(record, "explanation", None) or getattr(record, "sweep", None):
        from pacbound.render.pages.lessons import lesson_grids

        page = page._replace(grids=[*lesson_grids(cast(Certificate, record)), *page.grids])
    if record.notes:
        return page._replace(grids=[Grid("Notes", list(record.notes.items())), *page.grids])
    return page
