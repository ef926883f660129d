"""Small files that reproduce faults seen with real ones. Each case says why it is there."""

import pytest

from tests import expectations
from tests.conftest import ROOT

FOLDER = ROOT / "tests" / "data" / "reported"


@pytest.mark.parametrize("case", expectations.cases_in(FOLDER), ids=lambda case: case["args"])
def test_reported_case(case, monkeypatch):
    monkeypatch.chdir(FOLDER)
    expectations.check(case)
