"""The page of each kind of record."""

from pacbound.render.page import Page
from pacbound.render.pages.certificate import certificate_page
from pacbound.results.certificate import Certificate
from pacbound.results.record import Record


def page_of(record: Record) -> Page:
    if isinstance(record, Certificate):
        return certificate_page(record)
    from pacbound.render.pages import others

    return others.page_of(record)
