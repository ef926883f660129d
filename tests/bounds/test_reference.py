"""Command lines with answers from 60-digit arithmetic, and published figures."""

import json

import pytest
from mpmath import mpf

from tests import oracle
from tests.conftest import ROOT, cli

LINES = (ROOT / "tests" / "data" / "reference.jsonl").read_text().splitlines()


@pytest.mark.parametrize("case", list(map(json.loads, LINES)), ids=lambda case: case["args"])
def test_reference_value(case):
    value, exact = cli(case["args"], "--json").json[case["field"]], mpf(case["exact"])
    if case["group"] == "compare":
        assert exact <= value <= exact + mpf("1e-8")
    elif case["field"] == "bound":
        oracle.assert_just_above(value, exact)
    elif case["field"] == "lower_bound":
        oracle.assert_just_below(value, exact)
    else:
        assert value == exact


@pytest.mark.parametrize(
    ("line", "published"),
    [
        ("seeger --risk 0.028 --kl 5144 -n 55000 --delta 0.025 --prior-index 370", "0.161"),
        ("seeger --risk 0.112 --kl 201131 -n 55000 --delta 0.025 --prior-index 370", "0.989"),
        ("catoni --risk 0.35 --kl-bits 2867200 -n 1281167 --grid-ratio 1.0001", "0.9654"),
        ("catoni --risk 0.11479998 --kl-bits 3819.777486 -n 60000 --grid-ratio 1.0001", "0.231415"),
    ],
)
def test_published_figure(line, published):
    assert f"{cli(line, '--json').json['bound']:.{len(published) - 2}f}" == published
