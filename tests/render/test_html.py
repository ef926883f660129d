"""The web page shows the right figures, keeps users' text as text, and fetches nothing."""

import re
from html.parser import HTMLParser
from pathlib import Path

import pytest

import pacbound
from tests.conftest import cli

MARKUP = '<img src=//x.example/a onerror="alert(1)">&amp;</style>é'
TAGS = {*("html", "head", "meta", "link", "title", "style", "body", "main", "h1", "h2", "p", "br")}
TAGS |= {"div", "strong", "table", "tr", "th", "td", "ul", "li", "details", "summary"}
TAGS |= {"svg", "rect", "line", "circle", "text"}


class Parsed(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def pages(write):
    cell = MARKUP.replace('"', '""')
    write("r.csv", "g,id,correct\n" + "".join(f'"{cell}",{n},1\nb,{n},0\n' for n in range(40)))
    check = f"[[check]]\nname = '{MARKUP}'\ncommand = 'validate'\nfile = 'r.csv'\nby = 'g'\n"
    write("pacbound.toml", check + "max-risk = 0.5")
    cli("gate --html-file r.html")
    yield Path("r.html").read_text()
    yield cli("validate r.csv --by g --format html --note", f"{MARKUP}=1").out
    yield cli("rank r.csv --model-column g --format html").out
    yield pacbound.gate()._repr_html_()


def test_markup_in_names_stays_text_and_nothing_is_fetched(write):
    for page in pages(write):
        parsed = Parsed(page)
        assert MARKUP in parsed.text and page.isascii()
        assert {tag for tag, _ in parsed.tags} <= TAGS
        links = [x for _, one in parsed.tags for key, x in one.items() if key in ("src", "href")]
        assert set(links) <= {"data:,"}
        assert not re.search(r"url\(|@import", page)


@pytest.mark.parametrize("limit", ["--max-risk 3%", "--min-accuracy 97%"])
def test_the_picture_is_drawn_to_scale(limit):
    record = pacbound.validate(errors=50, samples=2000)
    parsed = Parsed(cli(f"validate -k 50 -n 2000 {limit} --format html").out)
    shapes = [one for tag, one in parsed.tags if tag in ("rect", "line", "circle")]
    _, allowed, line, bar, dot = (
        {key: float(x[:-1]) for key, x in one.items() if x.endswith("%")} for one in shapes
    )
    drawn = [(x - bar["x"]) / bar["width"] for x in (dot["cx"], line["x1"])]
    if "accuracy" in limit:
        drawn = [1 - share for share in drawn]
    width = record.bound - record.lower_bound
    assert drawn == pytest.approx(
        [(x - record.lower_bound) / width for x in (0.025, 0.03)], abs=1e-3
    )
    assert allowed["x"] < dot["cx"] < allowed["x"] + allowed["width"]
    assert re.search(r"INCONCLUSIVE.*Made on \d{4}-\d\d-\d\d.*Assumptions", parsed.text, re.S)


def test_an_error_replaces_an_earlier_page_and_an_adaptive_gate_has_no_picture(write):
    check = "[[check]]\ncommand = 'validate'\nerrors = 7\nsamples = 999\nmax-risk = 0.5\n"
    write("pacbound.toml", check + "runs = 2\nadaptive = true")
    assert cli("gate --html-file r.html").code == 0
    assert not re.search("<svg|999", Path("r.html").read_text())
    write("pacbound.toml", "[[check")
    assert cli("gate --html-file r.html").code == 2
    assert "No verdict" in (page := Path("r.html").read_text()) and "PASS" not in page
